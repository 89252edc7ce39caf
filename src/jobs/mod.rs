//! The kinds of job, and one runner for the daemon and `--inline`.

pub mod allocate;
mod backfill;
pub mod clean;
pub mod earlier_maps;
pub mod inline;
mod maps;
mod preflight;
mod rekey;
pub mod runner;
mod stored;
pub mod strays;

pub use rekey::{Reference, Spec as RekeySpec};
