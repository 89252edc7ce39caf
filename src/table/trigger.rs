//! The user's triggers, recorded so that they can be made again exactly.

use serde::{Deserialize, Serialize};

use super::HELPER_PREFIX;
use crate::{
    db::{Bytes, Conn, Ident, Row, TableName, Text},
    error::Result,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trigger {
    pub name: Ident,
    /// `user@host`, or a role.
    pub definer: String,
    pub statement: String,
    sql_mode: String,
    charset: String,
    collation: String,
}

impl Trigger {
    /// The names of all triggers on a table, idmill's too, in the order in which they fire.
    pub async fn names(conn: &mut Conn, table: &TableName) -> Result<Vec<Ident>> {
        Ok(list(conn, table)
            .await?
            .into_iter()
            .map(|(name, _)| name)
            .collect())
    }

    /// The user's triggers on a table, in the order in which they fire.
    pub async fn read_all(conn: &mut Conn, table: &TableName) -> Result<Vec<Self>> {
        let mut triggers = Vec::new();
        for (name, definer) in list(conn, table).await? {
            if name.as_str().starts_with(HELPER_PREFIX) {
                continue;
            }
            let show = format!("SHOW CREATE TRIGGER {}.{name}", table.schema);
            let mut row: Row = conn.one(&show).await?;
            let (_, sql_mode): (String, String) = (row.take()?, row.take()?);
            let (converted, charset): (String, String) = (row.take()?, row.take()?);
            let collation: String = row.take()?;
            let raw = format!("SET character_set_results = NULL; {show}; SET NAMES utf8mb4");
            let (_, _, Bytes(raw)): (Bytes, Bytes, Bytes) = conn.one(&raw).await?;
            // The driver sends only UTF-8. Other bytes go converted, which means the same as long
            // as the connection's collation, and so that of the literals, is kept.
            let (statement, charset) = match String::from_utf8(raw) {
                Ok(statement) => (statement, charset),
                Err(_) => (converted, "utf8mb4".into()),
            };
            triggers.push(Self {
                name,
                definer,
                statement,
                sql_mode,
                charset,
                collation,
            });
        }
        Ok(triggers)
    }

    /// Creates the trigger under the settings that it was first created under.
    pub async fn create(&self, conn: &mut Conn, schema: &Ident) -> Result<()> {
        conn.exec(&format!(
            "USE {schema}; SET sql_mode = {}, character_set_client = {}, collation_connection = {}",
            Text(&self.sql_mode),
            Text(&self.charset),
            Text(&self.collation)
        ))
        .await?;
        let created = conn.exec(&self.statement).await;
        if conn.reset_session().await.is_err() {
            conn.hang_up();
        }
        created.map(drop)
    }

    /// The definer as SQL.
    pub fn definer_sql(&self) -> String {
        match self.definer.rsplit_once('@') {
            Some((role, "")) => Text(role).to_string(),
            Some((user, host)) => format!("{}@{}", Text(user), Text(host)),
            None => Text(&self.definer).to_string(),
        }
    }
}

async fn list(conn: &mut Conn, table: &TableName) -> Result<Vec<(Ident, String)>> {
    conn.rows(&format!(
        "SELECT trigger_name, definer FROM information_schema.triggers
         WHERE event_object_schema = {} AND event_object_table = {} ORDER BY action_order",
        table.schema.text(),
        table.table.text()
    ))
    .await
}
