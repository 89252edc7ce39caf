//! Completes a plan that version 1 stored, which knows nothing of the application's time zone.

use super::Plan;
use crate::{
    db::Conn,
    error::{Error, Result},
    jobs::{backfill, rekey, work::Work},
    queue::{
        Stage,
        checkpoint::{self, Checkpoint},
    },
};

/// A job that is being undone, or is past its point of no return, needs nothing more.
pub async fn load(work: &Work<'_>, conn: &mut Conn) -> Result<Option<Checkpoint<Plan>>> {
    let is_outdated = |checkpoint: &Checkpoint<Plan>| match &checkpoint.plan {
        _ if checkpoint.stage != Stage::Working => false,
        Plan::Backfill(plan) => plan.computing.is_none(),
        Plan::Rekey(plan) => plan.conventions.is_none(),
    };
    let mut checkpoint = match checkpoint::load(conn, work.id).await? {
        Some(checkpoint) if is_outdated(&checkpoint) => checkpoint,
        current => return Ok(current),
    };
    // A wrong setting is no reason to undo hours of work.
    let conventions = work.conventions(conn).await.map_err(|error| match error {
        Error::Failed(failure) => Error::Later(failure.message),
        error => error,
    })?;
    match &mut checkpoint.plan {
        Plan::Backfill(plan) => backfill::upgrade(conn, plan, &conventions).await?,
        Plan::Rekey(plan) => {
            rekey::upgrade(work, conn, plan, &checkpoint.phase, conventions).await?
        }
    }
    checkpoint::replace_plan(conn, work.id, &checkpoint.plan).await?;
    checkpoint::load(conn, work.id).await
}
