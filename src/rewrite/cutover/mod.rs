//! The cut-over: the gate, the point of no return, the swap, and what stays afterwards.

mod attempt;
mod blackout;
pub mod cleanup;
mod counters;
mod differences;
mod estimate;
pub mod gate;
mod last_check;
mod old_snapshots;
mod readiness;
mod restore;
mod swap;

pub use attempt::{Attempt, Attempts};
pub use estimate::{MANY_TABLES, estimate_pause};
pub use swap::swap;
