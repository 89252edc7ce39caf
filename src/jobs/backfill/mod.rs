//! Backfill: gives an ID to every row whose column is NULL.

mod computing;
mod fill;
mod plan;
mod sql;

pub use fill::run;
pub use plan::{Plan, plan, upgrade};
