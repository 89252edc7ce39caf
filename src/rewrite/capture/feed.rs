//! Brings changes into the work table. One serves all the workers of a tenure.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use tokio::sync::Mutex;

use super::{binlog::Reader, triggers};
use crate::{
    db::{Conn, binlog::missed},
    error::{Error, Result, number},
    rewrite::{
        plan::{Capture, Plan, Sources},
        sql,
    },
    work::Work,
};

/// How far a phase that replays nothing lets the binary log run ahead.
const LAG: Duration = Duration::from_secs(1);

/// Call its methods outside a transaction.
pub struct Feed<'a> {
    work: &'a Work<'a>,
    plan: &'a Plan,
    reader: Mutex<Option<Reader<'a>>>,
    last_read: Cell<Instant>,
}

impl<'a> Feed<'a> {
    pub fn new(work: &'a Work<'a>, plan: &'a Plan) -> Self {
        Self {
            work,
            plan,
            reader: Mutex::new(None),
            last_read: Cell::new(Instant::now()),
        }
    }

    /// Brings every change committed before the call into the work table. Returns whether there was any.
    pub async fn collect(&self, conn: &mut Conn) -> Result<bool> {
        let has_news = self.catch_up(conn).await?;
        // The shadows have their triggers in either mode.
        Ok(triggers::collect(self.work, conn, self.plan).await? || has_news)
    }

    /// Has every change committed before the call in the log or the work table. Returns whether the
    /// binary log gave any. It writes only to the work table and the cursors.
    pub async fn catch_up(&self, conn: &mut Conn) -> Result<bool> {
        let Capture::Binlog(sources) = &self.plan.capture else {
            return Ok(false);
        };
        let mut reader = loop {
            match self.reader.try_lock() {
                Ok(reader) => break reader,
                Err(_) => self.work.rest(conn, Duration::from_millis(10)).await?,
            }
        };
        let outcome = Box::pin(self.read(conn, sources, &mut reader)).await;
        self.last_read.set(Instant::now());
        outcome
    }

    /// Catches up every so often, since the server keeps its binary log only for a time.
    pub async fn keep_up(&self, conn: &mut Conn) -> Result<()> {
        if self.last_read.get().elapsed() >= LAG && self.reader.try_lock().is_ok() {
            self.catch_up(conn).await?;
        }
        Ok(())
    }

    /// Whether a change has come since the last [`Self::collect`], or a prepared transaction has some
    /// to come. `holder` has the user's tables locked, and with them whatever their triggers write.
    pub async fn has_news(&self, holder: &mut Conn, other: &mut Conn) -> Result<bool> {
        if self.plan.capture == Capture::Triggers {
            let last: Option<u64> = holder.one(&sql::log::last_in_log(self.plan)).await?;
            return Ok(last.is_some());
        }
        let has_work_table = self
            .plan
            .carrier()
            .is_some_and(|own| holder.has_locked(&own));
        Ok(self
            .catch_up(if has_work_table { holder } else { other })
            .await?
            || (self.reader.lock().await.as_ref()).is_some_and(Reader::holds_entries))
    }

    async fn read(
        &self,
        conn: &mut Conn,
        sources: &'a Sources,
        slot: &mut Option<Reader<'a>>,
    ) -> Result<bool> {
        let mut had_news = false;
        if let Some(mut reader) = slot.take() {
            match reader.catch_up(conn).await {
                Ok(has_news) => {
                    *slot = Some(reader);
                    return Ok(has_news);
                }
                // A server drops a stream that has gone unread, as during an index build.
                Err(Error::Db(error)) if conn.is_open() => {
                    tracing::debug!(job = %self.plan.job, "opening the binary log again: {error}");
                    had_news = reader.has_news();
                }
                Err(error) => return Err(error),
            }
        }
        let opened = Reader::open(self.work, conn, self.plan, sources).await;
        let mut reader = opened.map_err(explain)?;
        let has_news = reader.catch_up(conn).await.map_err(explain)?;
        *slot = Some(reader);
        Ok(has_news || had_news)
    }
}

fn explain(error: Error) -> Error {
    if error.number() != Some(number::CANNOT_SEND_LOG) {
        return error;
    }
    missed(
        &format!("the binary log was purged or damaged before the job had read it: {error}"),
        "Keep the log for longer than a job is ever paused or without a daemon",
    )
}
