//! Measures the backlog of a job's replay. A count can be slow, or meet the cut-over's locks, so
//! it has a connection of its own. It only reads, and the supervisor records what it finds.

use std::{
    cell::Cell,
    convert::Infallible,
    time::{Duration, Instant},
};

use crate::{
    db::{Conn, LazyConn},
    error::Result,
    queue::{JobId, Kind, ReplayBacklog, Stage},
    rewrite::plan::Names,
    work::{Trend, Work},
};

const INTERVAL: Duration = Duration::from_secs(1);
/// It rests at least this many times as long as it has counted.
const REST_FACTOR: u32 = 20;
const LOG_INTERVAL: Duration = Duration::from_secs(30);

/// Keeps `latest` current until it is dropped. What cannot be measured is `None`, and no error.
pub async fn watch(
    work: &Work<'_>,
    lazy: &mut LazyConn,
    latest: &Cell<Option<ReplayBacklog>>,
) -> Infallible {
    let (mut trend, mut logged_at, mut rest) = (Trend::default(), None, INTERVAL);
    loop {
        tokio::time::sleep(rest).await;
        let started = Instant::now();
        let found = async { measure(lazy.conn().await?, work.id).await }.await;
        let entries = match found {
            Ok(Reading::Entries(entries)) => Some(entries),
            Ok(Reading::NotNow) => None,
            Ok(Reading::Never) => {
                lazy.close().await;
                return std::future::pending().await;
            }
            Err(error) => {
                tracing::debug!(job = %work.id, "cannot measure the backlog: {error}");
                None
            }
        };
        rest = INTERVAL.max(started.elapsed() * entries.map_or(1, |_| REST_FACTOR));
        if rest > INTERVAL * 4 {
            lazy.close().await;
        }
        latest.set(entries.map(|entries| backlog(&mut trend, started, entries)));
        if let Some(backlog) = latest.get() {
            log(work.id, backlog, &mut logged_at);
        }
    }
}

enum Reading {
    Entries(u64),
    NotNow,
    Never,
}

async fn measure(conn: &mut Conn, id: JobId) -> Result<Reading> {
    let Names { log, work, .. } = Names::new(conn.server().home()?, "", id);
    let found: Option<(Kind, Stage, bool)> = conn
        .first(&format!(
            "SELECT j.kind, c.stage, (SELECT COUNT(*) FROM information_schema.tables
                                      WHERE table_schema = {} AND table_name = {})
             FROM id_jobs j JOIN id_job_checkpoints c ON c.job_id = j.id WHERE j.id = {id}",
            work.schema.text(),
            work.table.text()
        ))
        .await?;
    Ok(match found {
        Some((Kind::Allocate | Kind::Backfill, ..)) => Reading::Never,
        Some((_, Stage::Working, true)) => {
            // One statement, so that an entry on its way from one table to the other counts once.
            let count = format!(
                "SELECT (SELECT COUNT(*) FROM {log} WHERE seq > 0)
                      + (SELECT COUNT(*) FROM {work} WHERE stream > 0)"
            );
            Reading::Entries(conn.one(&count).await?)
        }
        Some(_) | None => Reading::NotNow,
    })
}

fn log(id: JobId, backlog: ReplayBacklog, logged_at: &mut Option<Instant>) {
    match *logged_at {
        Some(at) if at.elapsed() < LOG_INTERVAL => {}
        _ if backlog.is_notable() => {
            *logged_at = Some(Instant::now());
            tracing::info!(job = %id, "backlog: {backlog}");
        }
        Some(_) => {
            *logged_at = None;
            tracing::info!(job = %id, "replay has caught up");
        }
        None => {}
    }
}

fn backlog(trend: &mut Trend<10>, now: Instant, entries: u64) -> ReplayBacklog {
    // An empty log has no trend, and what came before it says nothing of what follows.
    if entries == 0 {
        trend.clear();
    }
    trend.add(now, entries);
    ReplayBacklog {
        entries,
        growth_per_second: trend.per_second().unwrap_or(0.0).round() as i64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trend_forgets_old_measurements_and_ends_with_the_backlog() {
        let (mut trend, start) = (Trend::default(), Instant::now());
        let mut add = |second: u64, entries: u64| -> String {
            backlog(&mut trend, start + Duration::from_secs(second), entries).to_string()
        };
        assert_eq!(add(0, 1), "1 change to replay, steady");
        assert_eq!(add(2, 9001), "9,001 changes to replay, growing by 4,500/s");
        let falling = (3..20).map(|second| add(second, 9000 - second * 100));
        let last = falling.reduce(|_, line| line).unwrap();
        assert_eq!(last, "7,100 changes to replay, shrinking by 100/s");
        assert_eq!(add(20, 0), "0 changes to replay, steady");
        // A large backlog is counted seldom.
        add(50, 900_000);
        assert_eq!(
            add(80, 600_000),
            "600,000 changes to replay, shrinking by 10,000/s"
        );
    }
}
