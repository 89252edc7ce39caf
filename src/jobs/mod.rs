//! The work itself, shared by the daemon and `--inline`.

pub mod allocate;
pub mod audit;
mod backfill;
pub mod check;
pub mod clean;
mod context;
pub mod inline;
mod preflight;
mod rekey;
mod report;
pub mod runner;
pub mod status;
pub mod strays;
mod work;

pub use context::{Backoff, Context};
pub use rekey::{Reference, Spec as RekeySpec};
pub use report::Report;
