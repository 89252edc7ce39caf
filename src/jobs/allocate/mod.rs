//! Allocation: one transaction for each batch, so a crash leaves its jobs pending and whole.

mod batch;

use std::time::{Duration, Instant};

pub use batch::Filled;

use crate::{
    db::LazyConn,
    error::{Class, Result},
    queue::{
        JobId,
        allocation::{self, Scope},
    },
    work::Context,
};

/// How long a job is left out when even its failure cannot be recorded.
const SHUN: Duration = Duration::from_secs(60);

pub struct Allocator<'a> {
    context: &'a Context,
    /// Holds the claim.
    jobs: LazyConn,
    /// For reservations that commit on their own.
    reservations: LazyConn,
    /// After an unexpected error, this many jobs go one at a time to find the one at fault.
    singly: usize,
    shunned: Vec<(JobId, Instant)>,
}

impl<'a> Allocator<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            jobs: context.database.lazy_conn(),
            reservations: context.database.lazy_conn(),
            singly: 0,
            shunned: Vec::new(),
        }
    }

    /// Claims and fills one batch.
    pub async fn fill(&mut self, scope: &Scope) -> Result<Filled> {
        let queue = &self.context.settings().queue;
        let limit = if self.singly > 0 {
            1
        } else {
            queue.batch_size.0
        };
        self.shunned.retain(|(_, since)| since.elapsed() < SHUN);
        let shunned: Vec<JobId> = self.shunned.iter().map(|(id, _)| *id).collect();
        self.reservations.close_if_idle().await;

        let conn = self.jobs.conn().await?;
        let bookmark = &self.context.bookmark;
        let claimed = allocation::claim(conn, scope, &shunned, limit, bookmark).await?;
        if claimed.is_empty() {
            self.singly = 0;
            return Ok(Filled::default());
        }
        let error =
            match batch::fill(self.context, conn, &mut self.reservations, scope, &claimed).await {
                Ok(filled) => {
                    self.singly = self.singly.saturating_sub(1);
                    return Ok(filled);
                }
                Err(error) => error,
            };
        conn.rollback().await;
        // The batch is pending again, and must keep its turn.
        bookmark.clear();
        if error.class() != Some(Class::Other) {
            return Err(error);
        }
        match &claimed[..] {
            [job] => {
                tracing::warn!(job = %job.id, "attempt failed: {error}");
                let cause = error.to_string();
                match allocation::count_attempt(conn, job.id, &cause, queue.max_attempts.0).await {
                    Err(error) if !error.is_transient() => {
                        self.shunned.push((job.id, Instant::now()))
                    }
                    outcome => outcome?,
                }
            }
            jobs => self.singly = jobs.len(),
        }
        Ok(Filled {
            claimed: claimed.len(),
            ..Filled::default()
        })
    }

    pub async fn close(&mut self) {
        self.jobs.close().await;
        self.reservations.close().await;
    }
}
