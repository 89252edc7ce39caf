//! Generators that are set aside: ordinary claims leave them out, and side workers serve them.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::Notify;

use crate::{error::Wait, generator::Name};

/// A generator rejoins the ordinary claims after it has made nobody wait for this long.
const PROBATION: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Aside {
    entries: Mutex<BTreeMap<Name, Entry>>,
    arrival: Notify,
}

struct Entry {
    /// `None` when its jobs are merely long.
    wait: Option<Wait>,
    last_slow: Instant,
    /// `None` while a side worker has it in hand.
    due: Option<Instant>,
}

/// What a side worker found.
pub enum Turn {
    Blocked(Wait),
    Long,
    Short,
    Empty,
    Failed,
}

impl Aside {
    fn entries(&self) -> MutexGuard<'_, BTreeMap<Name, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn names(&self) -> Vec<Name> {
        self.entries().keys().cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// The generators that cannot issue IDs, and why.
    pub fn blocked(&self) -> Vec<(Name, Wait)> {
        let entries = self.entries();
        let waits = entries
            .iter()
            .filter_map(|(name, entry)| Some((name.clone(), entry.wait?)));
        waits.collect()
    }

    pub fn put(&self, name: &Name, wait: Option<Wait>) {
        let now = Instant::now();
        let mut entries = self.entries();
        let entry = Entry {
            wait: None,
            last_slow: now,
            due: Some(now),
        };
        let entry = entries.entry(name.clone()).or_insert(entry);
        if wait.is_some() {
            entry.note(name, wait);
        }
        self.arrival.notify_one();
    }

    pub async fn await_arrival(&self, limit: Duration) {
        let _ = tokio::time::timeout(limit, self.arrival.notified()).await;
    }

    /// The generator that has been due the longest. Give it back with [`Self::release`].
    pub fn take(&self) -> Option<Name> {
        let now = Instant::now();
        let mut entries = self.entries();
        let due = entries
            .iter_mut()
            .filter(|(_, entry)| entry.due.is_some_and(|due| due <= now));
        let (name, entry) = due.min_by_key(|(_, entry)| entry.due)?;
        entry.due = None;
        Some(name.clone())
    }

    pub fn release(&self, name: &Name, turn: Turn) {
        let now = Instant::now();
        let mut entries = self.entries();
        let Some(entry) = entries.get_mut(name) else {
            return;
        };
        let pause = match turn {
            Turn::Blocked(Wait::ClockBehind { millis }) => millis.clamp(1, 250).unsigned_abs(),
            Turn::Blocked(_) => 250,
            Turn::Empty | Turn::Failed => 2,
            Turn::Long | Turn::Short => 0,
        };
        entry.due = Some(now + Duration::from_millis(pause));
        match turn {
            Turn::Blocked(wait) => entry.note(name, Some(wait)),
            Turn::Long | Turn::Short => entry.note(name, None),
            // Another daemon may hold the jobs for the moment, so this proves nothing yet.
            Turn::Empty | Turn::Failed => {}
        }
        if matches!(turn, Turn::Blocked(_) | Turn::Long) {
            entry.last_slow = now;
        } else if entry.last_slow.elapsed() > PROBATION {
            entries.remove(name);
        }
    }
}

impl Entry {
    /// Logs a change of reason, not every retry.
    fn note(&mut self, name: &Name, wait: Option<Wait>) {
        let reason = |wait: &Option<Wait>| wait.as_ref().map(std::mem::discriminant);
        if reason(&wait) != reason(&self.wait) {
            match wait {
                Some(wait @ Wait::Halted { .. }) => tracing::error!("generator {name}: {wait}"),
                Some(wait) => tracing::warn!("generator {name} must wait: {wait}"),
                None => tracing::info!("generator {name} is issuing IDs again"),
            }
        }
        self.wait = wait;
    }
}
