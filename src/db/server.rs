//! What a connection learned about its server.

use super::{
    Dialect, Ident,
    session::{Defaults, own_mode, variables::TIME_ZONE},
};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Server {
    pub dialect: Dialect,
    /// Host and port, or socket path; never a password.
    pub address: String,
    pub connection_id: u64,
    pub schema: Option<Ident>,
    pub is_read_only: bool,
    pub is_galera: bool,
    pub logs_statements: bool,
    pub defaults: Defaults,
}

impl Server {
    /// idmill's own database.
    pub fn home(&self) -> Result<&Ident> {
        self.schema.as_ref().ok_or_else(|| {
            Error::Config(
                "database.url names no database; end it with one, as in mysql://idmill@host/idmill"
                    .into(),
            )
        })
    }

    /// Sets what the rest of idmill relies on, and the default database.
    pub(super) fn settings_sql(&self) -> String {
        let mode = own_mode(&self.defaults.sql_mode);
        let mut settings = vec![
            "NAMES utf8mb4".to_owned(),
            format!("time_zone = '{TIME_ZONE}', sql_mode = '{mode}', @idmill_mode = '{mode}'"),
        ];
        let fixed = self.defaults.fixed.iter();
        settings.extend(fixed.map(|(name, value)| format!("{name} = {value}")));
        if self.is_galera {
            // A read must see what other nodes have committed.
            settings.push("wsrep_sync_wait = 1".into());
        }
        // READ COMMITTED takes no gap locks, and no locks on the rows that a copy reads. A server
        // that logs statements rejects it; allocation is still correct there, and table jobs refuse.
        let isolation = if self.logs_statements {
            "REPEATABLE READ"
        } else {
            "READ COMMITTED"
        };
        let home = self.schema.as_ref().map(|schema| format!("; USE {schema}"));
        format!(
            "SET {}; SET SESSION TRANSACTION ISOLATION LEVEL {isolation}{}",
            settings.join(", "),
            home.unwrap_or_default()
        )
    }

    pub fn require_skip_locked(&self) -> Result<()> {
        if self.dialect.has_skip_locked() {
            return Ok(());
        }
        Err(Error::Config(format!(
            "{} has no SKIP LOCKED, which the queue needs; use MySQL 8.0 or MariaDB 10.6 or later, \
             or load only the procedures with `idmill sql`",
            self.dialect
        )))
    }
}
