//! Chunks that size themselves.

use std::time::Duration;

use super::portion::Portion;
use crate::error::Result;

/// Chooses the rows of the next chunk from the time that the last one took.
#[derive(Debug, Clone, Copy)]
pub struct Sizer {
    rows: u64,
    /// What the server will commit, however quick a larger chunk would be.
    ceiling: Portion,
}

impl Sizer {
    const MOST: u64 = 200_000;

    /// The first chunk is small, and smaller still when chunks are to be short.
    pub fn new(target: Duration) -> Self {
        Self {
            rows: (target.as_millis() as u64 * 5).clamp(1, 1000),
            ceiling: Portion::new(Self::MOST),
        }
    }

    pub fn rows(&self) -> u64 {
        self.rows.min(self.ceiling.size())
    }

    /// Passes on the outcome of a chunk, unless it was too large to commit. The next is then smaller.
    pub fn unless_oversized<T>(&mut self, rows: u64, outcome: Result<T>) -> Option<Result<T>> {
        self.ceiling.fit(rows, outcome).transpose()
    }

    /// Grows at most twofold, since one fast chunk may be luck; shrinks at once.
    pub fn observe(&mut self, rows: u64, took: Duration, target: Duration) {
        let ideal = rows as f64 * target.div_duration_f64(took.max(Duration::from_micros(1)));
        // Below a few rows the time is all round trips and commits, and shrinking gains nothing.
        self.rows = (ideal as u64).min(rows * 2).clamp(8, Self::MOST);
    }

    pub fn halve(&mut self) {
        self.rows = (self.rows() / 2).max(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_at_most_double_and_shrink_in_proportion() {
        let millis = Duration::from_millis;
        let mut sizer = Sizer::new(millis(200));
        sizer.observe(1000, millis(1), millis(200));
        assert_eq!(sizer.rows(), 2000);
        sizer.observe(2000, millis(1600), millis(200));
        assert_eq!(sizer.rows(), 250);
    }
}
