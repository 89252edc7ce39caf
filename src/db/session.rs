//! The session settings of every connection, each with its reason.

use super::{Conn, Flavor};
use crate::error::Result;

/// The server drops a silent connection after this long, which frees a frozen daemon's locks.
pub const IDLE_SECONDS: u64 = 8;

/// Strict, so nothing is truncated in silence, yet ID 0 and odd dates are copied as they are.
/// Backslash escapes stay on, as [`super::Text`] assumes.
pub(super) const SQL_MODE: &str =
    "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION";

pub async fn open(conn: &mut Conn) -> Result<()> {
    let (version, connection_id, schema, is_read_only, logs_statements): (String, _, _, _, _) =
        conn.one(
            "SELECT VERSION(), CONNECTION_ID(), DATABASE(), @@read_only,
                    @@log_bin AND @@binlog_format = 'STATEMENT'
             LIMIT 1",
        )
        .await?;
    let galera: Option<(String, bool)> = conn.first("SHOW VARIABLES LIKE 'wsrep_on'").await?;
    let server = &mut conn.server;
    server.read_version(&version);
    server.connection_id = connection_id;
    server.schema = schema;
    server.is_read_only = is_read_only;
    server.logs_statements = logs_statements;
    server.is_galera = galera.is_some_and(|(_, is_on)| is_on);
    conn.reset_session().await
}

impl Conn {
    /// Puts back the settings and the default database that the rest of idmill relies on.
    pub async fn reset_session(&mut self) -> Result<()> {
        let server = self.server();
        let mut settings = vec![
            "NAMES utf8mb4".to_owned(),
            format!("sql_mode = '{SQL_MODE}'"),
            // UTC has no repeated hour, so clocks and TIMESTAMP values are unambiguous.
            "time_zone = '+00:00'".into(),
            // A long wait for one lock would hold up other generators, or the application.
            "innodb_lock_wait_timeout = 1, lock_wait_timeout = 1".into(),
            format!("wait_timeout = {IDLE_SECONDS}"),
            format!("net_read_timeout = {IDLE_SECONDS}, net_write_timeout = {IDLE_SECONDS}"),
            // Server-wide defaults that would change what a statement does.
            "autocommit = 1, completion_type = 0, foreign_key_checks = 1, unique_checks = 1".into(),
            "sql_safe_updates = 0, sql_big_selects = 1, sql_auto_is_null = 0".into(),
            format!("sql_select_limit = {}, sql_quote_show_create = 1", u64::MAX),
            // idmill has its own time-outs.
            server
                .pick("max_execution_time = 0", "max_statement_time = 0")
                .into(),
        ];
        if server.flavor == Flavor::MySql && server.version >= (8, 0, 3) {
            // Otherwise row counts and AUTO_INCREMENT in the catalogue are up to a day old.
            settings.push("information_schema_stats_expiry = 0".into());
        }
        if server.flavor == Flavor::MariaDb {
            // A long IN list would become a join, which may scan and lock rows outside the list.
            settings.push("in_predicate_conversion_threshold = 0".into());
        }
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
