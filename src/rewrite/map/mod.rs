//! The maps: filled once, and extended as new keys appear.
//!
//! An entry never changes or leaves, with one exception: a kept orphan is mapped to itself, and that
//! entry goes once a parent row with its value appears, or at the end. So, at the end, do the entries
//! of the keys that `below` spares.
//!
//! Every key that the log has seen gets an entry, even if its row has gone again. So a reference to
//! a parent that is deleted during the job is no orphan.

pub mod clash;
mod extend;
mod fill;
pub mod fit;
pub mod origin;
pub mod orphans;
mod present;
pub mod seed;

pub use extend::Extender;
pub use fill::{create, drop, fill};
