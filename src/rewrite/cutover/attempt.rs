//! The cut-over up to its point of no return: close the gate, drain, verify, decide.

use std::time::Instant;

use super::{gate, old_snapshots::OldSnapshots};
use crate::{
    db::Conn,
    error::{Class, Code, Error, Result},
    queue::{Phase, Stage, checkpoint},
    rewrite::{
        map::clash::LateKeys,
        own_triggers,
        plan::Plan,
        sql,
        sync::{Replay, suspects},
        unchanged,
    },
    work::{Patience, Work},
};

pub enum Attempt {
    /// The gate is closed, and the only way is forward.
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
    snapshots: OldSnapshots,
    late_keys: LateKeys<'a>,
}

impl<'a> Attempts<'a> {
    pub fn new(work: &'a Work<'a>, plan: &'a Plan) -> Self {
        Self {
            work,
            plan,
            snapshots: OldSnapshots::default(),
            late_keys: LateKeys::new(plan),
        }
    }

    pub async fn make(&mut self, conn: &mut Conn, replay: &mut Replay<'_>) -> Result<Attempt> {
        let (work, plan) = (self.work, self.plan);
        if let Some(reason) = self.snapshots.blocker(work, conn).await? {
            return Ok(Attempt::NotMade(reason));
        }
        own_triggers::install(work, conn, plan, &sql::triggers::for_gate(plan)).await?;
        // What is checked and replayed now need not be behind the gate.
        self.late_keys.check(conn).await?;
        replay.pass(conn).await?;
        work.go_on()?;
        let budget = work.context.settings().tables.gate_budget.0;
        work.patience.set(Patience::Until(Instant::now() + budget));
        let error = match self.reach_point_of_no_return(conn, replay).await {
            Ok(()) => return Ok(Attempt::Committed),
            Err(error) => error,
        };
        work.patience.set(Patience::Endless);
        // A statement killed at its very end may have taken effect, so the record decides.
        let read_stage = async |conn: &mut Conn| {
            conn.exec("ROLLBACK").await?;
            checkpoint::stage(conn, plan.job).await
        };
        if work.persist(conn, "the checkpoint", read_stage).await? == Some(Stage::Irreversible) {
            return Ok(Attempt::Committed);
        }
        gate::reopen(work, conn, plan).await?;
        work.go_on()?;
        Ok(Attempt::Postponed(match (&error, error.class()) {
            (Error::Interrupted, _) | (_, Some(Class::Conflict)) => {
                "it did not fit into tables.gate_budget".into()
            }
            (_, Some(Class::LockTimeout)) => "a transaction on its tables stayed open".into(),
            _ if error.is_transient() => error.to_string(),
            _ => return Err(error),
        }))
    }

    async fn reach_point_of_no_return(
        &mut self,
        conn: &mut Conn,
        replay: &mut Replay<'_>,
    ) -> Result<()> {
        let (work, plan) = (self.work, self.plan);
        gate::close(conn, plan).await?;
        while replay.pass(conn).await? {}
        if replay.has_seen_tampering() {
            return Err(Error::Later(
                "another session wrote to a shadow table".into(),
            ));
        }
        self.snapshots.wait_out(work, conn).await?;
        unchanged::check(conn, plan).await?;
        suspects::require_none(conn, plan).await?;
        if conn.one(&sql::log::has_work(plan)).await? {
            let message =
                "a row that others refer to is missing from its copy; nothing was swapped";
            return Err(Code::VerificationFailed.because(message).into());
        }
        self.late_keys.check(conn).await?;
        work.go_on()?;
        work.patience.set(Patience::Endless);
        let shut = sql::gate::set_flag(plan, true);
        match checkpoint::pass_point_of_no_return(conn, plan.job, Phase::Swap, &shut).await? {
            true => Ok(()),
            false => Err(Error::Later("a command came first".into())),
        }
    }
}
