//! Completes a plan that version 1 stored, which knows nothing of the application's time zone.

use crate::{
    db::Conn,
    error::{Error, Result},
    jobs::{
        backfill,
        stored::{self, Plan},
    },
    queue::{
        Stage,
        checkpoint::{self, Checkpoint},
    },
    rewrite,
    work::Work,
};

/// A job that is being undone, or is past its point of no return, needs nothing more.
pub async fn load(work: &Work<'_>, conn: &mut Conn) -> Result<Option<(Checkpoint, Plan)>> {
    let is_incomplete = |plan: &Plan| match plan {
        Plan::Backfill(plan) => plan.computing.is_none(),
        Plan::Rewrite(plan) => plan.conventions.is_none(),
    };
    let (phase, mut plan) = match stored::load(conn, work.id).await? {
        Some((checkpoint, plan)) if checkpoint.stage == Stage::Working && is_incomplete(&plan) => {
            (checkpoint.phase, plan)
        }
        complete => return Ok(complete),
    };
    // A wrong setting is no reason to undo hours of work.
    let conventions = work.conventions(conn).await.map_err(|error| match error {
        Error::Failed(failure) => Error::Later(failure.message),
        error => error,
    })?;
    match &mut plan {
        Plan::Backfill(plan) => backfill::upgrade(conn, plan, &conventions).await?,
        Plan::Rewrite(plan) => rewrite::upgrade(work, conn, plan, phase, conventions).await?,
    }
    checkpoint::replace_plan(conn, work.id, &plan.versioned()).await?;
    stored::load(conn, work.id).await
}
