//! The segments that a generator has set aside for one transaction.

use crate::{error::Failure, ids::Segment};

/// IDs that nobody may see before their transaction commits, since a rollback issues them again.
#[derive(Debug, Default)]
pub struct Reservation {
    /// One entry for each count asked, in order. Counts beyond the end must wait their turn.
    pub segments: Vec<Result<Segment, Failure>>,
    /// For segments that run ahead of the clock: the millisecond they began in, and their last.
    pub(super) ahead: Option<(i64, i64)>,
}

impl Reservation {
    pub fn highest(&self) -> Option<i64> {
        self.segments
            .iter()
            .flatten()
            .next_back()
            .map(Segment::last)
    }
}
