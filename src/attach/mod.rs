//! Attached tables: their AUTO_INCREMENT column takes IDs from a lockfree generator, through a pair
//! of INSERT triggers. `triggers.rs` says how those work.

mod add;
mod label;
mod names;
mod planned;
mod present;
mod refusals;
mod remove;
pub mod script;
pub mod survey;
mod triggers;

pub use add::attach;
pub use label::Source;
pub use names::{is_own_trigger, supplier_among};
pub use planned::{Planned, missing_grants};
pub use present::source_among;
pub use remove::detach;
