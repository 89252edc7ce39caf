//! Gives a connection the settings that `variables` decides on.

mod conventions;
mod variables;

use std::collections::BTreeMap;

pub use conventions::{Conventions, Evaluation, Hazards};
use variables::{FIXED, GENERATED_KEYS, GUARDED, LASTING_MODE, TIME_ZONE};
pub use variables::{IDLE_SECONDS, SQL_MODE};

use super::{Conn, Dialect, Text, join};
use crate::error::{Class, Result};

/// What the connection had when it opened, as each of the application's has.
#[derive(Debug, Clone, Default)]
pub struct Defaults {
    time_zone: String,
    sql_mode: String,
    /// Those of [`FIXED`] that this server has.
    fixed: Vec<(&'static str, u64)>,
    /// Those of [`GUARDED`] that had another value, and were set.
    overridden: Vec<&'static str>,
    /// Those of [`GUARDED`] that have another value, and could not be set.
    refused: Vec<&'static str>,
}

impl Defaults {
    /// The variable that keeps this account from altering a table keyed by a unique index alone.
    pub fn generated_keys(&self) -> Option<&'static str> {
        self.refused
            .contains(&GENERATED_KEYS)
            .then_some(GENERATED_KEYS)
    }
}

/// Puts back idmill's own time zone and mode, as at the end of an [`Evaluation`].
pub(super) fn own_mode_sql() -> String {
    format!("SET time_zone = '{TIME_ZONE}', sql_mode = @idmill_mode")
}

/// idmill's own mode, on a server whose default is `default`.
fn own_mode(default: &str) -> String {
    match default.split(',').any(|mode| mode == LASTING_MODE) {
        true => format!("{SQL_MODE},{LASTING_MODE}"),
        false => SQL_MODE.into(),
    }
}

pub async fn open(conn: &mut Conn) -> Result<()> {
    let (version, connection_id, schema, is_read_only, logs_statements): (String, _, _, _, _) =
        conn.one(
            "SELECT VERSION(), CONNECTION_ID(), DATABASE(), @@read_only,
                    @@log_bin AND @@binlog_format = 'STATEMENT'
             LIMIT 1",
        )
        .await?;
    let names = (FIXED.iter().map(|(name, _)| *name))
        .chain(GUARDED.map(|(name, _)| name))
        .chain(["time_zone", "sql_mode", "wsrep_on"]);
    let found: Vec<(String, String)> = conn
        .rows(&format!(
            "SET sql_select_limit = 1000; SHOW SESSION VARIABLES WHERE variable_name IN ({})",
            join(names.map(Text), ", ")
        ))
        .await?;
    let found = BTreeMap::from_iter(found);
    let is_on = |name: &str| -> Option<bool> { found.get(name).map(|value| value == "ON") };
    let mut defaults = Defaults {
        time_zone: found.get("time_zone").cloned().unwrap_or_default(),
        sql_mode: found.get("sql_mode").cloned().unwrap_or_default(),
        fixed: FIXED.to_vec(),
        ..Defaults::default()
    };
    defaults.fixed.retain(|(name, _)| found.contains_key(*name));
    let server = &mut conn.server;
    server.dialect = Dialect::of(&version);
    server.connection_id = connection_id;
    server.schema = schema;
    server.is_read_only = is_read_only;
    server.logs_statements = logs_statements;
    server.is_galera = is_on("wsrep_on") == Some(true);
    server.defaults = defaults;
    conn.apply_settings().await?;
    for (name, wanted) in GUARDED {
        if is_on(name) == Some(!wanted) {
            match conn.exec(&format!("SET {name} = {wanted}")).await {
                Ok(_) => conn.server.defaults.overridden.push(name),
                Err(error) if matches!(error.class(), Some(Class::Denied | Class::Other)) => {
                    conn.server.defaults.refused.push(name);
                }
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}

impl Conn {
    /// Puts back the settings and the default database that the rest of idmill relies on.
    /// If that fails the connection is closed, so that nothing runs under other settings.
    pub async fn reset_session(&mut self) {
        if self.apply_settings().await.is_err() {
            self.hang_up();
        }
    }

    async fn apply_settings(&mut self) -> Result<()> {
        let server = self.server();
        let mode = own_mode(&server.defaults.sql_mode);
        let mut settings = vec![
            "NAMES utf8mb4".to_owned(),
            format!("time_zone = '{TIME_ZONE}', sql_mode = '{mode}', @idmill_mode = '{mode}'"),
        ];
        let fixed = server.defaults.fixed.iter();
        settings.extend(fixed.map(|(name, value)| format!("{name} = {value}")));
        if server.is_galera {
            // A read must see what other nodes have committed.
            settings.push("wsrep_sync_wait = 1".into());
        }
        // READ COMMITTED takes no gap locks, and no locks on the rows that a copy reads. A server
        // that logs statements rejects it; allocation is still correct there, and table jobs refuse.
        let isolation = if server.logs_statements {
            "REPEATABLE READ"
        } else {
            "READ COMMITTED"
        };
        let home = server
            .schema
            .as_ref()
            .map(|schema| format!("; USE {schema}"));
        let sql = format!(
            "SET {}; SET SESSION TRANSACTION ISOLATION LEVEL {isolation}{}",
            settings.join(", "),
            home.unwrap_or_default()
        );
        self.exec(&sql).await.map(drop)
    }
}
