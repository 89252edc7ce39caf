//! The work itself, shared by the daemon and `--inline`.

pub mod allocate;
mod context;
pub mod inline;

pub use context::{Backoff, Context};
