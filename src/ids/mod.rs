//! Layouts and segment arithmetic. Pure: no I/O and no clock.

mod counter;
mod layout;
mod segment;
mod snowflake;
mod time;

pub use counter::Stride;
pub use layout::{Layout, Position, WorkerId};
pub use segment::{Segment, Spacing};
pub use snowflake::{BATCH_MILLIS, Line};
pub use time::Utc;

/// The generator has no room left for the IDs asked of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exhausted;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
