//! Rekey: replaces a table's key values, and every reference to them, while it is in use.

use super::{
    planner::{self, Change, Spec, spec::Goal},
    preflight,
};
use crate::{
    db::Conn,
    error::Result,
    queue::claims::Pending,
    rewrite::plan::Plan,
    work::{Report, Work, reserving},
};

pub async fn plan(
    work: &Work<'_>,
    conn: &mut Conn,
    job: &Pending,
    report: &mut Report,
) -> Result<Plan> {
    let mut spec: Spec = preflight::read_spec(job, r#"{"table": "shop.customer"}"#)?;
    // Like the references, these wait for the job that changes the tables.
    if spec.goal() == Goal::Map {
        (spec.new_rows, spec.blackout_ms) = (None, None);
    }
    let change = Change::Rekey(reserving::generator(conn, &job.generator).await?);
    planner::plan(work, conn, &spec, &change, report).await
}
