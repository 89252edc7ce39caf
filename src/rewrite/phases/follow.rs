//! The follow phase: keeps the shadows current until the cut-over is wanted and can be quick.

use std::time::{Duration, Instant};

use crate::{
    db::Conn,
    error::Result,
    queue::{Phase, Stage, State, checkpoint, cursor},
    rewrite::{
        capture::{Feed, doubts},
        cutover::{Attempt, Attempts},
        lasting::Spans,
        plan::{Capture, Cutover, Plan, Stream},
        sync::{Replay, suspects::Suspects, verify},
        unchanged::Schedule,
    },
    work::{Backoff, Work},
};

const IDLE: Duration = Duration::from_millis(100);
/// While no cut-over is wanted. Fewer and larger passes take less from the application.
const READY_IDLE: Duration = Duration::from_secs(1);

pub enum End {
    /// The job stays `ready`, with no owner.
    Ready,
    /// A change may have gone unlogged, so everything must be compared again.
    Unverified,
    PointOfNoReturn,
}

pub async fn follow<'a>(
    work: &'a Work<'a>,
    conn: &mut Conn,
    plan: &'a Plan,
    schedule: &Schedule,
    (feed, spans): (&'a Feed<'a>, &'a Spans),
) -> Result<End> {
    let (mut replay, mut attempts) = (
        Replay::new(work, plan, feed),
        Attempts::new(work, plan, spans),
    );
    let mut suspects = Suspects::read(conn, plan).await?;
    let mut is_verified = false;
    let mut shown = None;
    let (mut retries, mut next_attempt) = (Backoff::new(250, 10_000), Instant::now());
    let mut slow_passes = 0;
    loop {
        schedule.check_if_due(conn, plan).await?;
        let started = Instant::now();
        let has_worked = replay.pass(conn).await?;
        let is_slow = started.elapsed() > work.context.settings().tables.gate_budget.0 / 8;
        slow_passes = if is_slow && has_worked {
            slow_passes + 1
        } else {
            0
        };
        if replay.has_seen_tampering() {
            return forget_verification(conn, plan, &replay.doubts())
                .await
                .map(|()| End::Unverified);
        }
        is_verified |= suspects.review(conn, plan, has_worked).await?;
        if !is_verified {
            continue;
        }

        let is_wanted = plan.cutover == Cutover::Auto || work.is_cutover_requested.get();
        let state = if is_wanted {
            State::Running
        } else {
            State::Ready
        };
        if shown.replace(state) != Some(state) {
            announce(work, conn, plan, state).await?;
        }
        if !is_wanted && !work.stays_when_ready {
            return Ok(End::Ready);
        }
        // A long pass means a long drain. If passes never get short, the budget decides.
        let has_caught_up = slow_passes == 0 || slow_passes > 10;
        if is_wanted && has_caught_up && Instant::now() >= next_attempt {
            match attempts.make(conn, &mut replay).await? {
                Attempt::Committed => return Ok(End::PointOfNoReturn),
                Attempt::NotMade(reason) => work.wait_for(Some(reason)),
                Attempt::Postponed(why) => {
                    tracing::warn!(job = %plan.job, "cut-over postponed, and the gate is open: {why}");
                    work.wait_for(Some(format!("another try at the cut-over: {why}")));
                    next_attempt = Instant::now() + retries.grow();
                }
            }
        }
        work.rest(conn, IDLE.saturating_sub(started.elapsed()))
            .await?;
        while !is_wanted && !work.is_cutover_requested.get() && started.elapsed() < READY_IDLE {
            work.rest(conn, Duration::from_millis(20)).await?;
        }
    }
}

async fn announce(work: &Work<'_>, conn: &mut Conn, plan: &Plan, state: State) -> Result<()> {
    let (job, rows) = (plan.job, verify::rows(conn, plan).await?);
    work.progress.set(Some((rows, rows)));
    checkpoint::show_state(conn, job, state).await?;
    if state == State::Ready {
        tracing::info!(job = %job, "verified and ready for `idmill job cutover {job}`");
    }
    Ok(())
}

async fn forget_verification(conn: &mut Conn, plan: &Plan, seen: &[Stream]) -> Result<()> {
    let retire = doubts::retire(conn, plan, seen).await?;
    checkpoint::show_state(conn, plan.job, State::Running).await?;
    let why = match plan.capture {
        Capture::Triggers => "another session wrote to a shadow table",
        Capture::Binlog(_) => {
            "another session wrote to a shadow table, or the binary log may lack a change"
        }
    };
    tracing::warn!(job = %plan.job, "{why}; verifying again");
    conn.exec(&format!(
        "START TRANSACTION; {}; {}; {}; COMMIT",
        cursor::forget_group_sql(plan.job, verify::CURSORS),
        checkpoint::advance_sql(plan.job, Stage::Working, Phase::Verify),
        retire.join("; ")
    ))
    .await
    .map(drop)
}
