//! The engine: rewrites some columns of tables that are in use, as a plan says.
//!
//! Changes to the tables are logged by key. Each table is copied through the maps into a shadow,
//! which then follows the log and is verified against its original. At the cut-over a gate stops
//! writers while the shadows take the originals' names. `docs/architecture.md` has the invariants.

mod alter;
mod blockers;
mod capture;
mod cutover;
mod documents;
mod lasting;
mod locks;
mod lull;
mod map;
pub mod needs;
mod own_triggers;
mod phases;
pub mod plan;
mod proof;
pub mod remains;
mod shadow;
mod sql;
mod sync;
mod transactions;
mod unchanged;

pub use cutover::{MANY_TABLES, estimate_pause, gate::reopen as reopen_gate};
pub use lasting::{end_translation, find_translation};
pub use own_triggers::names as own_trigger_names;
pub use phases::{run, undo, upgrade};
pub use shadow::plan_computing;
pub use sql::{
    held::is_met as condition_sql, records::STANDS, stale::read_count as stale_count_sql,
};
