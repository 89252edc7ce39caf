//! What a connection learned about its server, and the SQL that differs between the two families.

use super::{Ident, session::Defaults};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Flavor {
    #[default]
    MySql,
    MariaDb,
}

#[derive(Debug, Clone, Default)]
pub struct Server {
    pub flavor: Flavor,
    pub version: (u32, u32, u32),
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
    pub(super) fn read_version(&mut self, text: &str) {
        let mut numbers = text.split(['.', '-']).map(|part| part.parse().unwrap_or(0));
        let mut next = || -> u32 { numbers.next().unwrap_or(0) };
        self.version = (next(), next(), next());
        if text.contains("MariaDB") {
            self.flavor = Flavor::MariaDb;
        }
    }

    pub fn describe(&self) -> String {
        let (major, minor, patch) = self.version;
        format!("{} {major}.{minor}.{patch}", self.pick("MySQL", "MariaDB"))
    }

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
        if self.version >= self.pick((8, 0, 1), (10, 6, 0)) {
            return Ok(());
        }
        Err(Error::Config(format!(
            "{} has no SKIP LOCKED, which the queue needs; use MySQL 8.0 or MariaDB 10.6 or later, \
             or load only the procedures with `idmill sql`",
            self.describe()
        )))
    }

    /// The name of an InnoDB dictionary view, such as `tables` or `foreign`.
    pub fn innodb_view(&self, name: &str) -> String {
        format!("information_schema.innodb_{}{name}", self.pick("", "sys_"))
    }

    pub fn pick<T>(&self, mysql: T, mariadb: T) -> T {
        match self.flavor {
            Flavor::MySql => mysql,
            Flavor::MariaDb => mariadb,
        }
    }
}
