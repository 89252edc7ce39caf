//! A schema's catalogue and rows as text, read without any of the product's SQL.

use std::collections::{BTreeSet, HashMap};

use regex_lite::Regex;

use crate::support::{Conn, Row};

pub fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn text(value: &str) -> String {
    format!("'{}'", value.replace('\\', "\\\\").replace('\'', "''"))
}

pub fn tables(conn: &Conn, schema: &str) -> Vec<String> {
    let mut tables: Vec<String> = conn.column(format!(
        "SELECT table_name FROM information_schema.tables
         WHERE table_schema = '{schema}' AND table_type = 'BASE TABLE'"
    ));
    tables.sort();
    tables
}

/// Every definition in the schema. Columns in `mapped` (`table.column`) are shown as `is_rekeyed`
/// says they should be: for an untouched schema, as a rekey would leave them. Those in `new_types`
/// are shown with that type, and otherwise as they are.
pub fn catalogue(
    conn: &Conn,
    schema: &str,
    mapped: &[String],
    new_types: &[(String, String)],
    is_rekeyed: bool,
) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    let mut add = |what: &str, sql: String| {
        lines.extend(
            conn.lines(sql)
                .into_iter()
                .map(|line| format!("{what} {line}")),
        );
    };
    let list: Vec<String> = mapped
        .iter()
        .map(|name| text(name))
        .chain(["''".into()])
        .collect();
    let is_mapped = format!(
        "CONCAT(table_name, '.', column_name) IN ({})",
        list.join(", ")
    );
    let cases: String = (new_types.iter())
        .map(|(name, new_type)| format!("WHEN {} THEN {} ", text(name), text(new_type)))
        .collect();
    let own_type = format!(
        "CASE CONCAT(table_name, '.', column_name) WHEN '' THEN '' {cases} ELSE column_type END"
    );
    // MySQL labels a literal in a default as utf8mb3 or utf8mb4, whichever it was written in.
    let default = "REPLACE(HEX(column_default), HEX('_utf8mb3'), HEX('_utf8mb4'))";
    let (new_type, new_extra) = match is_rekeyed {
        true => ("REPLACE(column_type, '(20)', '')", "extra"),
        false => (
            "'bigint'",
            "REPLACE(REPLACE(extra, 'auto_increment', ''), 'DEFAULT_GENERATED', '')",
        ),
    };
    add(
        "column",
        format!(
            "SELECT table_name, ordinal_position, column_name, is_nullable, column_comment,
                generation_expression,
                IF({is_mapped}, CONCAT_WS(' ', {new_type}, NULLIF(TRIM({new_extra}), '')),
                   CONCAT_WS(' ', {own_type}, collation_name, {default}, extra))
         FROM information_schema.columns WHERE table_schema = '{schema}' AND table_name IN (
           SELECT table_name FROM information_schema.tables
           WHERE table_schema = '{schema}' AND table_type = 'BASE TABLE')"
        ),
    );
    add("index", format!(
        "SELECT table_name, index_name, seq_in_index, column_name, non_unique, collation, index_type,
                IF({is_mapped}, NULL, sub_part), index_comment
         FROM information_schema.statistics WHERE table_schema = '{schema}'"
    ));
    add(
        "reference",
        format!(
        "SELECT table_name, constraint_name, ordinal_position, column_name, referenced_table_schema,
                referenced_table_name, referenced_column_name
         FROM information_schema.key_column_usage WHERE table_schema = '{schema}';
         SELECT table_name, constraint_name, update_rule, delete_rule
         FROM information_schema.referential_constraints WHERE constraint_schema = '{schema}'"
    ),
    );
    add(
        "constraint",
        format!(
            "SELECT table_name, constraint_name, constraint_type
         FROM information_schema.table_constraints WHERE table_schema = '{schema}';
         SELECT constraint_name, REGEXP_REPLACE(check_clause, '_(utf8mb[34]|latin1)', '')
         FROM information_schema.check_constraints WHERE constraint_schema = '{schema}'"
        ),
    );
    add(
        "trigger",
        format!(
        "SELECT trigger_name, event_object_table, action_timing, event_manipulation, action_order,
                definer, sql_mode, character_set_client, collation_connection,
                TRIM(TRAILING ';' FROM action_statement)
         FROM information_schema.triggers WHERE trigger_schema = '{schema}'"
    ),
    );
    add(
        "view",
        format!(
            "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = '{schema}'"
        ),
    );
    add("partition", format!(
        "SELECT table_name, partition_name, partition_method, partition_expression, partition_description
         FROM information_schema.partitions WHERE table_schema = '{schema}'"
    ));
    add(
        "table",
        format!(
            "SELECT table_name, engine, row_format, table_collation, table_comment, create_options
         FROM information_schema.tables WHERE table_schema = '{schema}'"
        ),
    );
    lines
}

