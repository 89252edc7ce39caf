//! Writes a database and its application's schemas as a fixture.
//!
//! The servers' dump programs load every row in one time zone, which would compute a table and its
//! shadow alike where the release did not. They also cannot leave out what all fixtures share.

use crate::{
    rekey::picture::{self, quote},
    released::fixture::{self, END},
    support::{Conn, Db},
};

/// The tables whose rows `migrate` writes and nothing changes.
const CONSTANT: [&str; 2] = ["id_numbers", "seq_num"];

const PREAMBLE: &str =
    "SET foreign_key_checks = 0, sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'";

pub struct Dump<'a> {
    db: &'a Db,
    conn: Conn,
    statements: Vec<String>,
    /// The fixture's session has these settings at its end.
    settings: String,
}

impl<'a> Dump<'a> {
    /// The objects in a database that has only been migrated.
    pub fn of_schema(db: &'a Db) -> String {
        let mut dump = Self::new(db);
        for table in picture::tables(db, &db.name) {
            dump.table(&table);
        }
        CONSTANT.iter().for_each(|table| dump.rows(table));
        dump.views();
        dump.procedures("TRUE");
        dump.text()
    }

    /// All that has come since, given the tables that `migrate` made. The application computed its
    /// tables in `zone`, and idmill its own in UTC.
    pub fn of_jobs(db: &'a Db, migrated: &[String], zone: &str) -> String {
        let mut dump = Self::new(db);
        let [(_, name), (_, digest), _] = fixture::names(db);
        let schemas: Vec<String> = db.column(format!(
            "SELECT schema_name FROM information_schema.schemata
             WHERE schema_name LIKE '{name}\\_%' OR schema_name LIKE 'idmill_work%{digest}%'
             ORDER BY 1"
        ));
        for schema in &schemas {
            dump.statements.push(format!("\nCREATE DATABASE {schema}"));
            dump.enter(schema);
            for table in picture::tables(db, schema) {
                dump.table(&table);
                let zone = if table.starts_with("_idmill") {
                    "+00:00"
                } else {
                    zone
                };
                dump.set(format!("SET time_zone = '{zone}'"));
                dump.rows(&table);
            }
            dump.views();
        }
        // The plans come after the tables whose ids they hold, and the triggers after every row.
        dump.enter(&name);
        dump.set("SET time_zone = '+00:00'".into());
        let mut tables = picture::tables(db, &name);
        tables.retain(|table| !CONSTANT.contains(&table.as_str()));
        for table in &tables {
            match migrated.contains(table) {
                true => dump.counter(table),
                false => dump.table(table),
            }
        }
        tables.iter().for_each(|table| dump.rows(table));
        // A job's procedures end in its number.
        dump.procedures("routine_name REGEXP '_[0-9]+$'");
        for schema in &schemas {
            dump.enter(schema);
            dump.triggers();
        }
        dump.text()
    }

    fn new(db: &'a Db) -> Self {
        Self {
            db,
            conn: db.connect(),
            statements: vec![PREAMBLE.into()],
            settings: String::new(),
        }
    }

    fn enter(&mut self, schema: &str) {
        self.conn.exec(format!("USE {schema}"));
        self.statements.push(format!("USE {schema}"));
    }

    /// Rows are read under the settings that they will be loaded under.
    fn set(&mut self, settings: String) {
        if settings != self.settings {
            self.conn.exec(&settings);
            self.statements.push(settings.clone());
            self.settings = settings;
        }
    }

    fn show(&self, kind: &str, name: &str) -> Vec<String> {
        let mut rows = self
            .conn
            .rows(format!("SHOW CREATE {kind} {}", quote(name)));
        let values = rows.remove(0).into_iter();
        values.map(Option::unwrap_or_default).collect()
    }

