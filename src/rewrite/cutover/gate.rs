//! The gate: `BEFORE` triggers that fail every write to the job's tables while it is closed.
//!
//! Up to the point of no return it is closed by holding a named lock, so it opens at once, and by
//! itself if the daemon dies. From there on a flag row keeps it closed through any crash. Neither
//! needs DDL, which a client that had met the gate and not rolled back could block for good.
//!
//! It signals 1205, a lock time-out, which clients retry and which promises no rollback. It fires
//! before the row is written, because a handler in the user's own trigger may swallow the error.

use crate::{
    db::Conn,
    error::{Error, Result},
    queue::{Phase, Stage, checkpoint, cursor},
    rewrite::{locks, plan::Plan, sql},
    work::{Patience, Work},
};

/// The cursor that holds the database's time, in milliseconds, when the gate last closed.
const CLOSED_AT: &str = "gate_closed_at";
/// The cursor that holds how long the gate was closed for the swap.
const CLOSED_FOR: &str = "gate_closed_for";
const NOW: &str = "SELECT ROUND(UNIX_TIMESTAMP(SYSDATE(3)) * 1000)";

pub async fn create_flag(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    work.ddl(conn, &sql::gate::create_flag(plan)).await
}

/// One try, which gives up if a transaction on the tables stays open.
pub(super) async fn close(conn: &mut Conn, plan: &Plan) -> Result<()> {
    let now: i64 = conn.one(NOW).await?;
    conn.exec(&format!(
        "START TRANSACTION; {}; {}; COMMIT",
        checkpoint::advance_sql(plan.job, Stage::Gated, Phase::Follow),
        cursor::put_sql(plan.job, CLOSED_AT, &now)
    ))
    .await?;
    lock(conn, plan).await?;
    // This waits for the writers in flight, and finds any reader that would hold the swap up.
    locks::wait_out(conn, &sql::gate::lock_out_everyone(plan)).await
}

pub(super) async fn lock(conn: &mut Conn, plan: &Plan) -> Result<()> {
    match sql::gate::lock(plan).acquire(conn, 0).await? {
        true => Ok(()),
        false => Err(Error::Later("another session holds the gate's lock".into())),
    }
}

/// Lets writers back in after a cut-over that did not reach its point of no return.
pub async fn reopen(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let advance = checkpoint::advance_sql(plan.job, Stage::Working, Phase::Follow);
    open(work, conn, plan, &advance).await
}

/// Not even shutdown interrupts this.
async fn open(work: &Work<'_>, conn: &mut Conn, plan: &Plan, record: &str) -> Result<()> {
    work.patience.set(Patience::Endless);
    work.ddl(conn, &format!("{}; {record}", sql::gate::release(plan)))
        .await?;
    work.patience.set(Patience::UntilStopped);
    Ok(())
}

/// Lets writers in to the new tables, and notes how long they were shut out.
pub(super) async fn open_after_swap(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    if closed_for(conn, plan).await?.is_some() {
        return Ok(());
    }
    work.patience.set(Patience::Endless);
    work.ddl(conn, &sql::gate::set_flag(plan, false)).await?;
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

/// In milliseconds. `None` until it has opened after the swap.
pub(super) async fn closed_for(conn: &mut Conn, plan: &Plan) -> Result<Option<i64>> {
    cursor::get(conn, plan.job, CLOSED_FOR).await
}