/// Finds `table.column` in `schema`, or in the one with the same name and a 2.
#[track_caller]
pub fn locate(conn: &Conn, schema: &str, column: &str) -> Place {
    let mut rows = conn.rows(format!(
        "SELECT table_schema, table_name, column_name, column_type FROM information_schema.columns
         WHERE table_schema IN ('{schema}', '{schema}2') AND CONCAT(table_name, '.', column_name) = {}",
        text(column)
    ));
    assert_eq!(rows.len(), 1, "columns called {column}");
    let row = Vec::from_iter(rows.remove(0).into_iter().flatten());
    Place {
        table: format!("{}.{}", row[0], quote(&row[1])),
        column: quote(&row[2]),
        column_type: row[3].clone(),
    }
}

/// A column, with its names as SQL has them.
pub struct Place {
    pub table: String,
    pub column: String,
    pub column_type: String,
}

/// What `catalogue` would be if `keys` (`table.column`) were neither attached nor AUTO_INCREMENT.
/// Those of them that are in the schema must be both.
#[track_caller]
pub fn detached(
    conn: &Conn,
    schema: &str,
    catalogue: BTreeSet<String>,
    keys: &[String],
) -> BTreeSet<String> {
    let mut lines = Vec::from_iter(catalogue);
    for key in keys {
        let found = conn.rows(format!(
            "SELECT table_name, extra FROM information_schema.columns
             WHERE table_schema = '{schema}' AND CONCAT(table_name, '.', column_name) = {}",
            text(key)
        ));
        let Some([Some(table), extra]) = found.first().map(Vec::as_slice) else {
            continue;
        };
        assert_eq!(extra.as_deref(), Some("auto_increment"), "{key}");
        let own = Regex::new("^trigger idmill_[0-9a-f]{8}_[0-9]+_(before|after) ").unwrap();
        let events = ["BEFORE", "AFTER"].map(|timing| format!(" {table} {timing} INSERT "));
        let count = lines.len();
        lines.retain(|line| !(own.is_match(line) && events.iter().any(|it| line.contains(it))));
        assert_eq!(count - lines.len(), 2, "the triggers that attach {key}");
        for line in &mut lines {
            if line.starts_with(&format!("column {table} ")) {
                *line = line.trim_end_matches(" auto_increment").to_owned();
            }
            // The attachment's AFTER trigger is the first.
            if let Some((head, tail)) = line.split_once(&events[1]) {
                let (order, rest) = tail.split_once(' ').unwrap();
                let order = order.parse::<u32>().unwrap() - 1;
                *line = format!("{head}{}{order} {rest}", events[1]);
            }
        }
    }
    lines.into_iter().collect()
}

/// Each AUTO_INCREMENT column with the value that it would give next.
pub fn counters(conn: &Conn, schema: &str) -> Vec<String> {
    let columns = conn.rows(format!(
        "SELECT table_name, column_name FROM information_schema.columns
         WHERE table_schema = '{schema}' AND extra LIKE '%auto_increment%'"
    ));
    let option = Regex::new(r"\n\) ENGINE=\w+ AUTO_INCREMENT=(\d+)").unwrap();
    let line = |row: Row| {
        let [table, column] = [0, 1].map(|at| quote(row[at].as_ref().unwrap()));
        let definition = conn.lines(format!("SHOW CREATE TABLE {schema}.{table}"));
        let counter = option.captures(&definition[0]);
        let counter: i128 = counter.map_or(1, |found| found[1].parse().unwrap());
        // MariaDB lets an UPDATE take a key past the counter.
        let highest: i128 = conn.scalar(format!(
            "SELECT COALESCE(MAX({column}), 0) FROM {schema}.{table}"
        ));
        format!("{table}.{column} {}", counter.max(highest + 1))
    };
    columns.into_iter().map(line).collect()
}

