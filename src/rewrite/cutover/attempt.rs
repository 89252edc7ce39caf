//! The cut-over up to its point of no return: close the gate, drain, verify, lock, decide.
//!
//! Where no ID changes it can be *seamless*: the lock comes first, the drain runs under it, and so statements
//! only wait. The gate's triggers then go on under that lock, for the case that it is lost during the swap.

use std::time::{Duration, Instant};

use super::{
    counters, estimate::time_to_decide, gate, last_check::LastCheck, readiness::Readiness, swap,
};
use crate::{
    db::{Conn, Evaluation, TableName},
    error::{Class, Code, Error, Result, number},
    queue::{Phase, Stage, checkpoint},
    rewrite::{
        blockers,
        lasting::Spans,
        locks::Changes,
        lull,
        map::clash::LateKeys,
        own_triggers,
        plan::Plan,
        sql,
        sync::{Replay, suspects},
    },
    work::{Patience, Work},
};

/// A transaction that takes its snapshot during the drain and then waits for the lock spoils a seamless
/// attempt. An application may always have one, so after this many attempts the gate is used.
const SEAMLESS_ATTEMPTS: u32 = 8;
/// How long such an attempt waits for other snapshots, with the tables locked.
const SNAPSHOT_WAIT: Duration = Duration::from_millis(500);

/// The worker that reads and writes idmill's own tables while the first has the user's locked.
const CLERK: u32 = 1;

pub enum Attempt {
    /// The gate is closed, the tables are locked, and the only way is forward.
    Committed,
    /// The gate was never closed, because of this.
    NotMade(String),
    /// The gate is open again.
    Postponed(String),
}

/// What one attempt leaves for the next, so that less is done behind the gate.
pub struct Attempts<'a> {
    work: &'a Work<'a>,
    plan: &'a Plan,
    readiness: Readiness,
    late_keys: LateKeys<'a>,
    spans: &'a Spans,
    postponed: u32,
}

/// What one attempt has made ready with the gate open.
struct Prepared<'a> {
    check: LastCheck<'a>,
    tables: Vec<TableName>,
    clerk: Conn,
    /// The gate's triggers, if the attempt is seamless.
    gate: Option<Changes>,
}

impl<'a> Attempts<'a> {
    pub fn new(work: &'a Work<'a>, plan: &'a Plan, spans: &'a Spans) -> Self {
        Self {
            work,
            plan,
            readiness: Readiness::default(),
            late_keys: LateKeys::new(plan),
            spans,
            postponed: 0,
        }
    }

    pub async fn make(&mut self, conn: &mut Conn, replay: &mut Replay<'_>) -> Result<Attempt> {
        let (work, plan) = (self.work, self.plan);
        let is_seamless = plan.is_seamless(conn.dialect()) && self.postponed < SEAMLESS_ATTEMPTS;
        if let Some(reason) = self
            .readiness
            .prepare(work, conn, plan, is_seamless)
            .await?
        {
            return Ok(Attempt::NotMade(reason));
        }
        let mut prepared = self.prepare(conn, replay, is_seamless).await?;
        let outcome = match is_seamless {
            true => self.lock_and_drain(conn, replay, &mut prepared).await,
            false => (self.drain_and_lock(conn, replay, &prepared).await).map(|()| true),
        };
        let outcome = match outcome {
            Ok(true) => {
                (self.decide(conn, replay, &mut prepared).await).map(|()| Attempt::Committed)
            }
            outcome => outcome.map(|_| Attempt::NotMade(lull::WANTED.into())),
        };
        let attempt = match outcome {
            Err(error) => {
                self.postponed += 1;
                self.retreat(conn, &mut prepared.clerk, error).await
            }
            attempt => attempt,
        };
        work.discharge(prepared.clerk, CLERK).await;
        attempt
    }

