//! The state machine, and the phases that join several parts of the engine.

mod follow;
mod index;
mod inspect;
mod machine;
mod upgrade;

pub use machine::{run, undo, upgrade};
