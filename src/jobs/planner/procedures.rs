//! Which stored procedures a job's triggers call. They need grants that are optional.

use super::survey::Survey;
use crate::{
    db::Conn,
    error::Result,
    rewrite::{
        MANY_TABLES,
        plan::{Capture, Plan},
    },
    table::Grants,
    work::Report,
};

/// Puts into the plan those that would help, or warns of what their lack costs.
pub async fn choose(
    conn: &mut Conn,
    survey: &Survey,
    plan: &mut Plan,
    report: &mut Report,
) -> Result<()> {
    if plan.capture == Capture::Triggers && conn.dialect().triggers_clash_under_table_locks() {
        let cost = "While the job's triggers are on these tables, a write under LOCK TABLES can fail \
                    with error 1442";
        plan.has_log_procedure = is_allowed(conn, plan, report, cost).await?;
    }
    if survey.graph.tables().len() > MANY_TABLES {
        let cost = "With so many tables the cut-over stops writes for much longer";
        plan.has_gate_procedure = is_allowed(conn, plan, report, cost).await?;
    }
    Ok(())
}

async fn is_allowed(conn: &mut Conn, plan: &Plan, report: &mut Report, cost: &str) -> Result<bool> {
    let (grants, home) = (Grants::read(conn).await?, &plan.names.log.schema);
    let missing = grants.missing(&["CREATE ROUTINE", "ALTER ROUTINE", "EXECUTE"], home, None);
    if !missing.is_empty() {
        report.warnings.push(format!(
            "{cost}, unless the account {} first gets GRANT {} ON {}.*.",
            grants.account,
            missing.join(", "),
            home.label()
        ));
    }
    Ok(missing.is_empty())
}
