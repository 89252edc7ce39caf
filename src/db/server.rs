//! What a connection learned about its server.

use super::{Dialect, Ident, session::Defaults};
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
