//! The work itself, shared by the daemon and `--inline`.

pub mod allocate;
mod backfill;
pub mod clean;
pub mod inline;
mod preflight;
mod rekey;
pub mod runner;
pub mod strays;

pub use rekey::{Reference, Spec as RekeySpec};
