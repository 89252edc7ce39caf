//! The gate: `BEFORE` triggers that fail every write to the job's tables while it is closed.
//!
//! Up to the point of no return it is closed by holding a named lock, so it opens at once, and by
//! itself if the daemon dies. From there on a flag row keeps it closed through any crash. Neither
//! needs DDL, which a client that had met the gate and not rolled back could block for good.
//!
//! It signals 1205, a lock time-out, which clients retry and which promises no rollback. It fires
//! before the row is written, because a handler in the user's own trigger may swallow the error.
//! A statement that waited for the swap's locks holds old IDs, so it is turned away although it
//! reaches the gate after that has opened.

use crate::{
    db::{Conn, Evaluation},
    error::{Error, Result},
    queue::{Phase, Stage, checkpoint, cursor},
    rewrite::{plan::Plan, sql},
    work::{Patience, Work},
};

/// The cursor that holds the database's time, in milliseconds, when the gate last closed.
const CLOSED_AT: &str = "gate_closed_at";

/// All of it but the triggers, which must not exist yet.
pub async fn create(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    work.ddl(conn, &sql::gate::create_flag(plan)).await?;
    if plan.has_gate_procedure {
        work.ddl(conn, &sql::objects::drop_procedure(&plan.names.gate))
            .await?;
        let (evaluation, create) = (
            Evaluation::for_own_triggers(),
            sql::triggers::create_gate_procedure(plan),
        );
        work.ddl_under(conn, Some(&evaluation), &create).await?;
    }
    Ok(())
}

/// Closes it, and waits for the writers that are through it. Readers go on.
pub(super) async fn close(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    note_closing(conn, plan).await?;
    lock(conn, plan).await?;
    conn.exec_waiting(work.gate_budget(), &sql::gate::wait_for_writers(plan))
        .await
}

/// After this, a new owner sees to it that the gate is open.
pub(super) async fn note_closing(conn: &mut Conn, plan: &Plan) -> Result<()> {
    let now = now(conn).await?;
    conn.exec(&format!(
        "START TRANSACTION; {}; {}; COMMIT",
        checkpoint::advance_sql(plan.job, Stage::Gated, Phase::Follow),
        cursor::put_sql(plan.job, CLOSED_AT, &now)
    ))
    .await
    .map(drop)
}

/// The database's time, in milliseconds.
pub(super) async fn now(conn: &mut Conn) -> Result<i64> {
    conn.one("SELECT ROUND(UNIX_TIMESTAMP(SYSDATE(3)) * 1000)")
        .await
}

pub(super) async fn lock(conn: &mut Conn, plan: &Plan) -> Result<()> {
    match conn.one(&sql::gate::take(plan)).await? {
        true => Ok(()),
        false => Err(Error::Later("another session holds the gate's lock".into())),
    }
}

/// Lets writers back in after a cut-over that did not reach its point of no return.
pub async fn reopen(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    work.patience.set(Patience::Endless);
    // The flag is set one statement before that point is recorded.
    let is_shut = async |conn: &mut Conn| conn.first(&sql::gate::is_shut(plan)).await;
    if work.persist(conn, "the gate", is_shut).await? == Some(true) {
        lock(conn, plan).await?;
        work.ddl(conn, &sql::gate::set_flag(plan, false)).await?;
    }
    let advance = checkpoint::advance_sql(plan.job, Stage::Working, Phase::Follow);
    open(work, conn, plan, &advance).await
}

/// Not even shutdown interrupts this.
async fn open(work: &Work<'_>, conn: &mut Conn, plan: &Plan, record: &str) -> Result<()> {
    work.ddl(conn, &format!("{}; {record}", sql::gate::release(plan)))
        .await?;
    work.patience.set(Patience::UntilStopped);
    Ok(())
}

/// Lets writers in to the new tables. Returns for how many milliseconds they were shut out.
pub(super) async fn open_after_swap(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<i64> {
    if let Some(millis) = cursor::get(conn, plan.job, cursor::GATE_CLOSED_FOR).await? {
        return Ok(millis);
    }
    work.patience.set(Patience::Endless);
    work.ddl(conn, &sql::gate::open_after_swap(plan)).await?;
    let closed_at: Option<i64> = cursor::get(conn, plan.job, CLOSED_AT).await?;
    let now = now(conn).await?;
    let millis = now - closed_at.unwrap_or(now);
    let record = cursor::put_sql(plan.job, cursor::GATE_CLOSED_FOR, &millis);
    open(work, conn, plan, &record).await?;
    tracing::info!(job = %plan.job, "cut over; the gate was closed for {millis} ms");
    Ok(millis)
}
