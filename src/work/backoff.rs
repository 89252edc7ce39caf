//! Pauses that double up to a ceiling.

use std::time::Duration;

#[derive(Debug)]
pub struct Backoff {
    first: Duration,
    ceiling: Duration,
    next: Duration,
}

impl Backoff {
    pub fn new(first_ms: u64, ceiling_ms: u64) -> Self {
        let first = Duration::from_millis(first_ms);
        Self {
            first,
            ceiling: Duration::from_millis(ceiling_ms),
            next: first,
        }
    }

    pub fn reset(&mut self) {
        self.next = self.first;
    }

    pub fn grow(&mut self) -> Duration {
        let pause = self.next;
        self.next = (pause * 2).min(self.ceiling);
        pause
    }
}
