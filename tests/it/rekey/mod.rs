//! Rekey jobs.

mod backlog;
mod blockers;
mod busy;
mod cascades;
mod cutover;
mod definitions;
mod differential;
pub mod expected;
pub mod grants;
pub mod interruptions;
mod large_maps;
mod last_moment;
mod lifecycle;
mod many_tables;
pub mod picture;
mod proof;
mod races;
mod rare_values;
mod refusals;
mod repeats;
mod sessions;
pub mod shapes;
mod specs;
mod statements;
mod storage;
mod stored_plans;
mod table_locks;
mod throttles;
mod twins;
mod unlisted;
mod verification;
pub mod writers;
mod writers_of_every_form;

pub use twins::{Twins, shadow, wait_state};
