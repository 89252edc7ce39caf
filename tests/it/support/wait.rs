//! Waiting on conditions.

use std::time::{Duration, Instant};

/// How long anything may take, on a loaded machine, where the contract sets no deadline.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    wait_within(PATIENCE, what, condition);
}

/// The first value that `attempt` gives.
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let mut value = None;
    wait_until(what, || {
        value = attempt();
        value.is_some()
    });
    value.unwrap()
}

#[track_caller]
pub fn wait_within(limit: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        let waited = start.elapsed();
        assert!(waited < limit, "waited {limit:?} for {what}");
        std::thread::sleep(
            (waited / 10).clamp(Duration::from_millis(2), Duration::from_millis(50)),
        );
    }
}
