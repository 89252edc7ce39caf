//! Notices a generator whose state has gone backwards, as after a restore or a lossy failover.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use super::Name;

/// The highest ID of each generator that this process has seen committed.
#[derive(Debug, Default)]
pub struct Witness(Mutex<BTreeMap<Name, i64>>);

impl Witness {
    pub(super) fn highest(&self, name: &Name) -> Option<i64> {
        let seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        seen.get(name).copied()
    }

    /// Call this only after the commit: a reservation that rolls back lowers the state lawfully.
    pub fn record(&self, name: &Name, id: i64) {
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let highest = seen.entry(name.clone()).or_insert(id);
        *highest = id.max(*highest);
    }
}
