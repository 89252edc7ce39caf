//! Installs and upgrades the schema.
//!
//! DDL commits by itself, so nothing here relies on a transaction or on a record of progress. Each
//! object says in its [`mark`] which migration last changed it, and the statement that changes it
//! also changes the mark. So one pass over the [`steps`] serves a new database, an old one, a run
//! that was killed and a dump that lacks some objects.

pub mod adopt;
mod ddl;
mod install;
mod kinds;
mod mark;
mod script;
mod steps;
mod turn;
mod version;

pub use install::install;
#[cfg(test)]
pub use kinds::JOB_KINDS;
pub use mark::missing;
pub use script::{Load, framed, only_if, script, stop_if};
pub use steps::is_own_table;
pub use turn::take_turn;
pub use version::{installed_version, record_version, require_current};
