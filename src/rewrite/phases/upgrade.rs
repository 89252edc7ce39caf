//! Takes over the tables of a job that version 1 planned, and that has not passed its point of no
//! return. Each step can be repeated.

use crate::{
    db::{Conn, Conventions, join},
    error::Result,
    queue::{Phase, Stage, State, checkpoint, cursor},
    rewrite::{
        capture,
        cutover::gate,
        own_triggers,
        plan::Plan,
        shadow::{self, rehearsal},
        sql,
        sync::{cascade, copy, verify},
        unchanged,
    },
    table::{Table, Trigger},
    work::Work,
};

pub async fn take_over(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &mut Plan,
    phase: Phase,
    conventions: &Conventions,
) -> Result<()> {
    unchanged::check_tables(conn, plan).await?;
    let is_doubtful = complete(conn, plan, conventions).await?;
    plan.conventions = Some(conventions.clone());
    renew_gate(work, conn, plan, phase).await?;
    if phase >= Phase::Capture {
        capture::create_logs(work, conn, plan).await?;
        // Its triggers could log the wrong half of a repeated hour.
        let logs_timestamps =
            (plan.slots.iter()).any(|slot| slot.column_type.starts_with("timestamp"));
        if is_doubtful || logs_timestamps {
            start_over(work, conn, plan).await?;
        } else {
            mend(work, conn, plan, phase).await?;
        }
    }
    if phase == Phase::Prepare {
        // An earlier try may have got this far.
        capture::stop(work, conn, plan).await?;
    }
    Ok(())
}

/// Its triggers and its flag have another form now. The triggers are put in again when they are wanted.
async fn renew_gate(work: &Work<'_>, conn: &mut Conn, plan: &Plan, phase: Phase) -> Result<()> {
    let removals = own_triggers::removals(conn, sql::triggers::for_gate(plan)).await?;
    removals.make(work, conn, plan).await?;
    work.ddl(conn, &sql::objects::drop_table(&plan.names.gate))
        .await?;
    match phase > Phase::Capture {
        true => gate::create(work, conn, plan).await,
        false => Ok(()),
    }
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
        let unasked = shadow::plan_computing(conn, conventions, &table, member).await?;
        is_doubtful |= !unasked.is_empty() || !member.lookups.is_empty();
    }
    Ok(is_doubtful)
}

/// Keeps the copy.
async fn mend(work: &Work<'_>, conn: &mut Conn, plan: &Plan, phase: Phase) -> Result<()> {
    rehearsal::foreign_keys(work, conn, plan).await?;
    for (member, _) in plan.swapped() {
        let triggers = sql::triggers::for_shadow(plan, member, &member.shadow);
        own_triggers::remove(work, conn, &triggers).await?;
        if phase > Phase::Index {
            own_triggers::install(work, conn, plan, &triggers).await?;
        }
    }
    // Version 1 forgot its orphans, and could end a watch too soon.
    if phase > Phase::Index {
        cascade::watch_all(work, conn, plan).await?;
    }
    Ok(())
}

/// Copies afresh, with new triggers. The maps stay, less their kept orphans, which may gain a parent unseen.
async fn start_over(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let job = plan.job;
    tracing::warn!(job = %job, "the earlier release may have computed values wrongly; copying again");
    let mut statements = vec![
        cursor::forget_group_sql(job, copy::CURSORS),
        cursor::forget_group_sql(job, verify::CURSORS),
        cursor::forget_sql(job, unchanged::HELPER_FINGERPRINTS),
        sql::log::delete_all_but_keys(plan),
        checkpoint::advance_sql(job, Stage::Working, Phase::Prepare),
    ];
    for map in plan.maps.iter().filter(|map| map.keeps_orphans()) {
        if Table::exists(conn, &map.table).await? {
            statements.push(sql::orphans::unmap_all(map));
        }
    }
    checkpoint::show_state(conn, job, State::Running).await?;
    conn.exec(&format!(
        "START TRANSACTION; {}; COMMIT",
        join(statements, "; ")
    ))
    .await?;
    capture::stop(work, conn, plan).await
}
