//! Completes a plan that version 1 stored, which knows nothing of the application's time zone.

use super::Plan;
use crate::{
    db::Conn,
    error::{Error, Result},
    jobs::{backfill, rekey},
    queue::{
        Stage,
        checkpoint::{self, Checkpoint},
    },
    work::Work,
};

/// A job that is being undone, or is past its point of no return, needs nothing more.
pub async fn load(work: &Work<'_>, conn: &mut Conn) -> Result<Option<(Checkpoint, Plan)>> {
    let Some((checkpoint, mut plan)) = read(conn, work).await? else {
        return Ok(None);
    };
    let is_outdated = match &plan {
        Plan::Backfill(plan) => plan.computing.is_none(),
        Plan::Rekey(plan) => plan.conventions.is_none(),
    };
    if checkpoint.stage != Stage::Working || !is_outdated {
        return Ok(Some((checkpoint, plan)));
    }
    // A wrong setting is no reason to undo hours of work.
    let conventions = work.conventions(conn).await.map_err(|error| match error {
        Error::Failed(failure) => Error::Later(failure.message),
        error => error,
    })?;
    match &mut plan {
        Plan::Backfill(plan) => backfill::upgrade(conn, plan, &conventions).await?,
        Plan::Rekey(plan) => {
            rekey::upgrade(work, conn, plan, checkpoint.phase, conventions).await?
        }
    }
    checkpoint::replace_plan(conn, work.id, &plan).await?;
    read(conn, work).await
}

pub async fn read(conn: &mut Conn, work: &Work<'_>) -> Result<Option<(Checkpoint, Plan)>> {
    let Some(checkpoint) = checkpoint::load(conn, work.id).await? else {
        return Ok(None);
    };
    let plan = checkpoint::decode(&checkpoint.plan)?;
    Ok(Some((checkpoint, plan)))
}
