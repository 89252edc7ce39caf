//! Everything that a rewrite decides before it starts. Data only: nothing here talks to a server.
//!
//! A plan is stored as JSON for as long as its job exists. A change to its shape needs a new version
//! in `jobs/stored`, and a conversion from the last.

mod ids;
mod json_path;
mod log;
mod logging;
mod map;
mod member;
pub mod names;
mod origin;
mod pattern;
mod reach;
mod rewrite;
#[cfg(test)]
pub mod sample;
pub mod soundness;
mod source;
mod whole;

pub use ids::{LinkId, MapId, MemberId, SlotId};
pub use json_path::{JsonPath, Step};
pub use log::{Capture, Link, Slot, Stream};
pub use logging::Logging;
pub use map::{Map, MapKey, Orphans};
pub use member::{Member, Swap};
pub use names::Names;
pub use origin::{Newer, Origin, Seed};
pub use pattern::Pattern;
pub use reach::Reach;
pub use rewrite::{Condition, Form, Referring, Rewrite};
pub use source::{Source, SourceColumn, Sources};
pub use whole::{Cutover, Mode, Plan};
