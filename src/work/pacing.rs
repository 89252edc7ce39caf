//! Chunks, sized to a target time and held back by the throttles.

use std::time::{Duration, Instant};

use super::{Patience, Work, sizer::Sizer};
use crate::{
    db::Conn,
    error::{Class, Result},
};

pub fn sizer(work: &Work<'_>) -> Sizer {
    Sizer::new(work.context.settings().tables.chunk_time.0)
}

/// Runs `step` on a chunk of the size that it is given, once the throttles allow. A chunk that
/// loses to a lock, is too large to commit, or answers `None`, is tried again at half the size.
pub async fn chunk<T>(
    work: &Work<'_>,
    conn: &mut Conn,
    sizer: &mut Sizer,
    mut step: impl AsyncFnMut(&mut Conn, u64) -> Result<Option<T>>,
) -> Result<T> {
    loop {
        let rows = admit(work, conn, sizer.rows()).await?;
        let started = Instant::now();
        let Some(outcome) = sizer.unless_oversized(rows, step(conn, rows).await) else {
            continue;
        };
        match outcome {
            Ok(Some(outcome)) => {
                sizer.observe(
                    rows,
                    started.elapsed(),
                    work.context.settings().tables.chunk_time.0,
                );
                work.wait_for(None);
                return Ok(outcome);
            }
            Ok(None) => {}
            Err(error) if error.class() == Some(Class::Conflict) => {}
            Err(error) if error.class() == Some(Class::LockTimeout) => {
                work.wait_for(Some("rows that another session has locked".into()));
            }
            Err(error) => return Err(error),
        }
        sizer.halve();
    }
}

/// Waits until the throttles allow `rows` more. Behind the gate nothing is held back.
/// `meanwhile` runs between the parts of the wait.
pub async fn throttle(
    work: &Work<'_>,
    conn: &mut Conn,
    mut rows: u64,
    meanwhile: impl AsyncFn(&mut Conn) -> Result<()>,
) -> Result<()> {
    while rows > 0 && work.patience.get() == Patience::UntilStopped {
        rows -= admit(work, conn, rows).await?;
        work.wait_for(None);
        meanwhile(conn).await?;
    }
    Ok(())
}

/// A replica of `tables.replicas` that is stopped or too far behind, if there is one.
pub async fn lagging_replica(work: &Work<'_>) -> Option<String> {
    let limits = &work.context.settings().tables;
    work.throttle.lock().await.lagging_replica(limits).await
}

/// A listed replica that would refuse a table which needs `innodb_strict_mode` off.
pub async fn strict_replica(work: &Work<'_>) -> Option<String> {
    work.throttle.lock().await.strict_replica().await
}

async fn admit(work: &Work<'_>, conn: &mut Conn, rows: u64) -> Result<u64> {
    loop {
        work.go_on()?;
        let limits = &work.context.settings().tables;
        let mut throttle = work.throttle.lock().await;
        let Some(reason) = throttle.objection(conn, limits).await? else {
            let (rows, delay) = throttle.admit(rows, limits);
            drop(throttle);
            return work.rest(conn, delay).await.map(|()| rows);
        };
        drop(throttle);
        work.wait_for(Some(reason));
        work.rest(conn, Duration::from_millis(250)).await?;
    }
}
