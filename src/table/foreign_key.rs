//! Foreign keys.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    db::{Conn, Dialect, Ident, Row, TableName, join},
    error::Result,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub name: Ident,
    pub child: TableName,
    pub columns: Vec<Ident>,
    pub parent: TableName,
    pub parent_columns: Vec<Ident>,
    on_delete: String,
    on_update: String,
}

fn acts(rule: &str) -> bool {
    matches!(rule, "CASCADE" | "SET NULL")
}

impl ForeignKey {
    /// Every foreign key that the account can see, in any schema.
    pub async fn read_all(conn: &mut Conn) -> Result<Vec<Self>> {
        let mut keys: BTreeMap<(TableName, Ident), Self> = BTreeMap::new();
        let columns = "SELECT table_schema, table_name, constraint_name, referenced_table_schema,
                              referenced_table_name, column_name, referenced_column_name
                       FROM information_schema.key_column_usage
                       WHERE referenced_table_name IS NOT NULL ORDER BY ordinal_position";
        for mut row in conn.rows::<Row>(columns).await? {
            let child = TableName {
                schema: row.take()?,
                table: row.take()?,
            };
            let name: Ident = row.take()?;
            let parent = TableName {
                schema: row.take()?,
                table: row.take()?,
            };
            let key = keys
                .entry((child.clone(), name.clone()))
                .or_insert_with(|| Self {
                    name,
                    child,
                    columns: Vec::new(),
                    parent,
                    parent_columns: Vec::new(),
                    on_delete: String::new(),
                    on_update: String::new(),
                });
            key.columns.push(row.take()?);
            key.parent_columns.push(row.take()?);
        }
        let rules =
            "SELECT constraint_schema, table_name, constraint_name, delete_rule, update_rule
                     FROM information_schema.referential_constraints";
        for (schema, table, name, on_delete, on_update) in conn.rows(rules).await? {
            if let Some(key) = keys.get_mut(&(TableName { schema, table }, name)) {
                (key.on_delete, key.on_update) = (on_delete, on_update);
            }
        }
        // One whose rules cannot be read counts as hidden; see `hidden`.
        Ok(keys
            .into_values()
            .filter(|key| !key.on_delete.is_empty())
            .collect())
    }

    /// All foreign keys into `table`, if InnoDB has more than the `seen` visible ones. Needs PROCESS.
    pub async fn hidden(
        conn: &mut Conn,
        table: &TableName,
        seen: usize,
    ) -> Result<Option<Vec<String>>> {
        let all = super::dictionary::referrers(conn, std::slice::from_ref(table))
            .await?
            .concat();
        Ok((all.len() > seen).then_some(all))
    }

    /// For each table, how many lead into it. The quick way leaves out those that the account cannot see.
    pub async fn count_into(conn: &mut Conn, tables: &[TableName]) -> Result<Vec<usize>> {
        if !conn.dialect().indexes_referrers() {
            let referrers = super::dictionary::referrers(conn, tables).await?;
            return Ok(referrers.iter().map(Vec::len).collect());
        }
        let count = |name: &TableName| -> String {
            format!(
                "SELECT COUNT(*) FROM information_schema.referential_constraints
                 WHERE unique_constraint_catalog = 'def' AND unique_constraint_schema = {}
                   AND referenced_table_name = {}",
                name.schema.text(),
                name.table.text()
            )
        };
        conn.rows(&join(tables.iter().map(count), "; ")).await
    }

    pub fn label(&self) -> String {
        format!(
            "the foreign key {} of {}",
            self.name.label(),
            self.child.label()
        )
    }

    /// Whether deleting a parent row changes child rows, which fires no trigger.
    pub fn acts_on_delete(&self) -> bool {
        acts(&self.on_delete)
    }

    pub fn cascades_updates(&self) -> bool {
        self.on_update == "CASCADE"
    }

    pub fn acts_on_update(&self) -> bool {
        acts(&self.on_update)
    }

    pub fn deletes_children(&self) -> bool {
        self.on_delete == "CASCADE"
    }

    pub fn sets_null(&self) -> bool {
        self.on_delete == "SET NULL" || self.on_update == "SET NULL"
    }

    /// Whether its actions can change any of these columns of the child.
    pub fn rewrites(&self, columns: &[Ident]) -> bool {
        let overlaps = self
            .columns
            .iter()
            .any(|own| columns.iter().any(|other| own.matches(other)));
        overlaps && (self.acts_on_update() || self.on_delete == "SET NULL")
    }

    pub fn add_clause(&self, dialect: Dialect) -> String {
        // The default goes unsaid: MariaDB stores an explicit RESTRICT, added in place, as NO ACTION.
        let default = dialect.default_foreign_key_rule();
        let rules = [("DELETE", &self.on_delete), ("UPDATE", &self.on_update)];
        let rules = rules.iter().filter(|(_, rule)| *rule != default);
        format!(
            "ADD CONSTRAINT {} FOREIGN KEY ({}) REFERENCES {} ({}) {}",
            self.name,
            join(&self.columns, ", "),
            self.parent,
            join(&self.parent_columns, ", "),
            join(rules.map(|(event, rule)| format!("ON {event} {rule}")), " ")
        )
    }
}
