//! How fast each table job gets through the rows of its phase.

use std::{collections::BTreeMap, time::Instant};

use crate::{
    inspect::overview::Entry,
    queue::{JobId, Phase, State},
    work::Trend,
};

type Pace = Trend<60>;

#[derive(Default)]
pub struct Paces(BTreeMap<(JobId, Phase), Pace>);

impl Paces {
    /// Forgets a job that has paused or gone on to another phase.
    pub fn note(&mut self, now: Instant, entries: &[Entry]) {
        let mut earlier = std::mem::take(&mut self.0);
        for Entry { job, phase, .. } in entries {
            if let (State::Running, Some(phase), Some(done)) = (job.state, *phase, job.rows_done) {
                let mut pace = earlier.remove(&(job.id, phase)).unwrap_or_default();
                add(&mut pace, now, done);
                self.0.insert((job.id, phase), pace);
            }
        }
    }

    /// `None` until it has been read twice.
    pub fn rows_per_second(&self, id: JobId, phase: Phase) -> Option<f64> {
        self.0.get(&(id, phase))?.per_second()
    }
}

/// A count that falls has started again.
fn add(pace: &mut Pace, now: Instant, done: u64) {
    if pace.latest() > Some(done) {
        pace.clear();
    }
    pace.add(now, done);
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_rate_follows_the_last_minute_and_starts_again_with_the_count() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let mut add = |second: u64, done: u64| -> Option<f64> {
            add(&mut pace, start + Duration::from_secs(second), done);
            pace.per_second()
        };
        assert_eq!(add(0, 500), None);
        assert_eq!(add(10, 1500), Some(100.0));
        assert_eq!(add(110, 2500), Some(10.0));
        assert_eq!(add(120, 2500), Some(0.0));
        assert_eq!(add(122, 40), None);
        assert_eq!(add(124, 50), Some(5.0));
    }
}
