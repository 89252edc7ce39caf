//! Puts idmill's own triggers on tables, and takes them off. Both can be repeated.

use super::{
    locks::Changes,
    plan::Plan,
    sql::{self, triggers::OwnTrigger},
};
use crate::{
    attach,
    db::{Conn, Evaluation, Ident, TableName},
    error::{Result, number},
    table::{Table, Trigger},
    work::Work,
};

/// Every trigger that the job may have before its swap.
pub fn names(plan: &Plan) -> Vec<TableName> {
    let on_shadows = (plan.swapped())
        .flat_map(|(member, _)| sql::triggers::for_shadow(plan, member, &member.shadow));
    (sql::triggers::for_capture(plan).into_iter())
        .chain(sql::triggers::for_gate(plan))
        .chain(on_shadows)
        .map(|trigger| trigger.name)
        .collect()
}

/// What it takes to create those that are missing.
pub async fn additions(conn: &mut Conn, plan: &Plan, triggers: &[OwnTrigger]) -> Result<Changes> {
    let mut tables = Vec::new();
    for triggers in triggers.chunk_by(|a, b| a.table == b.table) {
        let present = Trigger::names(conn, &triggers[0].table).await?;
        let missing = lacking(triggers, &present);
        let Some(first) = missing.first() else {
            continue;
        };
        let table = Table::read(conn, &first.table).await?;
        let columns = table.map(|table| table.columns).unwrap_or_default();
        let supplier = attach::supplier_among(&present);
        let creates: Vec<String> = (missing.iter())
            .filter_map(|trigger| {
                sql::triggers::create(plan, conn.dialect(), trigger, &columns, supplier)
            })
            .collect();
        if !creates.is_empty() {
            tables.push((first.table.clone(), creates));
        }
    }
    let evaluation = Some(Evaluation::for_own_triggers());
    Ok(Changes { tables, evaluation })
}

/// What it takes to drop those that are on the tables that they name, the last first.
pub async fn removals(conn: &mut Conn, mut triggers: Vec<OwnTrigger>) -> Result<Changes> {
    let mut changes = Changes::default();
    triggers.sort_by(|a, b| a.table.cmp(&b.table));
    for triggers in triggers.chunk_by(|a, b| a.table == b.table) {
        let table = &triggers[0].table;
        let present = Trigger::names(conn, table).await?;
        let drops: Vec<String> = (triggers.iter().rev())
            .filter(|trigger| present.contains(&trigger.name.table))
            .map(|trigger| sql::objects::drop_trigger(&trigger.name))
            .collect();
        if !drops.is_empty() {
            changes.tables.push((table.clone(), drops));
        }
    }
    Ok(changes)
}

/// For a table that the application does not use.
pub async fn install(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    triggers: &[OwnTrigger],
) -> Result<()> {
    let Changes { tables, evaluation } = additions(conn, plan, triggers).await?;
    for create in tables.iter().flat_map(|(_, creates)| creates) {
        work.ddl_under(conn, evaluation.as_ref(), create).await?;
    }
    Ok(())
}

/// Those of `triggers`, which are all of one table, that do not exist.
pub async fn missing<'a>(
    conn: &mut Conn,
    triggers: &'a [OwnTrigger],
) -> Result<Vec<&'a OwnTrigger>> {
    let Some(first) = triggers.first() else {
        return Ok(Vec::new());
    };
    Ok(lacking(
        triggers,
        &Trigger::names(conn, &first.table).await?,
    ))
}

fn lacking<'a>(triggers: &'a [OwnTrigger], present: &[Ident]) -> Vec<&'a OwnTrigger> {
    let is_missing = |trigger: &&OwnTrigger| !present.contains(&trigger.name.table);
    triggers.iter().filter(is_missing).collect()
}

/// From whichever table has them now, which should be one that the application does not use.
pub async fn remove(work: &Work<'_>, conn: &mut Conn, triggers: &[OwnTrigger]) -> Result<()> {
    for trigger in triggers.iter().rev() {
        match work
            .ddl(conn, &sql::objects::drop_trigger(&trigger.name))
            .await
        {
            // MySQL minds that the schema is gone, and with it the trigger.
            Err(error) if error.number() == Some(number::NO_SUCH_DATABASE) => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

/// What it takes to drop every trigger of the job from the tables that the application uses, whether or
/// not the swap is done, and from the shadows that are about to become those.
pub async fn clearing(conn: &mut Conn, plan: &Plan, has_landed: bool) -> Result<Changes> {
    let mut triggers = sql::triggers::for_capture(plan);
    triggers.extend(sql::triggers::for_gate(plan));
    for (member, swap) in plan.swapped() {
        let table = if has_landed {
            &swap.landing
        } else {
            &member.name
        };
        triggers.extend(sql::triggers::for_shadow(plan, member, table));
    }
    removals(conn, triggers).await
}
