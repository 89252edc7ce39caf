//! Capture: turns each change to the job's tables into entries of the work table.
//!
//! These functions are all that the rest of the engine knows of how that is done.

mod triggers;

use super::{
    plan::{Capture, Plan},
    sql,
};
use crate::{
    db::{Conn, TableName},
    error::Result,
    work::Work,
};

/// Creates the log and the work table, as far as they are missing.
pub async fn create_logs(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for statement in sql::log::create(plan) {
        work.ddl(conn, &statement).await?;
    }
    Ok(())
}

/// Once this returns, every change is either visible to a new statement or will be collected.
pub async fn start(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    create_logs(work, conn, plan).await?;
    match plan.capture {
        Capture::Triggers => triggers::start(work, conn, plan).await,
    }
}

/// Brings every change committed before the call into the work table. Returns whether there was any.
pub async fn collect(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<bool> {
    match plan.capture {
        Capture::Triggers => triggers::collect(work, conn, plan).await,
    }
}

/// A table whose changes may have been missed, and what has happened to it.
pub async fn find_damage(conn: &mut Conn, plan: &Plan) -> Result<Option<(TableName, String)>> {
    match plan.capture {
        Capture::Triggers => triggers::find_damage(conn, plan).await,
    }
}

/// Leaves nothing on the user's tables. It can be repeated, and needs no [`start`] before it.
pub async fn stop(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    match plan.capture {
        Capture::Triggers => triggers::stop(work, conn, plan).await,
    }
}
