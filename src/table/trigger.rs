//! The user's triggers, recorded so that they can be made again exactly.

use serde::{Deserialize, Serialize};

use super::{HELPER_PREFIX, tokens::tokens};
use crate::{
    db::{Bytes, Conn, Ident, Row, TableName, Text},
    error::{Code, Result},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trigger {
    pub name: Ident,
    /// `user@host`, or a role.
    pub definer: String,
    /// Such as `BEFORE INSERT`.
    event: String,
    body: String,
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
            .map(|(name, ..)| name)
            .collect())
    }

    /// The user's triggers on a table, in the order in which they fire.
    pub async fn read_all(conn: &mut Conn, table: &TableName) -> Result<Vec<Self>> {
        let mut triggers = Vec::new();
        for (name, definer, event) in list(conn, table).await? {
            // MariaDB lists a trigger with no definer to an account that may not read it.
            if name.as_str().starts_with(HELPER_PREFIX) || definer.is_empty() {
                continue;
            }
            let show = format!("SHOW CREATE TRIGGER {}.{name}", table.schema);
            let mut row: Row = conn.one(&show).await?;
            let (_, sql_mode): (String, String) = (row.take()?, row.take()?);
            let (converted, charset): (String, String) = (row.take()?, row.take()?);
            let collation: String = row.take()?;
            let raw = format!("SET character_set_results = NULL; {show}; SET NAMES utf8mb4");
            let (_, _, Bytes(raw)): (Bytes, Bytes, Bytes) = conn.one(&raw).await?;
            // The driver sends only UTF-8, and so are the names. Other text goes converted, which
            // means the same as long as the connection's collation, and so the literals', is kept.
            let are_names_ascii = format!("{table}{name}{definer}").is_ascii();
            let (statement, charset) = match String::from_utf8(raw) {
                Ok(statement) if are_names_ascii || charset.starts_with("utf8") => {
                    (statement, charset)
                }
                _ => (converted, "utf8mb4".into()),
            };
            let unreadable = format!(
                "cannot find the body of the trigger {}; create it again without comments before FOR EACH ROW",
                name.label()
            );
            let body =
                body_of(&statement).ok_or_else(|| Code::UnsupportedTable.because(unreadable))?;
            triggers.push(Self {
                name,
                definer,
                event,
                body,
                sql_mode,
                charset,
                collation,
            });
        }
        Ok(triggers)
    }

    /// Creates it as `name` on `table`, under the settings that it was first created under.
    pub async fn create(&self, conn: &mut Conn, name: &Ident, table: &TableName) -> Result<()> {
        conn.exec(&format!(
            "USE {}; SET sql_mode = {}, character_set_client = {}, collation_connection = {}",
            table.schema,
            Text(&self.sql_mode),
            Text(&self.charset),
            Text(&self.collation)
        ))
        .await?;
        let (definer, event, body) = (self.definer_sql(), &self.event, &self.body);
        let create = format!(
            "CREATE DEFINER = {definer} TRIGGER {name} {event} ON {} FOR EACH ROW {body}",
            table.table
        );
        let created = conn.exec(&create).await;
        if conn.reset_session().await.is_err() {
            conn.hang_up();
        }
        created.map(drop)
    }

    /// Quoted as names, which read the same in every `sql_mode`.
    fn definer_sql(&self) -> String {
        match self.definer.rsplit_once('@') {
            Some((role, "")) => Ident::new(role).to_string(),
            Some((user, host)) => format!("{}@{}", Ident::new(user), Ident::new(host)),
            None => Ident::new(&self.definer).to_string(),
        }
    }
}

/// What follows `FOR EACH ROW`. The catalogue's own copy of the body has lost its escapes.
fn body_of(statement: &str) -> Option<String> {
    let tokens = tokens(statement);
    let words: Vec<(usize, String)> = (tokens.iter().enumerate())
        .filter(|(_, token)| !token.trim().is_empty())
        .map(|(at, token)| (at, token.to_ascii_uppercase()))
        .collect();
    let clause = words.windows(3).find(|three| {
        three
            .iter()
            .map(|(_, word)| word)
            .eq(["FOR", "EACH", "ROW"])
    })?;
    Some(tokens[clause[2].0 + 1..].concat().trim().to_owned())
}

async fn list(conn: &mut Conn, table: &TableName) -> Result<Vec<(Ident, String, String)>> {
    conn.rows(&format!(
        "SELECT trigger_name, COALESCE(definer, ''), CONCAT(action_timing, ' ', event_manipulation)
         FROM information_schema.triggers
         WHERE event_object_schema = {} AND event_object_table = {} ORDER BY action_order",
        table.schema.text(),
        table.table.text()
    ))
    .await
}
