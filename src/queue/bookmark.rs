//! How far one process has claimed a backlog, so that its workers need not pass over those jobs again.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use super::JobId;
use crate::db::Text;

/// Jobs can appear behind it, by a late commit or another process's rollback. They are overlooked for this long at most.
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

#[derive(Default)]
pub struct Bookmark {
    /// The last job claimed, and when the first claim of this run began.
    mark: RefCell<Option<(Place, Instant)>>,
    /// Counts the runs, each of which starts at the head of the queue.
    run: Cell<u64>,
}

/// The bookmark as it was when a claim began.
pub struct Reading {
    /// True of the jobs that are beyond it, or more urgent. `None` if all must be looked at.
    pub unread_sql: Option<String>,
    run: u64,
    at: Instant,
}

impl Bookmark {
    pub fn read(&self, now: Instant) -> Reading {
        let since = self.mark.borrow().as_ref().map(|(_, since)| *since);
        if since.is_some_and(|since| now - since > LIFE) {
            self.clear();
        }
        let unread_sql = self.mark.borrow().as_ref().map(|(place, _)| {
            let (priority, onwards) = (place.priority, place.onwards_sql());
            format!("(priority < {priority} OR {onwards})")
        });
        Reading {
            unread_sql,
            run: self.run.get(),
            at: now,
        }
    }

    /// Notes the `last` job of a full batch, or that a claim has met the end of the backlog. A claim that
    /// began in an earlier run has not seen what lies behind it, and so moves nothing forward.
    pub fn advance(&self, reading: &Reading, last: Option<Place>) {
        let Some(last) = last else {
            return self.clear();
        };
        if reading.run == self.run.get() {
            let mut mark = self.mark.borrow_mut();
            *mark = Some((last, mark.as_ref().map_or(reading.at, |(_, since)| *since)));
        }
    }

    /// The next claim starts at the head of the queue.
    pub fn clear(&self) {
        self.mark.take();
        self.run.set(self.run.get().wrapping_add(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(id: &str) -> Option<Place> {
        Some(Place {
            priority: 5,
            run_at: "2030-01-01".into(),
            id: id.parse().unwrap(),
        })
    }

    #[test]
    fn a_claim_from_before_the_expiry_does_not_skip_the_jobs_found_since() {
        let (bookmark, start) = (Bookmark::default(), Instant::now());
        bookmark.advance(&bookmark.read(start), place("9000"));
        let stale = bookmark.read(start + LIFE);
        assert!(stale.unread_sql.as_ref().unwrap().contains("id >= 9000"));

        let later = start + LIFE * 2;
        let fresh = bookmark.read(later);
        assert_eq!(fresh.unread_sql, None);
        bookmark.advance(&fresh, place("100"));
        bookmark.advance(&stale, place("9100"));
        assert!(
            bookmark
                .read(later)
                .unread_sql
                .unwrap()
                .contains("id >= 100)")
        );
    }
}
