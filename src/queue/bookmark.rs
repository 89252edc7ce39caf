//! How far one process has claimed a backlog, so that its workers need not pass over those jobs again.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use super::JobId;
use crate::db::Text;

/// Jobs can appear behind it, by a rollback or a late commit. They are overlooked for this long at most.
const LIFE: Duration = Duration::from_millis(250);

/// A job's place in the order of service.
#[derive(Debug, Clone)]
pub struct Place {
    pub priority: u8,
    pub run_at: String,
    pub id: JobId,
}

impl Place {
    /// True of the jobs from this one on.
    pub fn onwards_sql(&self) -> String {
        let (Self { priority, id, .. }, run_at) = (self, Text(&self.run_at));
        format!(
            "(priority > {priority}
              OR (priority = {priority} AND run_at > {run_at})
              OR (priority = {priority} AND run_at = {run_at} AND id >= {id}))"
        )
    }
}

/// The last job claimed, and when the first claim of this run was made.
#[derive(Default)]
pub struct Bookmark(RefCell<Option<(Place, Instant)>>);

impl Bookmark {
    /// True of the jobs that are beyond it, or more urgent. `None` if all must be looked at.
    pub fn unread_sql(&self) -> Option<String> {
        let mut mark = self.0.borrow_mut();
        mark.take_if(|(_, since)| since.elapsed() > LIFE);
        let (place, _) = mark.as_ref()?;
        let (priority, onwards) = (place.priority, place.onwards_sql());
        Some(format!("(priority < {priority} OR {onwards})"))
    }

    /// `looked` is when the claim began.
    pub fn advance(&self, place: Place, looked: Instant) {
        let mut mark = self.0.borrow_mut();
        *mark = Some((place, mark.as_ref().map_or(looked, |(_, since)| *since)));
    }

    pub fn clear(&self) {
        self.0.take();
    }
}