    /// What is checked and replayed now need not be behind the gate.
    async fn prepare(
        &mut self,
        conn: &mut Conn,
        replay: &mut Replay<'_>,
        is_seamless: bool,
    ) -> Result<Prepared<'a>> {
        let (work, plan) = (self.work, self.plan);
        let (mut tables, mut gate) = (swap::tables_to_lock(conn, plan).await?, None);
        if let Some(carrier) = plan.carrier().filter(|_| is_seamless) {
            work.ddl(conn, &sql::carrier::create(&carrier)).await?;
            let create = sql::carrier::create_trigger(plan, &carrier);
            work.ddl_under(conn, Some(&Evaluation::for_own_triggers()), &create)
                .await?;
            tables.push(carrier);
            gate = Some(own_triggers::additions(conn, plan, &sql::triggers::for_gate(plan)).await?);
        }
        // Replay moves most counters by itself.
        replay.pass(conn).await?;
        counters::align(work, conn, plan).await?;
        counters::raise(work, conn, plan).await?;
        let check = LastCheck::begin(conn, plan).await?;
        self.late_keys.check(conn).await?;
        self.readiness.snapshots.cool_down(work, conn).await?;
        replay.pass(conn).await?;
        work.go_on()?;
        let mut clerk = work.enlist(CLERK).await?;
        // It holds nothing that anyone waits for, and may be idle for the whole budget.
        clerk.exec("SET wait_timeout = 86400").await?;
        Ok(Prepared {
            check,
            tables,
            clerk,
            gate,
        })
    }

    fn start_the_clock(&self) {
        let time = time_to_decide(self.work.gate_budget(), self.plan.tables().len());
        (self.work.patience).set(Patience::Until(Instant::now() + time));
    }

    async fn drain_and_lock(
        &mut self,
        conn: &mut Conn,
        replay: &mut Replay<'_>,
        prepared: &Prepared<'_>,
    ) -> Result<()> {
        let (work, plan) = (self.work, self.plan);
        self.start_the_clock();
        gate::close(work, conn, plan).await?;
        drain(conn, replay).await?;
        counters::raise(work, conn, plan).await?;
        self.readiness.snapshots.wait_out(work, conn, None).await?;
        self.late_keys.check(conn).await?;
        self.spans.read(conn, plan).await?;

        let blockers = &mut self.readiness.blockers;
        let wait = blockers.patience(swap::lock_wait(work, conn));
        (conn.lock_tables(&prepared.tables, wait).await).inspect_err(|_| blockers.note_failure())
    }

    /// Returns false if there was no lull for the lock.
    async fn lock_and_drain(
        &mut self,
        conn: &mut Conn,
        replay: &mut Replay<'_>,
        prepared: &mut Prepared<'_>,
    ) -> Result<bool> {
        let (work, plan, blockers) = (self.work, self.plan, &mut self.readiness.blockers);
        let wanted = (
            prepared.tables.as_slice(),
            blockers.patience(swap::lock_wait(work, conn)),
        );
        let is_locked = blockers
            .lull
            .lock(&work.context.database, conn, plan, wanted)
            .await;
        if !is_locked.inspect_err(|_| blockers.note_failure())? {
            return Ok(false);
        }
        self.start_the_clock();
        gate::note_closing(&mut prepared.clerk, plan).await?;
        drain(conn, replay).await?;
        let snapshots = &mut self.readiness.snapshots;
        let waiting = snapshots.wait_out(work, &mut prepared.clerk, Some(SNAPSHOT_WAIT));
        waiting.await.map(|()| true)
    }

    /// Call with the tables locked and the shadows up to date.
    async fn decide(
        &mut self,
        conn: &mut Conn,
        replay: &Replay<'_>,
        prepared: &mut Prepared<'_>,
    ) -> Result<()> {
        let (plan, clerk) = (self.plan, &mut prepared.clerk);
        // Only a transaction that was prepared before the gate closed can have committed since.
        if replay.feed.has_news(conn, clerk).await? {
            return Err(Error::Later("a write came after the last replay".into()));
        }
        prepared.check.finish(conn, clerk).await?;
        let reader = if prepared.gate.is_some() {
            &mut *conn
        } else {
            &mut *clerk
        };
        if !reader.one::<bool>(&sql::log::has_work(plan)).await? {
            return self
                .pass_point_of_no_return(conn, clerk, prepared.gate.take())
                .await;
        }
        // Nothing can explain what is left, and naming it takes the tables.
        conn.unlock_tables().await;
        suspects::require_none(conn, plan).await?;
        match conn.one(&sql::log::has_work(plan)).await? {
            true => Err(Code::VerificationFailed
                .because("a row that others refer to is missing from its copy; nothing was swapped")
                .into()),
            false => Err(Error::Later("some rows had to be looked at again".into())),
        }
    }

    /// The flag comes first: the locks go if their connection does.
    async fn pass_point_of_no_return(
        &self,
        conn: &mut Conn,
        clerk: &mut Conn,
        gate: Option<Changes>,
    ) -> Result<()> {
        let (work, plan) = (self.work, self.plan);
        if let Some(backup) = blockers::backup(clerk).await? {
            return Err(Error::Later(format!("it would have waited for {backup}")));
        }
        work.go_on()?;
        work.patience.set(Patience::Endless);
        gate.unwrap_or_default().make_locked(work, conn).await?;
        conn.exec(&sql::gate::set_flag(plan, true)).await?;
        match checkpoint::pass_point_of_no_return(clerk, plan.job, Phase::Swap).await? {
            true => Ok(()),
            false => Err(Error::Later("a command came first".into())),
        }
    }

    async fn retreat(&self, conn: &mut Conn, clerk: &mut Conn, error: Error) -> Result<Attempt> {
        let (work, plan) = (self.work, self.plan);
        work.patience.set(Patience::Endless);
        // A statement killed at its very end may have taken effect, so the record decides. If the clerk
        // is lost its commit may be still to come, and only the next owner can tell.
        let read_stage = async |clerk: &mut Conn| {
            clerk.exec("ROLLBACK").await?;
            checkpoint::stage(clerk, plan.job).await
        };
        let stage = work.persist(clerk, "the checkpoint", read_stage).await;
        if matches!(stage, Ok(Some(Stage::Irreversible))) {
            return Ok(Attempt::Committed);
        }
        conn.unlock_tables().await;
        stage?;
        conn.rollback().await;
        gate::reopen(work, conn, plan).await?;
        work.go_on()?;
        Ok(Attempt::Postponed(match (&error, error.class()) {
            (Error::Interrupted, _) | (_, Some(Class::Conflict)) => {
                "it did not fit into tables.gate_budget".into()
            }
            (_, Some(Class::LockTimeout)) => "a transaction on its tables stayed open".into(),
            // Some of what a reader of the binary log may meet takes tables that are not under the lock.
            _ if error.is_transient() || error.number() == Some(number::NOT_LOCKED) => {
                error.to_string()
            }
            _ => return Err(error),
        }))
    }
}

async fn drain(conn: &mut Conn, replay: &mut Replay<'_>) -> Result<()> {
    while replay.pass(conn).await? {}
    match replay.has_seen_tampering() {
        true => Err(Error::Later("the copy must be verified again".into())),
        false => Ok(()),
    }
}
