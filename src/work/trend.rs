//! How fast a count has changed of late.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// The readings of the last `SECONDS`, and at least the last two.
#[derive(Default)]
pub struct Trend<const SECONDS: u64>(VecDeque<(Instant, u64)>);

impl<const SECONDS: u64> Trend<SECONDS> {
    pub fn add(&mut self, now: Instant, count: u64) {
        let span = Duration::from_secs(SECONDS);
        while self.0.len() > 1 && self.0.front().is_some_and(|(then, _)| now - *then > span) {
            self.0.pop_front();
        }
        self.0.push_back((now, count));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn latest(&self) -> Option<u64> {
        self.0.back().map(|(_, count)| *count)
    }

    /// `None` until it has two readings.
    pub fn per_second(&self) -> Option<f64> {
        let (&(then, before), &(now, count)) = (self.0.front()?, self.0.back()?);
        (now > then).then(|| (count as f64 - before as f64) / (now - then).as_secs_f64())
    }
}
