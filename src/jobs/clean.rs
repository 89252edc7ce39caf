//! `job clean`: drops what an ended table job has kept.

use std::time::Duration;

use super::{Context, rekey, runner::Plan};
use crate::{
    db::{Conn, TableName},
    error::{Code, Result},
    queue::{Job, JobId, Kind, checkpoint},
    table::Table,
};

/// Returns the tables dropped. The job's row is then pruned like any other.
pub async fn clean(
    context: &Context,
    conn: &mut Conn,
    id: JobId,
    drops_map: bool,
) -> Result<Vec<TableName>> {
    let job = Job::get(conn, id).await?;
    let refuse = |why: String| -> Result<Vec<TableName>> {
        Err(Code::InvalidRequest
            .because(format!("cannot clean job {id}: {why}"))
            .into())
    };
    if job.kind == Kind::Allocate {
        return refuse("it is an allocation, and those are pruned after queue.retention".into());
    }
    if !job.state.has_ended() || job.command.is_some() {
        return refuse(format!(
            "it is {}; wait for it to end, or cancel it",
            job.state
        ));
    }
    let mut tables = match checkpoint::load(conn, id)
        .await?
        .map(|checkpoint| checkpoint.plan)
    {
        Some(Plan::Rekey(plan)) => plan.kept_tables(),
        _ => Vec::new(),
    };
    if drops_map {
        tables.push(rekey::map_name(conn.server().home()?, id));
    }
    // Dropping a large table takes as long as deleting its file.
    conn.set_timeout(
        context
            .settings()
            .tables
            .statement_timeout
            .0
            .max(Duration::from_secs(60)),
    );
    conn.exec("SET lock_wait_timeout = 30").await?;
    let mut dropped = Vec::new();
    for table in tables {
        if Table::exists(conn, &table).await? {
            conn.exec(&format!("DROP TABLE IF EXISTS {table}")).await?;
            dropped.push(table);
        }
    }
    checkpoint::forget(conn, id).await.map(|()| dropped)
}
