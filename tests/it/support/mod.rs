//! What the tests share: servers, databases, the binary and a proxy that injects faults.

// A toolbox: not every tool is in use at all times.
#![allow(dead_code, unused_imports, unused_macros)]

pub mod cluster;
mod command;
mod daemon;
mod database;
mod jobs;
mod private_server;
mod proxy;
mod server;
mod sql;
mod tool;
mod wait;

pub use command::{Idmill, Output};
pub use daemon::Daemon;
pub use database::Db;
pub use private_server::PrivateServer;
pub use proxy::{Action, Proxy, Statement};
pub use rustix::process::Signal;
pub use server::{Flavour, Server};
pub use sql::{Conn, Row, SqlError};
pub use tool::{repository, stdout_of, tool};
pub use wait::{PATIENCE, wait_for, wait_until, wait_within};

/// Makes the tests `name::mysql` and `name::mariadb` of each function. The type of its argument
/// says what it is given: a fresh [`Db`] on the shared server, or just the [`Flavour`].
///
/// ```text
/// both!(a_job_is_filled, #[ignore = "long"] a_restart_loses_nothing);
///
/// fn a_job_is_filled(db: Db) { … }
/// fn a_restart_loses_nothing(flavour: Flavour) { … }
/// ```
macro_rules! both {
    ($($(#[$attribute:meta])* $name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            $(#[$attribute])*
            fn mysql() {
                super::$name($crate::support::Flavour::MySql.into());
            }

            #[test]
            $(#[$attribute])*
            fn mariadb() {
                super::$name($crate::support::Flavour::MariaDb.into());
            }
        }
    )*};
}
