//! The loop that carries out commands, fails jobs of an unknown kind, prunes old ones and keeps the status line.

use std::time::{Duration, Instant};

use super::{aside::Aside, health::Health};
use crate::{
    db::{Conn, migrate},
    error::{Error, Result},
    queue::{
        JobId, clock_step,
        commands::{self, Caller},
        listed_maps, presence, prune, unknown_kind,
    },
    work::Context,
};

const TICK: Duration = Duration::from_millis(200);
const SCHEMA_CHECK: Duration = Duration::from_secs(5);
const CLOCK_CHECK: Duration = Duration::from_secs(2);
const MAP_CHECK: Duration = Duration::from_secs(60);

struct Chores {
    next_prune: Instant,
    next_announcement: Instant,
    next_schema_check: Instant,
    next_clock_check: Instant,
    next_map_check: Instant,
}

/// Runs until shutdown. Fails only if the schema has become one that this program must not use.
pub async fn keep_house(context: &Context, health: &Health, aside: &Aside) -> Result<()> {
    let mut pulse = health.pulse("housekeeping");
    let mut lazy = context.database.lazy_conn();
    let mut chores = Chores {
        next_prune: Instant::now(),
        next_announcement: Instant::now(),
        next_schema_check: Instant::now(),
        next_clock_check: Instant::now(),
        next_map_check: Instant::now(),
    };
    loop {
        let round = async { Ok(do_chores(context, lazy.conn().await?, &mut chores).await) };
        match context.shutdown.run_until_cancelled(round).await {
            None => break,
            Some(Ok(Ok(has_more))) => {
                pulse.succeeded();
                health.announce_status(&status(context, aside));
                pulse
                    .rest(context, if has_more { TICK / 10 } else { TICK })
                    .await;
            }
            Some(Ok(Err(fatal @ Error::Config(_)))) => return Err(fatal),
            Some(Ok(Err(error)) | Err(error)) => pulse.failed(context, &error).await,
        }
    }
    lazy.close().await;
    Ok(())
}

/// Returns whether there is more to do at once.
async fn do_chores(context: &Context, conn: &mut Conn, chores: &mut Chores) -> Result<bool> {
    let now = Instant::now();
    if now >= chores.next_schema_check {
        migrate::require_current(conn).await?;
        chores.next_schema_check = now + SCHEMA_CHECK;
    }
    if now >= chores.next_announcement {
        presence::announce(conn).await?;
        chores.next_announcement = now + Duration::from_secs(1);
    }
    let has_more = apply_commands(conn).await? | unknown_kind::fail_waiting(conn).await?;
    if now >= chores.next_map_check {
        chores.next_map_check = now + MAP_CHECK;
        listed_maps::refresh_ended(conn).await?;
    }
    if now >= chores.next_clock_check {
        // It reads every job scheduled for later, so it runs more seldom if they are many.
        let started = Instant::now();
        let outcome = clock_step::make_due_again(conn).await;
        let pause = (started.elapsed() * 30).clamp(CLOCK_CHECK, Duration::from_secs(60));
        chores.next_clock_check = now + pause;
        outcome?;
    }
    if now < chores.next_prune {
        return Ok(has_more);
    }
    let retention = context.settings().queue.retention.0;
    // Set first, so that pruning that keeps failing does not hold the commands up.
    chores.next_prune = now + (retention / 2).min(Duration::from_secs(60));
    let pruned = prune::prune(conn, retention).await?;
    if pruned > 0 {
        tracing::debug!(jobs = pruned, "pruned ended jobs");
        chores.next_prune = now;
    }
    Ok(has_more || pruned == prune::BATCH)
}

fn status(context: &Context, aside: &Aside) -> String {
    let mut status = match context.tenures() {
        0 => "serving".to_owned(),
        owned => format!("serving; table jobs in hand: {owned}"),
    };
    for (name, wait) in aside.blocked() {
        status += &format!("; generator {name} must wait: {wait}");
    }
    status
}

/// Returns whether it ran out of time. A command that fails holds up no other.
async fn apply_commands(conn: &mut Conn) -> Result<bool> {
    let started = Instant::now();
    let mut after = JobId(i64::MIN);
    while started.elapsed() < Duration::from_secs(1) {
        let jobs = commands::waiting(conn, after).await?;
        let Some(last) = jobs.last() else {
            return Ok(false);
        };
        after = *last;
        for id in jobs {
            match commands::apply(conn, id, Caller::Anyone).await {
                Err(error) if conn.is_open() => {
                    conn.rollback().await;
                    tracing::debug!(job = %id, "cannot carry out the command: {error}");
                }
                outcome => outcome.map(drop)?,
            }
        }
    }
    Ok(true)
}
