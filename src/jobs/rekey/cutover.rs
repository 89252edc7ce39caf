//! The cut-over up to its point of no return: close the gate, drain, verify, decide.

use std::time::Instant;

use super::{Phase, Rekey, gate, plan::Stream, replay::Replay, snapshots::Lookout};
use crate::{
    db::Conn,
    error::{Class, Code, Error, Result},
    queue::{Stage, checkpoint},
    work::Patience,
};

pub enum Attempt {
    /// The gate is closed, and the only way is forward.
    Committed,
    /// The gate was never closed, because of this.
    NotMade(String),
    /// The gate is open again.
    Postponed(String),
}

impl Rekey<'_> {
    pub(super) async fn attempt_cutover(
        &self,
        conn: &mut Conn,
        replay: &mut Replay<'_>,
        lookout: &mut Lookout,
    ) -> Result<Attempt> {
        let (work, plan) = (self.work, self.plan);
        if let Some(reason) = lookout.blocker(work, conn).await? {
            return Ok(Attempt::NotMade(reason));
        }
        self.install(conn, &plan.gate_hooks()).await?;
        // What is checked and replayed now need not be behind the gate.
        self.check_late_keys(conn).await?;
        replay.pass(conn).await?;
        work.go_on()?;
        work.patience.set(Patience::Until(
            Instant::now() + work.context.settings().tables.gate_budget.0,
        ));
        let error = match self.reach_point_of_no_return(conn, replay, lookout).await {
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
        &self,
        conn: &mut Conn,
        replay: &mut Replay<'_>,
        lookout: &mut Lookout,
    ) -> Result<()> {
        let (work, plan) = (self.work, self.plan);
        gate::close(conn, plan).await?;
        while replay.pass(conn).await? {}
        if replay.has(Stream::Tamper) {
            return Err(Error::Later(
                "another session wrote to a shadow table".into(),
            ));
        }
        lookout.wait_out(work, conn).await?;
        self.check_schema(conn).await?;
        // Nothing can change now, so nothing is left to explain a difference.
        if self.suspects(conn).await?.is_some() {
            self.convict(conn, u64::MAX).await?;
        }
        if conn
            .one(&format!(
                "SELECT EXISTS (SELECT 1 FROM {})",
                plan.names.work
            ))
            .await?
        {
            let message =
                "a row that others refer to is missing from its copy; nothing was swapped";
            return Err(Code::VerificationFailed.because(message).into());
        }
        self.check_late_keys(conn).await?;
        work.go_on()?;
        work.patience.set(Patience::Endless);
        match checkpoint::pass_point_of_no_return(
            conn,
            plan.job,
            Phase::Swap,
            &gate::shut_sql(plan),
        )
        .await?
        {
            true => Ok(()),
            false => Err(Error::Later("a command came first".into())),
        }
    }
}
