//! Stored code: what exists, and what mentions a column.

use std::collections::BTreeSet;

use crate::{
    db::{Conn, Ident, TableName, join},
    error::Result,
};

pub struct Routine {
    /// Such as `procedure shop.report`.
    pub label: String,
    pub name: Ident,
    words: BTreeSet<String>,
}

impl Routine {
    pub fn mentions(&self, name: &Ident) -> bool {
        words(name.as_str()).all(|word| self.words.contains(&word))
    }

    /// Whether a parameter, variable or temporary column is an integer narrower than BIGINT.
    pub fn has_narrow_integers(&self) -> bool {
        let types = ["tinyint", "smallint", "mediumint", "int", "integer"];
        types.iter().any(|name| self.words.contains(*name))
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

pub async fn has_procedure(conn: &mut Conn, name: &TableName) -> Result<bool> {
    conn.one(&format!(
        "SELECT COUNT(*) FROM information_schema.routines
         WHERE routine_schema = {} AND routine_name = {} AND routine_type = 'PROCEDURE'",
        name.schema.text(),
        name.table.text()
    ))
    .await
}

/// The procedures, functions, triggers and events of these schemas whose text the account can read.
pub async fn read_all(conn: &mut Conn, schemas: &BTreeSet<Ident>) -> Result<Vec<Routine>> {
    if schemas.is_empty() {
        return Ok(Vec::new());
    }
    let schemas = join(schemas.iter().map(Ident::text), ", ");
    type Listed = (String, Ident, Ident, Option<String>, Option<String>);
    let rows: Vec<Listed> = conn
        .rows(&format!(
            "SELECT r.routine_type, r.routine_schema, r.routine_name, r.routine_definition,
                    (SELECT GROUP_CONCAT(DISTINCT p.data_type) FROM information_schema.parameters p
                     WHERE p.specific_schema = r.routine_schema AND p.specific_name = r.specific_name)
             FROM information_schema.routines r WHERE r.routine_schema IN ({schemas}) ORDER BY 2, 3;
             SELECT 'trigger', trigger_schema, trigger_name, action_statement, event_object_table
             FROM information_schema.triggers WHERE trigger_schema IN ({schemas}) ORDER BY 2, 3;
             SELECT 'event', event_schema, event_name, event_definition, NULL
             FROM information_schema.events WHERE event_schema IN ({schemas}) ORDER BY 2, 3"
        ))
        .await?;
    let own = rows
        .into_iter()
        .filter(|(_, _, name, ..)| !name.as_str().starts_with(super::HELPER_PREFIX));
    let routines = own.map(|(kind, schema, table, body, more)| Routine {
        name: table.clone(),
        label: format!(
            "{} {}",
            kind.to_lowercase(),
            TableName { schema, table }.label()
        ),
        words: body
            .iter()
            .chain(&more)
            .flat_map(|text| words(text))
            .collect(),
    });
    Ok(routines.collect())
}
