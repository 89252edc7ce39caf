//! Notices DDL and `TRUNCATE` by someone else, neither of which fires a trigger.

use serde::{Deserialize, Serialize};

use super::{Definition, HELPER_PREFIX};
use crate::{
    db::{Conn, Ident, TableName, Text, join},
    error::{Result, number},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub table: TableName,
    definition: Vec<String>,
    triggers: Vec<String>,
    referrers: Vec<String>,
    /// InnoDB gives a truncated or rebuilt table, or partition, a new id.
    storage: Vec<u64>,
}

/// Takes the fingerprints in one pass over InnoDB's dictionary, which has no index. Needs PROCESS.
pub async fn take(conn: &mut Conn, tables: &[TableName]) -> Result<Vec<Fingerprint>> {
    let patterns = tables
        .iter()
        .map(|table| format!("name REGEXP {}", Text(&storage_pattern(table))));
    let sql = format!(
        "SELECT table_id, CONCAT({}) FROM {} WHERE {} ORDER BY table_id",
        join(patterns.clone(), ", "),
        conn.dialect().innodb_view("tables"),
        join(patterns, " OR ")
    );
    let storage: Vec<(u64, String)> = conn.rows(&sql).await?;
    let mut fingerprints = Vec::new();
    for (position, table) in tables.iter().enumerate() {
        let definition = match Definition::read(conn, table).await {
            Err(error) if error.number() == Some(number::NO_SUCH_TABLE) => Vec::new(),
            definition => definition?.lines(),
        };
        let own = storage
            .iter()
            .filter(|(_, matches)| matches.as_bytes().get(position) == Some(&b'1'));
        fingerprints.push(Fingerprint {
            table: table.clone(),
            definition,
            triggers: user_triggers(conn, table).await?,
            referrers: referrers(conn, table).await?,
            storage: own.map(|(id, _)| *id).collect(),
        });
    }
    Ok(fingerprints)
}

impl Fingerprint {
    /// It has no items if the table did not exist.
    pub fn definition(&self) -> Definition {
        Definition::from_lines(&self.definition)
    }

    pub fn has_same_triggers(&self, other: &Self) -> bool {
        self.triggers == other.triggers
    }

    /// What has happened to the table between this fingerprint and `now`.
    pub fn change(&self, now: &Self) -> Option<&'static str> {
        [
            (now.definition.is_empty(), "was dropped or renamed"),
            (self.definition != now.definition, "was altered"),
            (self.triggers != now.triggers, "had its triggers changed"),
            (
                self.referrers != now.referrers,
                "gained or lost a foreign key that refers to it",
            ),
            (
                self.storage != now.storage,
                "was truncated or rebuilt, or is now on another server",
            ),
        ]
        .into_iter()
        .find_map(|(has_happened, what)| has_happened.then_some(what))
    }
}

async fn user_triggers(conn: &mut Conn, table: &TableName) -> Result<Vec<String>> {
    let triggers: Vec<String> = conn
        .rows(&format!(
            "SELECT CONCAT_WS(' ', trigger_name, action_timing, event_manipulation, definer,
                              sql_mode, SHA2(action_statement, 256))
             FROM information_schema.triggers
             WHERE event_object_schema = {} AND event_object_table = {}
             ORDER BY action_timing, event_manipulation, action_order",
            table.schema.text(),
            table.table.text()
        ))
        .await?;
    Ok(triggers
        .into_iter()
        .filter(|trigger| !trigger.starts_with(HELPER_PREFIX))
        .collect())
}

/// The foreign keys into `table`, including those in schemas that the account cannot see.
pub(super) async fn referrers(conn: &mut Conn, table: &TableName) -> Result<Vec<String>> {
    let dialect = conn.dialect();
    let sql = format!(
        "SELECT id FROM {} WHERE CAST(ref_name AS BINARY) = CAST(CONCAT({}, '/', {}) AS BINARY)
         ORDER BY id",
        dialect.innodb_view("foreign"),
        dialect.innodb_name_sql(&table.schema),
        dialect.innodb_name_sql(&table.table)
    );
    conn.rows(&sql).await
}

/// Matches the file names of a table and its partitions. The code of a letter beyond ASCII is left
/// open, so a table that differs only in such letters matches too, which errs on the safe side.
fn storage_pattern(table: &TableName) -> String {
    let encode = |name: &Ident| -> String {
        let code = |c: char| -> String {
            match c {
                _ if c.is_ascii_alphanumeric() || c == '_' => c.to_string(),
                _ if c.is_ascii() => format!("@{:04x}", u32::from(c)),
                _ => format!("@(..|{:04x})", u32::from(c)),
            }
        };
        name.as_str().chars().map(code).collect::<String>() + "(@@@)?"
    };
    format!(
        "(?-i)^{}/{}(#.*)?$",
        encode(&table.schema),
        encode(&table.table)
    )
}
