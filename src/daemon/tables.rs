//! The loop that finds table jobs and runs them beside allocation.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream::FuturesUnordered};

use super::health::Health;
use crate::{
    db::Conn,
    error::Result,
    jobs::runner,
    queue::{JobId, backlog, ownership},
    work::Context,
};

const TICK: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);

/// What this daemon remembers of the jobs that it has lately had in hand.
#[derive(Default)]
struct Roster {
    running: Vec<JobId>,
    /// Jobs to leave alone until a time, each with the trouble last logged.
    resting: BTreeMap<JobId, (Instant, Option<String>)>,
}

/// `stays` says whether a job that is `ready` is kept in hand, to follow changes.
pub async fn run_table_jobs(context: &Context, health: &Health, stays: bool) {
    let mut pulse = health.pulse("table jobs");
    let mut lazy = context.database.lazy_conn();
    let mut roster = Roster::default();
    let mut tenures = FuturesUnordered::new();
    let shutdown = &context.shutdown;
    let mut pause = Duration::ZERO;
    while !shutdown.is_cancelled() {
        let mut ended = Vec::new();
        let found = {
            let search = shutdown.run_until_cancelled(async {
                pulse.rest(context, pause).await;
                match async { find_table_jobs(context, lazy.conn().await?, &roster, stays).await }
                    .await
                {
                    Ok(found) => {
                        pulse.succeeded();
                        return found;
                    }
                    Err(error) => pulse.failed(context, &error).await,
                }
                Vec::new()
            });
            let mut search = std::pin::pin!(search);
            loop {
                tokio::select! {
                    found = &mut search => break found.unwrap_or_default(),
                    Some(end) = tenures.next() => ended.push(end),
                }
            }
        };
        pause = if ended.is_empty() {
            TICK
        } else {
            Duration::ZERO
        };
        ended
            .into_iter()
            .for_each(|(id, outcome)| roster.note_end(id, outcome));
        for id in found {
            roster.running.push(id);
            tenures.push(async move { (id, runner::run(context, id, stays).await) });
        }
    }
    lazy.close().await;
    drop(pulse);
    while let Some((id, outcome)) = tenures.next().await {
        roster.note_end(id, outcome);
    }
}

/// A job that has lost its owner is taken over whatever the limit: its gate may be closed.
async fn find_table_jobs(
    context: &Context,
    conn: &mut Conn,
    roster: &Roster,
    stays: bool,
) -> Result<Vec<JobId>> {
    let mut found: Vec<JobId> = conn.rows(&ownership::abandoned_sql(stays)).await?;
    found.retain(|id| roster.is_free(*id));
    let mut pending = backlog::pending_table_jobs(conn).await?;
    pending.retain(|id| roster.is_free(*id));
    if !pending.is_empty() {
        let working = ownership::count_working(conn, &roster.running).await? + found.len();
        let room = (context.settings().tables.max_jobs.0 as usize).saturating_sub(working);
        // Jobs that were blocked last time must not use up the turns of those behind them.
        pending.sort_by_key(|id| roster.is_troubled(*id));
        found.extend(pending.into_iter().take(room));
    }
    Ok(found)
}

impl Roster {
    fn is_free(&self, id: JobId) -> bool {
        !self.running.contains(&id)
            && self
                .resting
                .get(&id)
                .is_none_or(|(until, _)| *until <= Instant::now())
    }

    fn is_troubled(&self, id: JobId) -> bool {
        self.resting
            .get(&id)
            .is_some_and(|(_, trouble)| trouble.is_some())
    }

    fn note_end(&mut self, id: JobId, outcome: Result<()>) {
        let now = Instant::now();
        self.running.retain(|other| *other != id);
        self.resting
            .retain(|_, (until, _)| now < *until + 60 * RETRY);
        let Err(error) = outcome else {
            self.resting.insert(id, (now + TICK / 4, None));
            return;
        };
        let trouble = Some(error.gist());
        if self
            .resting
            .insert(id, (now + RETRY, trouble.clone()))
            .is_none_or(|(_, last)| last != trouble)
        {
            tracing::warn!(job = %id, "the job must wait: {error}");
        }
    }
}
