//! The format of a fixture, and its loader.
//!
//! A fixture is SQL, with a placeholder for each thing that a restore cannot keep:
//!
//! - `{db}`: idmill's database, whose name also begins those of the application's schemas;
//! - `{digest}`: the digest of that name, which is in the names of a rekey's helpers;
//! - `{account}`: the definer of the triggers;
//! - `{storage SCHEMA/TABLE}`: InnoDB's id for that table.

use crate::support::{Db, Flavour};

/// Statements are sent singly, since MySQL keeps a following semicolon in a trigger's body.
pub const END: &str = ";;\n";

/// Each placeholder of a name, with its value in `db`.
pub fn names(db: &Db) -> [(&'static str, String); 3] {
    let digest = format!("SELECT CONCAT('_', LEFT(SHA2('{}', 256), 4))", db.name);
    [
        ("{db}", db.name.clone()),
        ("_{digest}", db.text(digest)),
        ("{account}", db.text("SELECT CURRENT_USER()")),
    ]
}

/// Each `{storage …}` placeholder of the tables that exist now, with its value.
pub fn storage(db: &Db) -> Vec<(String, String)> {
    let view = match db.flavour() {
        Flavour::MySql => "innodb_tables",
        Flavour::MariaDb => "innodb_sys_tables",
    };
    let [(_, name), (_, digest), _] = names(db);
    let tables = db.rows(format!(
        "SELECT CONCAT('{{storage ', name, '}}'), table_id FROM information_schema.{view}
         WHERE name LIKE '{name}%' OR name LIKE 'idmill_work%{digest}%'"
    ));
    let pair = |row: Vec<Option<String>>| (row[0].clone().unwrap(), row[1].clone().unwrap());
    tables.into_iter().map(pair).collect()
}

pub fn load(db: &Db, fixture: &str) {
    let conn = db.connect();
    for statement in filled(fixture, names(db)).split_terminator(END) {
        if let Some(schema) = statement.trim().strip_prefix("CREATE DATABASE ") {
            db.afterwards(format!("DROP DATABASE IF EXISTS {schema}"));
        }
        let has_ids = |text: &str| text.contains("{storage ");
        let statement = filled(
            statement,
            if has_ids(statement) {
                storage(db)
            } else {
                Vec::new()
            },
        );
        assert!(!has_ids(&statement), "a table is missing for: {statement}");
        conn.exec(statement);
    }
}

fn filled(text: &str, values: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let values = values.into_iter();
    values.fold(text.to_owned(), |text, (placeholder, value)| {
        text.replace(placeholder.as_ref(), &value)
    })
}
