//! What a table job's code has to work with while this process owns the job.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    time::{Duration, Instant},
};

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Backoff, Context, throttle::Throttle};
use crate::{
    db::{Conn, Conventions, Evaluation},
    error::{Class, Error, Result},
    queue::{JobId, ownership::Lease},
};

pub struct Work<'a> {
    pub context: &'a Context,
    pub id: JobId,
    pub lease: Lease,
    /// Cancelled when shutdown or a command wants the work stopped at a safe point.
    pub stop: CancellationToken,
    /// Whether to keep following changes while the job is `ready`.
    pub stays_when_ready: bool,
    pub is_cutover_requested: Cell<bool>,
    pub patience: Cell<Patience>,
    /// The numbers of the workers that have a connection.
    pub workers: RefCell<BTreeSet<u32>>,
    /// Rows done and rows in all, in the present phase.
    pub progress: Cell<Option<(u64, u64)>>,
    pub waiting_for: RefCell<Option<String>>,
    pub(super) throttle: Mutex<Throttle>,
}

/// When the supervisor may kill a worker's statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    UntilStopped,
    /// Also once this time has passed.
    Until(Instant),
    Endless,
}

impl<'a> Work<'a> {
    pub fn new(
        context: &'a Context,
        id: JobId,
        lease: Lease,
        stays_when_ready: bool,
    ) -> Result<Self> {
        Ok(Self {
            context,
            id,
            lease,
            stop: context.shutdown.child_token(),
            stays_when_ready,
            is_cutover_requested: Cell::new(false),
            patience: Cell::new(Patience::UntilStopped),
            workers: RefCell::default(),
            progress: Cell::new(None),
            waiting_for: RefCell::default(),
            throttle: Mutex::new(Throttle::new(&context.settings())?),
        })
    }

    /// Opens a connection that may do the job's work.
    pub async fn enlist(&self, worker: u32) -> Result<Conn> {
        let mut conn = self.context.database.connect().await?;
        self.lease.enlist(&mut conn, worker).await?;
        // The triggers on shadow tables tell idmill's writes from others by this variable.
        conn.exec(&format!("SET @idmill_job = {}", self.id)).await?;
        // The supervisor notices a dead worker, so its statements may take long.
        conn.set_timeout(self.context.settings().tables.statement_timeout.0);
        self.workers.borrow_mut().insert(worker);
        Ok(conn)
    }

    pub async fn discharge(&self, conn: Conn, worker: u32) {
        self.workers.borrow_mut().remove(&worker);
        conn.close().await;
    }

    pub fn should_stop(&self) -> bool {
        match self.patience.get() {
            Patience::UntilStopped => self.stop.is_cancelled(),
            Patience::Until(deadline) => self.stop.is_cancelled() || Instant::now() >= deadline,
            Patience::Endless => false,
        }
    }

    /// A safe point.
    pub fn go_on(&self) -> Result<()> {
        if self.should_stop() {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// Sleeps at a safe point, keeping the connection from idling out.
    pub async fn rest(&self, conn: &mut Conn, length: Duration) -> Result<()> {
        let end = Instant::now() + length;
        while Instant::now() < end {
            self.go_on()?;
            tokio::time::sleep_until(end.min(Instant::now() + Duration::from_millis(50)).into())
                .await;
            keep_alive(conn).await?;
        }
        self.go_on()
    }

    /// Says in the log and the job's status what holds it up, or that nothing does.
    pub fn wait_for(&self, reason: Option<String>) {
        if self.waiting_for.replace(reason.clone()) != reason
            && let Some(reason) = reason
        {
            tracing::info!(job = %self.id, "waiting for {reason}");
        }
    }

    pub fn add_progress(&self, rows: u64) {
        let (done, total) = self.progress.get().unwrap_or_default();
        self.progress
            .set(Some((done + rows, total.max(done + rows))));
    }

    /// One transaction in one round trip, from a safe point.
    pub async fn commit(&self, conn: &mut Conn, statements: &[String]) -> Result<()> {
        self.go_on()?;
        let statements = statements.join(";\n");
        match conn.holds_tables() {
            true => conn.commit_locked(&statements).await,
            false => (conn
                .exec(&format!("START TRANSACTION; {statements}; COMMIT"))
                .await)
                .map(drop),
        }
    }

    /// The longest that the application may be kept waiting.
    pub fn gate_budget(&self) -> Duration {
        self.context.settings().tables.gate_budget.0
    }

    /// Runs one statement of DDL, which may have to wait for the application's transactions.
    pub async fn ddl(&self, conn: &mut Conn, sql: &str) -> Result<()> {
        self.ddl_under(conn, None, sql).await
    }

    pub async fn ddl_under(
        &self,
        conn: &mut Conn,
        evaluation: Option<&Evaluation>,
        sql: &str,
    ) -> Result<()> {
        self.persist(conn, sql, async |conn| match evaluation {
            Some(evaluation) => conn.exec_under(evaluation, sql).await,
            None => conn.exec(sql).await.map(drop),
        })
        .await
    }

    /// The application's time zone and mode as they are now.
    pub async fn conventions(&self, conn: &mut Conn) -> Result<Conventions> {
        Conventions::read(conn, &self.context.settings().tables.time_zone).await
    }

    /// Repeats `step` while it loses to other sessions' locks. Each wait for a metadata lock also
    /// stalls the application, so it is short and a pause follows. With tables locked there is one try.
    pub async fn persist<T>(
        &self,
        conn: &mut Conn,
        what: &str,
        mut step: impl AsyncFnMut(&mut Conn) -> Result<T>,
    ) -> Result<T> {
        let mut backoff = Backoff::new(20, 2000);
        loop {
            self.go_on()?;
            match step(conn).await {
                outcome if conn.holds_tables() => return outcome,
                Err(error) if error.class() == Some(Class::LockTimeout) => {
                    let what: String = what
                        .lines()
                        .next()
                        .unwrap_or_default()
                        .chars()
                        .take(200)
                        .collect();
                    self.wait_for(Some(format!("an open transaction that blocks {what}")));
                }
                Err(error) if error.class() == Some(Class::Conflict) => {}
                outcome => {
                    self.wait_for(None);
                    return outcome;
                }
            }
            self.rest(conn, backoff.grow()).await?;
        }
    }
}

pub async fn keep_alive(conn: &mut Conn) -> Result<()> {
    if conn.idle_for() > Duration::from_secs(1) {
        conn.exec("DO 0").await?;
    }
    Ok(())
}

/// Awaits work that is done on another connection.
pub async fn keeping_alive<T>(conn: &mut Conn, other: impl Future<Output = T>) -> Result<T> {
    let mut other = std::pin::pin!(other);
    loop {
        match tokio::time::timeout(Duration::from_secs(1), &mut other).await {
            Ok(outcome) => return Ok(outcome),
            Err(_) => conn.exec("DO 0").await?,
        };
    }
}