/// One value of one row.
pub struct Cell {
    /// `table.column`
    pub column: String,
    pub name: String,
    pub data_type: String,
    pub collation: Option<String>,
    pub value: Option<Vec<u8>>,
}

/// The rows of a table, as stored. Text in the `decoded` columns (`table.column`) comes as UTF-8.
pub fn cells(conn: &Conn, schema: &str, table: &str, decoded: &[String]) -> Vec<Vec<Cell>> {
    let columns = conn.rows(format!(
        "SELECT column_name, data_type, collation_name FROM information_schema.columns
         WHERE table_schema = '{schema}' AND table_name = {} ORDER BY ordinal_position",
        text(table)
    ));
    let cell = |(column, hex): (&Row, Option<String>)| Cell {
        column: format!("{table}.{}", column[0].as_ref().unwrap()),
        name: column[0].clone().unwrap(),
        data_type: column[1].clone().unwrap(),
        collation: column[2].clone(),
        value: hex.as_deref().map(bytes),
    };
    let read = |column: &Row| {
        let cell = cell((column, None));
        let name = quote(&cell.name);
        let value = match cell.data_type.as_str() {
            "float" => format!("{name} * 1e0"),
            // Its local time is the same in both halves of a repeated hour.
            "timestamp" => format!("UNIX_TIMESTAMP({name})"),
            _ if cell.collation.is_some() && decoded.contains(&cell.column) => {
                format!("CONVERT({name} USING utf8mb4)")
            }
            _ => name,
        };
        format!("HEX(CAST({value} AS BINARY))")
    };
    let values = Vec::from_iter(columns.iter().map(read)).join(", ");
    let rows = conn.rows(format!("SELECT {values} FROM {schema}.{}", quote(table)));
    rows.into_iter()
        .map(|row| columns.iter().zip(row).map(cell).collect())
        .collect()
}

/// Every row of every table, sorted. A row that is there twice is listed twice.
pub fn rows(conn: &Conn, schema: &str) -> Vec<String> {
    translated_rows(conn, schema, &[], |cell, _| cell.value.clone())
}

/// The same, with what `translate` makes of each cell, given its row.
pub fn translated_rows(
    conn: &Conn,
    schema: &str,
    decoded: &[String],
    translate: impl Fn(&Cell, &[Cell]) -> Option<Vec<u8>>,
) -> Vec<String> {
    let mut lines = Vec::new();
    for table in tables(conn, schema) {
        for row in cells(conn, schema, &table, decoded) {
            let shown = row.iter().map(|cell| match translate(cell, &row) {
                Some(value) => format!("{}=\"{}\"", cell.name, value.escape_ascii()),
                None => format!("{}=NULL", cell.name),
            });
            lines.push(format!("{table}: {}", Vec::from_iter(shown).join(" ")));
        }
    }
    lines.sort();
    lines
}

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
        .collect()
}

/// Like `assert_eq!`, but shows only the lines that differ.
#[track_caller]
pub fn assert_same<'a>(
    what: &str,
    found: impl IntoIterator<Item = &'a String>,
    wanted: impl IntoIterator<Item = &'a String>,
) {
    let mut surplus: HashMap<&String, i64> = HashMap::new();
    found
        .into_iter()
        .for_each(|line| *surplus.entry(line).or_default() += 1);
    wanted
        .into_iter()
        .for_each(|line| *surplus.entry(line).or_default() -= 1);
    let differing = surplus.iter().filter(|(_, count)| **count != 0);
    let mut differences: Vec<String> = differing
        .map(|(line, count)| format!("{line}   [{count:+}]"))
        .collect();
    differences.sort();
    differences.truncate(40);
    assert!(
        differences.is_empty(),
        "{what} (+ surplus, - missing):\n{}",
        differences.join("\n")
    );
}
