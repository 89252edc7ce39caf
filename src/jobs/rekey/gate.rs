//! The gate: `BEFORE` triggers that fail every write to the job's tables while it is closed.
//!
//! Up to the point of no return it is closed by holding a named lock, so it opens at once, and by
//! itself if the daemon dies. From there on a flag row keeps it closed through any crash. Neither
//! needs DDL, which a client that had met the gate and not rolled back could block for good.
//!
//! It signals 1205, a lock time-out, which clients retry and which promises no rollback. It fires
//! before the row is written, because a handler in the user's own trigger may swallow the error.

use super::{Phase, plan::Plan};
use crate::{
    db::{Conn, join, lock::Lock},
    error::{Error, Result},
    queue::{Stage, checkpoint, cursor},
    work::{Patience, Work},
};

/// The cursor that holds the database's time, in milliseconds, when the gate last closed.
const CLOSED_AT: &str = "gate_closed_at";
/// The cursor that holds how long the gate was closed for the swap.
pub const CLOSED_FOR: &str = "gate_closed_for";
const NOW: &str = "SELECT ROUND(UNIX_TIMESTAMP(SYSDATE(3)) * 1000)";

fn lock(plan: &Plan) -> Lock {
    Lock::server_wide(&format!("gate:{}", plan.names.tag))
}

pub async fn create_flag(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let flag = &plan.names.gate;
    let sql = format!(
        "CREATE TABLE IF NOT EXISTS {flag} (id INT PRIMARY KEY, is_shut BOOL NOT NULL)
           ENGINE = InnoDB COMMENT = 'idmill: stops writes while a rekey swaps tables';
         INSERT IGNORE INTO {flag} VALUES (1, FALSE)"
    );
    work.ddl(conn, &sql).await
}

/// The triggers' statements. A plain read of the flag could come from an old snapshot. The named
/// lock is tried first, so that a writer who is turned away keeps no lock on the flag.
/// MariaDB would add a `SELECT … INTO` to the rows that a procedure has affected.
pub fn check_sql(plan: &Plan) -> String {
    let signal = format!(
        "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205, MESSAGE_TEXT =
           'idmill job {} is swapping tables; roll back and try the transaction again';",
        plan.job
    );
    format!(
        "IF IS_USED_LOCK({}) IS NOT NULL THEN {signal} END IF;
         IF (SELECT f.is_shut FROM {} f WHERE f.id = 1 LOCK IN SHARE MODE) THEN {signal} END IF;",
        lock(plan),
        plan.names.gate
    )
}

/// One try, which gives up if a transaction on the tables stays open.
pub async fn close(conn: &mut Conn, plan: &Plan) -> Result<()> {
    let now: i64 = conn.one(NOW).await?;
    conn.exec(&format!(
        "START TRANSACTION; {}; {}; COMMIT",
        checkpoint::advance_sql(plan.job, Stage::Gated, Phase::Follow),
        cursor::put_sql(plan.job, CLOSED_AT, &now)
    ))
    .await?;
    hold(conn, plan).await?;
    // This waits for the writers in flight, and finds any reader that would hold the swap up.
    let tables = plan.claimed();
    wait_out(
        conn,
        &join(tables.iter().map(|table| format!("{table} WRITE")), ", "),
    )
    .await
}

/// Takes table locks and gives them back. With autocommit off they are InnoDB's locks too, so
/// they also wait for a prepared XA transaction, which on MariaDB holds no metadata lock.
pub async fn wait_out(conn: &mut Conn, locks: &str) -> Result<()> {
    let outcome = conn
        .exec(&format!("SET autocommit = 0; LOCK TABLES {locks}"))
        .await;
    if conn
        .exec("UNLOCK TABLES; SET autocommit = 1")
        .await
        .is_err()
    {
        conn.hang_up();
    }
    outcome.map(drop)
}

pub async fn hold(conn: &mut Conn, plan: &Plan) -> Result<()> {
    match lock(plan).acquire(conn, 0).await? {
        true => Ok(()),
        false => Err(Error::Later("another session holds the gate's lock".into())),
    }
}

/// Belongs in the transaction that records the point of no return.
pub fn shut_sql(plan: &Plan) -> String {
    format!("UPDATE {} SET is_shut = TRUE", plan.names.gate)
}

/// Lets writers back in after a cut-over that did not reach its point of no return.
pub async fn reopen(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let advance = checkpoint::advance_sql(plan.job, Stage::Working, Phase::Follow);
    open(work, conn, plan, &advance).await
}

/// Not even shutdown interrupts this.
async fn open(work: &Work<'_>, conn: &mut Conn, plan: &Plan, record: &str) -> Result<()> {
    work.patience.set(Patience::Endless);
    let lock = lock(plan);
    // The lock counts how often it was taken, which is twice if one tenure closes and swaps.
    work.ddl(
        conn,
        &format!("DO RELEASE_LOCK({lock}), RELEASE_LOCK({lock}); {record}"),
    )
    .await?;
    work.patience.set(Patience::UntilStopped);
    Ok(())
}

/// Lets writers in to the new tables, and notes how long they were shut out.
pub async fn open_after_swap(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    if cursor::get::<i64>(conn, plan.job, CLOSED_FOR)
        .await?
        .is_some()
    {
        return Ok(());
    }
    work.patience.set(Patience::Endless);
    work.ddl(
        conn,
        &format!("UPDATE {} SET is_shut = FALSE", plan.names.gate),
    )
    .await?;
    let closed_at: Option<i64> = cursor::get(conn, plan.job, CLOSED_AT).await?;
    let now: i64 = conn.one(NOW).await?;
    let millis = now - closed_at.unwrap_or(now);
    open(
        work,
        conn,
        plan,
        &cursor::put_sql(plan.job, CLOSED_FOR, &millis),
    )
    .await?;
    tracing::info!(job = %plan.job, "cut over; the gate was closed for {millis} ms");
    Ok(())
}
