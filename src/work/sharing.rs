//! Work in parallel, on further connections.

use std::{cell::RefCell, collections::VecDeque, time::Duration};

use futures_util::future::{join, join_all};
use tokio_util::sync::CancellationToken;

use super::{Work, tenure::keep_alive};
use crate::{db::Conn, error::Result};

/// A part of a table is worth a connection of its own from about this many rows.
const PART_ROWS: u64 = 20_000;

/// How many connections should share a table of so many rows.
pub fn parts(work: &Work<'_>, rows: u64) -> u64 {
    let workers = work.context.settings().tables.workers.0;
    (rows / PART_ROWS).clamp(1, workers.into())
}

/// Shares `items` out among `conn` and further workers. After an error no new item starts.
pub async fn share_out<T>(
    work: &Work<'_>,
    conn: &mut Conn,
    items: Vec<T>,
    task: impl AsyncFn(&mut Conn, T) -> Result<()>,
) -> Result<()> {
    let workers = 1..work
        .context
        .settings()
        .tables
        .workers
        .0
        .min(items.len().try_into().unwrap_or(1));
    let items = RefCell::new(VecDeque::from(items));
    let serve = async |conn: &mut Conn| -> Result<()> {
        loop {
            let Some(item) = items.borrow_mut().pop_front() else {
                return Ok(());
            };
            task(conn, item)
                .await
                .inspect_err(|_| items.borrow_mut().clear())?;
        }
    };
    let others_done = CancellationToken::new();
    let others = async {
        let _guard = others_done.clone().drop_guard();
        join_all(workers.map(async |worker| {
            let mut conn = work.enlist(worker).await?;
            let outcome = serve(&mut conn).await;
            work.discharge(conn, worker).await;
            outcome
        }))
        .await
    };
    let own = async {
        let outcome = serve(conn).await;
        let tick = || tokio::time::sleep(Duration::from_millis(500));
        while others_done.run_until_cancelled(tick()).await.is_some() {
            let _ = keep_alive(conn).await;
        }
        outcome
    };
    let (own, others) = join(own, others).await;
    others.into_iter().chain([own]).collect()
}
