//! Which phase follows which, and all that a job's mode decides.

use super::{follow, index, inspect, upgrade::take_over};
use crate::{
    db::{Conn, Conventions},
    error::{DbError, Error, Result},
    queue::{Phase, Stage, checkpoint},
    rewrite::{
        capture::{self, Feed, doubts},
        cutover::{self, cleanup, gate},
        lasting::Spans,
        map::{self, clash::LateKeys},
        plan::{Mode, Plan},
        proof, shadow,
        sync::{copy, verify},
        unchanged::{self, Schedule},
    },
    work::{Outcome, Work},
};

/// What comes after a phase.
enum Then {
    Enter(Phase),
    /// The phase has recorded the next one itself, in the order that its safety needs.
    Entered(Phase),
    Ready,
    Done(Box<Outcome>),
}

/// Works from `phase` on. Returns `None` if the job is left `ready`.
pub async fn run(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    mut phase: Phase,
) -> Result<Option<Outcome>> {
    let mut error = match run_from(work, conn, plan, &mut phase).await {
        Err(error) if plan.mode == Mode::Live && !error.is_transient() => error,
        outcome => return outcome,
    };
    // Someone else's DDL shows first as some odd error, and should be named for what it is.
    if phase < Phase::Swap {
        conn.rollback().await;
        if let Err(changed @ Error::Failed(_)) = unchanged::check_tables(conn, plan).await {
            error = changed;
        }
    }
    Err(proof::explain(work, conn, plan, error).await)
}

async fn run_from(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    phase: &mut Phase,
) -> Result<Option<Outcome>> {
    let (schedule, feed, spans) = (Schedule::default(), Feed::new(work, plan), Spans::default());
    loop {
        match step(work, conn, plan, &schedule, (&feed, &spans), *phase).await? {
            Then::Enter(next) => {
                *phase = next;
                conn.exec(&checkpoint::advance_sql(plan.job, Stage::Working, next))
                    .await?;
                tracing::info!(job = %plan.job, "phase: {next}");
            }
            Then::Entered(next) => *phase = next,
            Then::Ready => return Ok(None),
            Then::Done(outcome) => return Ok(Some(*outcome)),
        }
    }
}

async fn step<'a>(
    work: &'a Work<'a>,
    conn: &mut Conn,
    plan: &'a Plan,
    schedule: &Schedule,
    (feed, spans): (&'a Feed<'a>, &'a Spans),
    phase: Phase,
) -> Result<Then> {
    Ok(match phase {
        Phase::Inspect => {
            inspect::inspect(work, conn, plan).await?;
            // From here on `id_maps` lists them.
            for each in plan.maps.iter().filter(|_| plan.mode != Mode::DryRun) {
                map::create(work, conn, plan, each).await?;
            }
            match plan.mode {
                Mode::DryRun => Then::Done(conclude_dry_run(plan).into()),
                Mode::MapOnly => Then::Enter(Phase::Map),
                Mode::Live => Then::Enter(Phase::Prepare),
            }
        }
        Phase::Prepare => {
            shadow::create(work, conn, plan).await?;
            Then::Enter(Phase::Capture)
        }
        Phase::Capture => {
            capture::start(work, conn, plan).await?;
            gate::create(work, conn, plan).await?;
            Then::Enter(Phase::Map)
        }
        Phase::Map => {
            let mut keys = Vec::new();
            for each in &plan.maps {
                keys.push(map::fill(work, conn, plan, each, schedule, feed).await?);
            }
            match plan.mode {
                Mode::Live => {
                    doubts::dismiss(work, conn, plan, feed).await?;
                    Then::Enter(Phase::Copy)
                }
                Mode::DryRun | Mode::MapOnly => {
                    Then::Done(conclude_maps(conn, plan, &keys).await?.into())
                }
            }
        }
        Phase::Copy => {
            copy::copy(work, conn, plan, schedule, feed).await?;
            Then::Enter(Phase::Index)
        }
        Phase::Index => {
            index::index(work, conn, plan, feed).await?;
            Then::Enter(Phase::Verify)
        }
        Phase::Verify => {
            verify::verify(work, conn, plan, schedule, feed).await?;
            Then::Enter(Phase::Follow)
        }
        Phase::Follow => match follow::follow(work, conn, plan, schedule, (feed, spans)).await? {
            follow::End::Ready => Then::Ready,
            follow::End::Unverified => Then::Enter(Phase::Verify),
            follow::End::PointOfNoReturn => Then::Entered(Phase::Swap),
        },
        Phase::Swap => {
            cutover::swap(work, conn, plan, spans).await?;
            Then::Entered(Phase::Cleanup)
        }
        Phase::Cleanup => Then::Done(cleanup::after_swap(work, conn, plan).await?.into()),
        Phase::Plan | Phase::Fill => {
            return Err(
                DbError::Reply(format!("a stored checkpoint has the phase {phase}")).into(),
            );
        }
    })
}

fn conclude_dry_run(plan: &Plan) -> Outcome {
    let mut report = plan.report.clone();
    report.outcome.push(match report.unlisted_warning() {
        Some(warning) => format!("Dry run: nothing was changed. {warning}"),
        None => "Dry run: nothing stands in the way, and nothing was changed.".into(),
    });
    Outcome { rows: 0, report }
}

/// `keys` is the count for each map.
async fn conclude_maps(conn: &mut Conn, plan: &Plan, keys: &[u64]) -> Result<Outcome> {
    LateKeys::new(plan).check(conn).await?;
    let mut report = plan.report.clone();
    for (map, keys) in plan.maps.iter().zip(keys) {
        let map = map.table.label();
        (report.outcome).push(format!(
            "The map {map} holds {keys} keys. No table was changed."
        ));
    }
    let rows = keys.iter().sum();
    Ok(Outcome { rows, report })
}

/// Leaves the user's schemas as they were before the job.
pub async fn undo(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    match plan.mode {
        Mode::DryRun => Ok(()),
        Mode::MapOnly => cleanup::drop_maps(work, conn, plan).await,
        Mode::Live => {
            let dropped = async {
                cleanup::drop_helpers(work, conn, plan).await?;
                cleanup::drop_maps(work, conn, plan).await
            };
            match dropped.await {
                Err(error) => Err(proof::explain(work, conn, plan, error).await),
                done => done,
            }
        }
    }
}

/// Completes a plan that version 1 made. The caller then stores it, and its conventions show that this is done.
pub async fn upgrade(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &mut Plan,
    phase: Phase,
    conventions: Conventions,
) -> Result<()> {
    match plan.mode {
        Mode::DryRun | Mode::MapOnly => {}
        Mode::Live => take_over(work, conn, plan, phase, &conventions).await?,
    }
    plan.conventions = Some(conventions);
    Ok(())
}
