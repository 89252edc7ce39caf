//! The gate: a trigger on the log that fails every statement that would write to it.
//!
//! It costs nothing while open, creating it waits for the writers in flight, and it survives a
//! crash. It signals 1205, a lock time-out, which clients retry and which promises no rollback.

use super::{Phase, plan::Plan};
use crate::{
    db::{Conn, TableName},
    error::Result,
    jobs::work::{Patience, Work},
    queue::{Stage, checkpoint, cursor},
};

/// The cursor that holds the database's time, in milliseconds, when the gate last closed.
const CLOSED_AT: &str = "gate_closed_at";
/// The cursor that holds how long the gate was closed for the swap.
pub const CLOSED_FOR: &str = "gate_closed_for";
const NOW: &str = "SELECT ROUND(UNIX_TIMESTAMP(SYSDATE(3)) * 1000)";

fn name(plan: &Plan) -> TableName {
    plan.names.helper(&plan.names.log, "gate")
}

/// One try, which gives up if a writer's transaction stays open. The stage is recorded first, so
/// that whoever takes the job over knows to look.
pub async fn close(conn: &mut Conn, plan: &Plan) -> Result<()> {
    let now: i64 = conn.one(NOW).await?;
    conn.exec(&format!(
        "START TRANSACTION; {}; {}; COMMIT",
        checkpoint::advance_sql(plan.job, Stage::Gated, &Phase::Follow.name()),
        cursor::put_sql(plan.job, CLOSED_AT, &now)
    ))
    .await?;
    conn.exec(&format!(
        "CREATE TRIGGER {} BEFORE INSERT ON {} FOR EACH ROW
         SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205,
           MESSAGE_TEXT = 'idmill job {} is swapping tables; roll back and try the transaction again'",
        name(plan),
        plan.names.log,
        plan.job
    ))
    .await
    .map(drop)
}

/// Not even shutdown interrupts this.
pub async fn open(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    work.patience.set(Patience::Endless);
    work.ddl(conn, &format!("DROP TRIGGER IF EXISTS {}", name(plan)))
        .await?;
    work.patience.set(Patience::UntilStopped);
    Ok(())
}

/// Lets writers back in after a cut-over that did not reach its point of no return.
pub async fn reopen(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    open(work, conn, plan).await?;
    conn.exec(&checkpoint::advance_sql(
        plan.job,
        Stage::Working,
        &Phase::Follow.name(),
    ))
    .await
    .map(drop)
}

/// Lets writers in to the new tables, and notes how long they were shut out.
pub async fn open_after_swap(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    open(work, conn, plan).await?;
    let now: i64 = conn.one(NOW).await?;
    let closed_at: Option<i64> = cursor::get(conn, plan.job, CLOSED_AT).await?;
    if cursor::get::<i64>(conn, plan.job, CLOSED_FOR)
        .await?
        .is_none()
    {
        let millis = now - closed_at.unwrap_or(now);
        cursor::put(conn, plan.job, CLOSED_FOR, &millis).await?;
        tracing::info!(job = %plan.job, "cut over; the gate was closed for {millis} ms");
    }
    Ok(())
}
