//! Runs DDL beside the application.
//!
//! A statement that waits for a table's metadata lock, behind somebody's open transaction, makes
//! every later statement on that table wait too. MySQL's shortest time-out for that is a second, so
//! a second connection watches, and ends the wait sooner.

use std::time::{Duration, Instant};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{
    mark::{self, FOREIGN},
    steps::Step,
    turn::{self, PATIENCE},
};
use crate::{
    db::{Conn, LazyConn},
    error::{Class, Error, Result},
};

/// A wait is ended when two looks in a row have seen it, which lets short transactions finish.
const LOOK: Duration = Duration::from_millis(50);
/// The application has the table to itself for this long between attempts.
const PAUSE: Duration = Duration::from_millis(500);
/// An online `ALTER` of a long queue may work for a long time.
const LONGEST_STATEMENT: Duration = Duration::from_secs(3600);

/// Sends `sql`, and again for as long as it loses to other sessions and the step is still due.
pub async fn run(conn: &mut Conn, watcher: &mut LazyConn, step: &Step, sql: &str) -> Result<()> {
    let name = step.name;
    let mut first_loss = None;
    loop {
        match attempt(conn, watcher, sql).await {
            Err(error) if matches!(error.class(), Some(Class::LockTimeout | Class::Conflict)) => {}
            outcome => return outcome,
        }
        let since = first_loss.get_or_insert_with(|| {
            tracing::warn!("waiting for the open transactions that use {name}");
            Instant::now()
        });
        if since.elapsed() > PATIENCE {
            return Err(Error::Later(format!(
                "another session keeps {name} in use; end its transaction, and run \
                 `idmill migrate` again"
            )));
        }
        sleep(PAUSE).await;
        // A statement that is interrupted at its very end has taken effect all the same.
        let is_foreign = mark::version(conn, step).await? == Some(FOREIGN);
        if !is_foreign && !mark::is_due(conn, step).await? {
            return Ok(());
        }
    }
}

async fn attempt(conn: &mut Conn, watcher: &mut LazyConn, sql: &str) -> Result<()> {
    let id = conn.server().connection_id;
    let ended = CancellationToken::new();
    // This ends the wait if the second connection cannot.
    conn.exec("SET lock_wait_timeout = 1").await?;
    let statement = async {
        conn.set_timeout(LONGEST_STATEMENT);
        let outcome = conn.exec(sql).await;
        conn.set_timeout(PATIENCE);
        ended.cancel();
        outcome
    };
    // Both are awaited, so that a late KILL cannot hit the next statement.
    let (outcome, watched) = tokio::join!(statement, watch(watcher, id, &ended));
    if let Err(error) = watched {
        tracing::debug!("only the server's time-out ends a wait for a table: {error}");
    }
    let restored = conn.exec("SET lock_wait_timeout = 60").await;
    outcome.and(restored).map(drop)
}

async fn watch(watcher: &mut LazyConn, id: u64, ended: &CancellationToken) -> Result<()> {
    let sql = format!(
        "SELECT COUNT(*) FROM information_schema.processlist
         WHERE id = {id} AND state = 'Waiting for table metadata lock'"
    );
    let mut was_waiting = false;
    while ended.run_until_cancelled(sleep(LOOK)).await.is_some() {
        let conn = watcher.conn().await?;
        let is_waiting: bool = conn.one(&sql).await?;
        if is_waiting && was_waiting {
            return turn::lock().interrupt(conn).await;
        }
        was_waiting = is_waiting;
    }
    Ok(())
}
