//! Which tables take their IDs from a generator.

use std::collections::BTreeSet;

use crate::{
    attach::supplier_among,
    db::{Conn, Ident, TableName},
    error::{Class, Result},
    table::Grants,
};

/// The triggers decide. Where the account may not see them, `id_attached` does, if there is one.
pub async fn tables(conn: &mut Conn, schemas: &BTreeSet<Ident>) -> Result<BTreeSet<TableName>> {
    let mut attached = BTreeSet::new();
    for schema in schemas {
        let triggers: Vec<(Ident, Ident, Ident)> = conn
            .rows(&format!(
                "SELECT event_object_schema, event_object_table, trigger_name
                 FROM information_schema.triggers WHERE event_object_schema = {}",
                schema.text()
            ))
            .await?;
        for (schema, table, trigger) in triggers {
            if supplier_among(&[trigger]).is_some() {
                attached.insert(TableName { schema, table });
            }
        }
    }
    let sql = "SELECT table_schema, table_name FROM id_attached";
    let listed: Vec<(Ident, Ident)> = match conn.rows(sql).await {
        Err(error) if matches!(error.class(), Some(Class::Denied | Class::Other)) => Vec::new(),
        outcome => outcome?,
    };
    if !listed.is_empty() {
        let grants = Grants::read(conn).await?;
        let is_hidden = |table: &TableName| -> bool {
            !(grants.missing(&["TRIGGER"], &table.schema, Some(table))).is_empty()
        };
        let listed = listed
            .into_iter()
            .map(|(schema, table)| TableName { schema, table });
        attached.extend(listed.filter(is_hidden));
    }
    Ok(attached)
}
