//! What any table job has: its lease, pacing, throttles, progress and report.

mod backoff;
mod context;
mod needs;
mod objections;
pub mod pacing;
mod portion;
mod report;
pub mod reserving;
pub mod sharing;
mod sizer;
mod tenure;
mod throttle;
mod trend;

pub use backoff::Backoff;
pub use context::Context;
pub use needs::{Needs, Place, Shortfall};
pub use objections::Objections;
pub use portion::Portion;
pub use report::{Outcome, Report, TableReport};
pub use tenure::{Patience, Work, keep_alive, keeping_alive};
pub use throttle::Throttle;
pub use trend::Trend;
