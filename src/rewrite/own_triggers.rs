//! Puts idmill's own triggers on tables, and takes them off. Both can be repeated.

use super::{
    plan::Plan,
    sql::{self, triggers::OwnTrigger},
};
use crate::{
    db::{Conn, Evaluation, TableName},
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

pub async fn install(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    triggers: &[OwnTrigger],
) -> Result<()> {
    let evaluation = Evaluation::for_own_triggers();
    for triggers in triggers.chunk_by(|a, b| a.table == b.table) {
        let missing = missing(conn, triggers).await?;
        let Some(first) = missing.first() else {
            continue;
        };
        let table = Table::read(conn, &first.table).await?;
        let columns = table.map(|table| table.columns).unwrap_or_default();
        for trigger in missing {
            if let Some(create) = sql::triggers::create(plan, conn.dialect(), trigger, &columns) {
                work.ddl_under(conn, Some(&evaluation), &create).await?;
            }
        }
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
    let present = Trigger::names(conn, &first.table).await?;
    let is_missing = |trigger: &&OwnTrigger| !present.contains(&trigger.name.table);
    Ok(triggers.iter().filter(is_missing).collect())
}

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
