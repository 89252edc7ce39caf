//! What each release left in a database, and the interface that it had, against today's binary.
//!
//! Each folder in `tests/fixtures` is one release, which `scripts/record` wrote with that release's
//! own binary.

mod backfills;
mod fixture;
mod interface;
mod program;
mod queue;
mod record;
mod rekeys;
mod release;
mod shop;
mod time_zones;
