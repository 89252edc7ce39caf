//! Turns a request to change a key, and what refers to it, into a plan for the engine in `rewrite`.
//!
//! Each kind of job brings a [`Spec`], which names the columns, and a [`Change`], which says what
//! becomes of them.

mod advice;
mod afterwards;
mod assemble;
mod capture;
mod change;
mod conflicts;
mod graph;
mod inversion;
mod listed;
mod mistakes;
mod old_types;
mod origins;
mod privileges;
mod procedures;
mod prospects;
pub mod reference;
mod refusals;
mod replaced;
mod rewrites;
mod row_keys;
mod slots;
pub mod spec;
mod steps;
mod storage;
mod summaries;
mod survey;
mod swaps;
mod types;
mod unlisted;
mod untraceable;

pub use change::{Change, Earlier};
pub use origins::open_map;
pub use reference::Reference;
pub use spec::Spec;
pub use steps::plan;