    /// MySQL prints the collation that a column inherits, and would load it as the column's own.
    fn table(&mut self, table: &str) {
        let inherited = self.conn.text(format!(
            "SELECT CONCAT(' COLLATE ', table_collation) FROM information_schema.tables
             WHERE table_schema = DATABASE() AND table_name = '{table}'"
        ));
        let definition = self.show("TABLE", table).remove(1);
        let lines = definition
            .lines()
            .map(|line| match line.contains(" CHARACTER SET ") {
                true => line.to_owned(),
                false => line.replacen(&inherited, "", 1),
            });
        self.statements.push(Vec::from_iter(lines).join("\n"));
    }

    fn counter(&mut self, table: &str) {
        let definition = self.show("TABLE", table).remove(1);
        let mut words = definition.split_whitespace();
        if let Some(counter) = words.find(|word| word.starts_with("AUTO_INCREMENT=")) {
            let statement = format!("ALTER TABLE {} {counter}", quote(table));
            self.statements.push(statement);
        }
    }

    fn rows(&mut self, table: &str) {
        let columns = self.conn.rows(format!(
            "SELECT column_name, numeric_precision FROM information_schema.columns
             WHERE table_schema = DATABASE() AND table_name = '{table}'
               AND COALESCE(generation_expression, '') = '' ORDER BY ordinal_position"
        ));
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for column in columns {
            let name = quote(column[0].as_deref().unwrap());
            values.push(match column[1] {
                Some(_) => format!("COALESCE(CONCAT({name}), 'NULL')"),
                None => format!("QUOTE(CONVERT({name} USING utf8mb4))"),
            });
            names.push(name);
        }
        let (table, names) = (quote(table), names.join(","));
        let rows = self.conn.rows(format!(
            "SELECT {} FROM {table} ORDER BY {names}",
            values.join(", ")
        ));
        let row = |row: Vec<Option<String>>| {
            format!("({})", Vec::from_iter(row.into_iter().flatten()).join(","))
        };
        let rows = Vec::from_iter(rows.into_iter().map(row));
        if let Some(longest) = rows.iter().map(String::len).max() {
            let lines = rows.chunks((100 / longest).max(1));
            let lines = Vec::from_iter(lines.map(|line| line.join(","))).join(",\n");
            let statement = format!("INSERT INTO {table} ({names}) VALUES\n{lines}");
            self.statements.push(statement);
        }
    }

    fn views(&mut self) {
        let views: Vec<String> = self.conn.column(
            "SELECT table_name FROM information_schema.views
             WHERE table_schema = DATABASE() ORDER BY 1",
        );
        for view in views {
            let shown = self.show("VIEW", &view);
            self.statements.push(without_definer(&shown[1]));
        }
    }

    fn procedures(&mut self, condition: &str) {
        let list = format!(
            "SELECT routine_name FROM information_schema.routines
             WHERE routine_schema = DATABASE() AND {condition} ORDER BY 1"
        );
        self.programs("PROCEDURE", &list);
    }

    /// Triggers fire in the order in which they were created.
    fn triggers(&mut self) {
        self.programs(
            "TRIGGER",
            "SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE()
             ORDER BY event_object_table, action_timing, event_manipulation, action_order",
        );
    }

    /// A stored program keeps the settings that it was created under.
    fn programs(&mut self, kind: &str, list: &str) {
        for name in self.conn.column::<String>(list) {
            let [_, mode, create, charset, collation, ..] = &self.show(kind, &name)[..] else {
                panic!("cannot read {kind} {name}");
            };
            self.set(format!(
                "SET sql_mode = '{mode}', character_set_client = {charset}, \
                 collation_connection = {collation}"
            ));
            self.statements.push(without_definer(create));
        }
    }

    fn text(self) -> String {
        let mut text = self.statements.join(END) + END;
        for (placeholder, id) in fixture::storage(self.db) {
            let list = |item: &str| format!("\"storage\":[{item}]");
            text = text.replace(&list(&id), &list(&placeholder));
        }
        for (placeholder, name) in fixture::names(self.db) {
            text = text.replace(&name, placeholder);
        }
        text
    }
}

/// Whoever loads the fixture becomes the definer.
fn without_definer(create: &str) -> String {
    let (head, rest) = create.split_once("DEFINER=").unwrap();
    format!("{head}{}", rest.split_once(' ').unwrap().1)
}
