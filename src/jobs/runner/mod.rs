//! Owns one table job for a while: starts, resumes or undoes it.
//!
//! A tenure ends at every pause, cancellation or error, and the next one picks the job up from its
//! checkpoint. So the path that recovers from a crash is the one that runs every day.

mod start;
mod supervisor;
mod upgrade;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{backfill, rekey};
use crate::work::{Context, Report, Work};
use crate::{
    db::Conn,
    error::{Error, Failure, Result},
    queue::{
        JobId, Stage, State,
        checkpoint::{self, Checkpoint, Ending},
        claims, commands,
        ownership::Lease,
    },
};

/// Stored as JSON while the job runs: a later release must still read what this one wrote.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Plan {
    Backfill(Box<backfill::Plan>),
    Rekey(Box<rekey::Plan>),
}

/// Works on the job until it ends or must stop. Does nothing if it has another owner.
pub async fn run(context: &Context, id: JobId, stays_when_ready: bool) -> Result<()> {
    let _tenure = context.tenure.clone();
    let opening = async {
        let mut conn = context.database.connect().await?;
        let Some(lease) = Lease::take(&mut conn, id).await? else {
            conn.close().await;
            return Ok(None);
        };
        let work = Work::new(context, id, lease, stays_when_ready)?;
        Ok::<_, Error>(Some((work.enlist(0).await?, conn, work)))
    };
    let Some((mut conn, mut lease_conn, work)) = context
        .shutdown
        .run_until_cancelled(opening)
        .await
        .unwrap_or(Ok(None))?
    else {
        return Ok(());
    };
    let finished = CancellationToken::new();
    let working = async {
        let outcome = match drive(&work, &mut conn).await {
            Err(error) => handle(&work, &mut conn, error).await,
            done => done,
        };
        work.discharge(conn, 0).await;
        finished.cancel();
        Ok(outcome)
    };
    // If the supervisor fails, the lease may be lost, and the work is dropped where it stands.
    let supervising = supervisor::supervise(&work, &mut lease_conn, &finished);
    let (outcome, ()) = tokio::try_join!(working, supervising)?;
    work.lease.give_up(lease_conn).await;
    outcome
}

async fn drive(work: &Work<'_>, conn: &mut Conn) -> Result<()> {
    let id = work.id;
    if let Some((
        Checkpoint {
            stage: Stage::Gated,
            ..
        },
        Plan::Rekey(plan),
    )) = upgrade::read(conn, work).await?
    {
        rekey::reopen_gate(work, conn, &plan).await?;
    }
    commands::apply_as_owner(conn, id).await?;
    start::start(work, conn).await?;
    let Some((checkpoint, plan)) = upgrade::load(work, conn).await? else {
        return Ok(());
    };
    let (rows, report) = match (checkpoint.stage, &plan) {
        (Stage::Ended, _) => return Ok(()),
        (Stage::Undoing, plan) => return undo(work, conn, plan, checkpoint.failure.as_ref()).await,
        _ if checkpoint.state == State::Paused => return Ok(()),
        (_, Plan::Backfill(plan)) => {
            let o = backfill::run(work, conn, plan).await?;
            (o.rows, o.report)
        }
        (_, Plan::Rekey(plan)) => match rekey::run(work, conn, plan, checkpoint.phase).await? {
            Some(outcome) => outcome,
            None => {
                work.context.note_progress();
                return Ok(());
            }
        },
    };
    let complaint = report.complaint();
    end(work, conn, Ending::Done { rows, complaint }, Some(&report)).await
}

async fn undo(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    failure: Option<&Failure>,
) -> Result<()> {
    if let Plan::Rekey(plan) = plan {
        rekey::undo(work, conn, plan).await?;
    }
    end(
        work,
        conn,
        failure.map_or(Ending::Cancelled, Ending::Failed),
        None,
    )
    .await
}

async fn end(
    work: &Work<'_>,
    conn: &mut Conn,
    ending: Ending<'_>,
    report: Option<&Report>,
) -> Result<()> {
    work.progress.set(None);
    work.wait_for(None);
    work.context.note_progress();
    conn.exec("START TRANSACTION").await?;
    finish(work.id, conn, ending, report).await
}

async fn finish(
    id: JobId,
    conn: &mut Conn,
    ending: Ending<'_>,
    report: Option<&Report>,
) -> Result<()> {
    checkpoint::end(conn, id, &ending, report).await?;
    match ending {
        Ending::Done {
            complaint: Some(complaint),
            ..
        } => {
            tracing::error!(job = %id, "table job done, but {complaint}");
        }
        Ending::Done { rows, .. } => tracing::info!(job = %id, rows, "table job done"),
        Ending::Cancelled => tracing::info!(job = %id, "table job cancelled"),
        Ending::Failed(failure) => {
            tracing::warn!(job = %id, code = failure.code.as_str(), "job failed: {failure}");
        }
    }
    Ok(())
}

/// Records what an error means for the job. An error that is returned asks for another tenure.
async fn handle(work: &Work<'_>, conn: &mut Conn, error: Error) -> Result<()> {
    conn.rollback().await;
    let failure = match &error {
        _ if error.is_transient() && work.stop.is_cancelled() => return Ok(()),
        _ if error.is_transient() || !conn.is_open() => return Err(error),
        Error::Failed(failure) => Some(failure.clone()),
        _ => {
            let most = work.context.settings().queue.max_attempts.0;
            checkpoint::count_attempt(conn, work.id, &error.to_string(), most).await?
        }
    };
    if let Some(failure) = failure {
        if checkpoint::fail(conn, work.id, &failure).await? {
            return Ok(());
        }
        if claims::claim(conn, work.id).await?.is_some() {
            return finish(work.id, conn, Ending::Failed(&failure), None).await;
        }
        conn.rollback().await;
    }
    // Past the point of no return, and while undoing, the only way is forward.
    work.wait_for(Some(format!("this error to be cured: {error}")));
    Err(Error::Later(error.to_string()))
}
