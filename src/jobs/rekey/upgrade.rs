//! Takes over a job that version 1 planned, and that has not passed its point of no return.
//!
//! Each step can be repeated. The caller then stores the plan, whose conventions show that it is done.

use super::{
    Phase, Rekey, copy,
    hooks::placeholders_sql,
    plan::{Plan, Stream},
    planning, unchanged, verify,
};
use crate::{
    db::{Conn, Conventions, join},
    error::Result,
    queue::{Stage, State, checkpoint, cursor},
    table::{Table, Trigger},
    work::Work,
};

pub async fn upgrade(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &mut Plan,
    phase: Phase,
    conventions: Conventions,
) -> Result<()> {
    if plan.spec.changes_tables() {
        Rekey::new(work, plan).check_tables(conn).await?;
        let is_doubtful = complete(conn, plan, &conventions).await?;
        let rekey = Rekey::new(work, plan);
        // They lack what MySQL needs for a NOT NULL generated column, and are put in again when wanted.
        rekey.remove(conn, &plan.gate_hooks()).await?;
        if phase >= Phase::Capture {
            rekey.create_logs(conn).await?;
            // Its triggers could log the wrong half of a repeated hour.
            let logs_timestamps = plan.slots.iter().any(|slot| slot.starts_with("timestamp"));
            if is_doubtful || logs_timestamps {
                start_over(&rekey, conn).await?;
            } else {
                mend(&rekey, conn, phase).await?;
            }
        }
        if phase == Phase::Prepare {
            // An earlier try may have got this far.
            rekey.remove(conn, &plan.capture_hooks()).await?;
        }
    }
    plan.conventions = Some(conventions);
    Ok(())
}

/// Adds what version 1 did not record. Returns whether it may have computed anything wrongly and not
/// noticed: it used UTC and its own mode, and never verified an index.
async fn complete(conn: &mut Conn, plan: &mut Plan, conventions: &Conventions) -> Result<bool> {
    let mut is_doubtful = false;
    for member in &mut plan.members {
        let (Some(swap), Some(table)) = (&mut member.swap, Table::read(conn, &member.name).await?)
        else {
            continue;
        };
        swap.triggers = Trigger::read_all(conn, &member.name).await?;
        is_doubtful |= table.computes_local_times(&swap.definition);
        let unasked = planning::plan_computing(conn, conventions, &table, member).await?;
        is_doubtful |= !unasked.is_empty() || !member.lookups.is_empty();
    }
    Ok(is_doubtful)
}

/// Keeps the copy.
async fn mend(rekey: &Rekey<'_>, conn: &mut Conn, phase: Phase) -> Result<()> {
    let plan = rekey.plan;
    rekey.rehearse_foreign_keys(conn).await?;
    for (member, _) in plan.swapped() {
        let columns = Table::read(conn, &member.shadow)
            .await?
            .map(|table| table.columns);
        let seals = plan.seal_hooks(member.number, &member.shadow);
        if !placeholders_sql(&columns.unwrap_or_default()).is_empty() {
            rekey.remove(conn, &seals).await?;
        }
        if phase > Phase::Index {
            rekey.install(conn, &seals).await?;
        }
    }
    Ok(())
}

/// Copies afresh, with new triggers. The map stays, less its kept orphans, which may gain a parent unseen.
async fn start_over(rekey: &Rekey<'_>, conn: &mut Conn) -> Result<()> {
    let (plan, job) = (rekey.plan, rekey.plan.job);
    tracing::warn!(job = %job, "the earlier release may have computed values wrongly; copying again");
    let mut statements = vec![
        cursor::forget_group_sql(job, copy::GROUP),
        cursor::forget_group_sql(job, verify::GROUP),
        cursor::forget_sql(job, unchanged::SEALS),
        // The parents' keys still tell a deleted parent from an orphan.
        format!(
            "DELETE FROM {} WHERE stream <> {}",
            plan.names.work,
            Stream::Dirty(0).code()
        ),
        checkpoint::advance_sql(job, Stage::Working, Phase::Prepare),
    ];
    if plan.keeps_orphans() && Table::exists(conn, &plan.names.map).await? {
        statements.push(format!(
            "DELETE FROM {} WHERE new_id = old_id",
            plan.names.map
        ));
    }
    checkpoint::show_state(conn, job, State::Running).await?;
    conn.exec(&format!(
        "START TRANSACTION; {}; COMMIT",
        join(statements, "; ")
    ))
    .await?;
    rekey.remove(conn, &plan.capture_hooks()).await
}
