//! What a table job's code has to work with while this process owns the job.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, VecDeque},
    time::{Duration, Instant},
};

use futures_util::future::{join, join_all};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Backoff, Context};
use crate::{
    db::Conn,
    error::{Class, Code, Error, Result},
    generator::{Generator, registry},
    ids::Segment,
    queue::{JobId, ownership::Lease},
    table::{Sizer, Throttle},
};

/// One reservation takes no more of a Snowflake's clock than this, so allocation hardly waits.
const RESERVATION_MILLIS: i64 = 25;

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
    /// The worker slots in use.
    pub slots: RefCell<BTreeSet<u32>>,
    /// Rows done and rows in all, in the present phase.
    pub progress: Cell<Option<(u64, u64)>>,
    pub waiting_for: RefCell<Option<String>>,
    throttle: Mutex<Throttle>,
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
            slots: RefCell::default(),
            progress: Cell::new(None),
            waiting_for: RefCell::default(),
            throttle: Mutex::new(Throttle::new(&context.settings())?),
        })
    }

    /// Opens a connection that may do the job's work.
    pub async fn enlist(&self, slot: u32) -> Result<Conn> {
        let mut conn = self.context.database.connect().await?;
        self.lease.enlist(&mut conn, slot).await?;
        // The triggers on shadow tables tell idmill's writes from others by this variable.
        conn.exec(&format!("SET @idmill_job = {}", self.id)).await?;
        // The supervisor notices a dead worker, so its statements may take long.
        conn.set_timeout(self.context.settings().tables.statement_timeout.0);
        self.slots.borrow_mut().insert(slot);
        Ok(conn)
    }

    pub async fn discharge(&self, conn: Conn, slot: u32) {
        self.slots.borrow_mut().remove(&slot);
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

    /// Runs one statement of DDL, which may have to wait for the application's transactions.
    pub async fn ddl(&self, conn: &mut Conn, sql: &str) -> Result<()> {
        self.persist(conn, sql, async |conn| conn.exec(sql).await.map(drop))
            .await
    }

    /// Repeats `step` while it loses to other sessions' locks. Each wait for a metadata lock also
    /// stalls the application, so it is short and a pause follows.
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

    pub fn sizer(&self) -> Sizer {
        Sizer::new(self.context.settings().tables.chunk_time.0)
    }

    /// Runs `step` on a chunk of the size that it is given, once the throttles allow. A chunk that
    /// loses to a lock, or that answers `None`, is tried again at half the size.
    pub async fn chunk<T>(
        &self,
        conn: &mut Conn,
        sizer: &mut Sizer,
        mut step: impl AsyncFnMut(&mut Conn, u64) -> Result<Option<T>>,
    ) -> Result<T> {
        loop {
            let rows = self.admit(conn, sizer.rows()).await?;
            let started = Instant::now();
            match step(conn, rows).await {
                Ok(Some(outcome)) => {
                    sizer.observe(
                        rows,
                        started.elapsed(),
                        self.context.settings().tables.chunk_time.0,
                    );
                    self.wait_for(None);
                    return Ok(outcome);
                }
                Ok(None) => {}
                Err(error) if error.class() == Some(Class::Conflict) => {}
                Err(error) if error.class() == Some(Class::LockTimeout) => {
                    self.wait_for(Some("rows that another session has locked".into()));
                }
                Err(error) => return Err(error),
            }
            sizer.halve();
        }
    }

    /// Waits until the throttles allow `rows` more. Behind the gate nothing is held back.
    pub async fn throttle(&self, conn: &mut Conn, mut rows: u64) -> Result<()> {
        while rows > 0 && self.patience.get() == Patience::UntilStopped {
            rows -= self.admit(conn, rows).await?;
            self.wait_for(None);
        }
        Ok(())
    }

    async fn admit(&self, conn: &mut Conn, rows: u64) -> Result<u64> {
        loop {
            self.go_on()?;
            let limits = &self.context.settings().tables;
            let mut throttle = self.throttle.lock().await;
            let Some(reason) = throttle.objection(conn, limits).await? else {
                let (rows, delay) = throttle.admit(rows, limits);
                drop(throttle);
                return self.rest(conn, delay).await.map(|()| rows);
            };
            drop(throttle);
            self.wait_for(Some(reason));
            self.rest(conn, Duration::from_millis(250)).await?;
        }
    }

    /// Reads the definition afresh, so that a generator that has been stopped is not used.
    pub async fn generator(&self, conn: &mut Conn, name: &str) -> Result<Generator> {
        let name = name
            .parse()
            .map_err(|why: String| Code::UnknownGenerator.because(why))?;
        registry::find(conn, &name).await
    }

    /// The most IDs that one chunk should take.
    pub fn reservation_limit(generator: &Generator) -> u64 {
        generator.capacity(RESERVATION_MILLIS).into()
    }

    /// Commits a reservation of its own, so that allocation never waits for a chunk.
    pub async fn reserve(
        &self,
        conn: &mut Conn,
        generator: &Generator,
        count: u64,
    ) -> Result<Segment> {
        let counts = [u32::try_from(count).unwrap_or(u32::MAX)];
        let reservation = generator
            .reserve_and_commit(conn, &self.context.witness, &counts)
            .await?;
        let segment = reservation.segments.into_iter().next();
        Ok(segment.ok_or_else(|| Error::Later("the generator gave no IDs".into()))??)
    }

    /// Shares `items` out among `conn` and further workers. After an error no new item starts.
    pub async fn share_out<T>(
        &self,
        conn: &mut Conn,
        items: Vec<T>,
        task: impl AsyncFn(&mut Conn, T) -> Result<()>,
    ) -> Result<()> {
        let slots = 1..self
            .context
            .settings()
            .tables
            .workers
            .0
            .min(items.len().try_into().unwrap_or(1));
        let items = RefCell::new(VecDeque::from(items));
        let serve = async |conn: &mut Conn| -> Result<()> {
            loop {
                let Some(item) = items.borrow_mut().pop_front() else {
                    return Ok(());
                };
                task(conn, item)
                    .await
                    .inspect_err(|_| items.borrow_mut().clear())?;
            }
        };
        let others_done = CancellationToken::new();
        let others = async {
            let _guard = others_done.clone().drop_guard();
            join_all(slots.map(async |slot| {
                let mut conn = self.enlist(slot).await?;
                let outcome = serve(&mut conn).await;
                self.discharge(conn, slot).await;
                outcome
            }))
            .await
        };
        let own = async {
            let outcome = serve(conn).await;
            let tick = || tokio::time::sleep(Duration::from_millis(500));
            while others_done.run_until_cancelled(tick()).await.is_some() {
                let _ = keep_alive(conn).await;
            }
            outcome
        };
        let (own, others) = join(own, others).await;
        others.into_iter().chain([own]).collect()
    }
}

async fn keep_alive(conn: &mut Conn) -> Result<()> {
    if conn.idle_for() > Duration::from_secs(1) {
        conn.exec("DO 0").await?;
    }
    Ok(())
}
