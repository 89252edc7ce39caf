//! The blackout: a time in which the swapped tables do not exist. Statements on them then fail at once,
//! where under a lock they would wait, and go on with the old IDs that they hold.

use std::time::Duration;

use super::gate;
use crate::{
    db::Conn,
    error::Result,
    queue::cursor,
    rewrite::{
        alter,
        plan::{Member, Plan},
        sql,
    },
    table::{Definition, Table},
    work::Work,
};

/// The cursor that holds the database's time, in milliseconds, at a moment when the tables were gone.
const DARK_SINCE: &str = "dark_since";

/// Call once they are gone, with no table locked. After a crash it waits only for the rest.
pub(super) async fn wait_out(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    millis: u32,
) -> Result<()> {
    let now = gate::now(conn).await?;
    let since: Option<i64> = cursor::get(conn, plan.job, DARK_SINCE).await?;
    if since.is_none() {
        cursor::put(conn, plan.job, DARK_SINCE, &now).await?;
    }
    let past = (now - since.unwrap_or(now) - 1).clamp(0, millis.into());
    work.wait_for(Some("the end of the blackout".into()));
    let left = Duration::from_millis((i64::from(millis) - past).unsigned_abs());
    work.rest(conn, left).await.map(|()| work.wait_for(None))
}

/// The members whose names someone has given to another table meanwhile, as an application may that
/// creates its schema at its start. Those lose their foreign keys, whose names are needed too.
pub(super) async fn disarm_intruders<'a>(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &'a Plan,
) -> Result<Vec<&'a Member>> {
    let mut members = Vec::new();
    for (member, _) in plan.swapped() {
        if !Table::exists(conn, &member.name).await? {
            continue;
        }
        members.push(member);
        if (Table::read(conn, &member.name).await?).is_some_and(|table| table.objection().is_none())
        {
            let definition = Definition::read(conn, &member.name).await?;
            alter::in_place(
                work,
                conn,
                plan,
                sql::swap::drop_every_foreign_key(&member.name, &definition),
            )
            .await?;
        }
    }
    Ok(members)
}
