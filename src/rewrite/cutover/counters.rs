//! The AUTO_INCREMENT counters of the new tables. One may have to be above its table's largest row, so
//! that it does not hand those values out again.

use crate::{
    db::{Conn, TableName},
    error::Result,
    rewrite::{
        alter,
        map::origin,
        plan::{Map, Member, Newer, Plan, Swap},
        sql,
    },
    table::{Definition, Table},
    work::Work,
};

/// Whether the shadow is still in a staging schema.
pub(super) async fn is_staged(conn: &mut Conn, member: &Member, swap: &Swap) -> Result<bool> {
    Ok(member.shadow != swap.landing && !Table::exists(conn, &swap.landing).await?)
}

/// The map that gives the member's counter other values, if one does.
fn map_of_counter<'a>(plan: &'a Plan, member: &Member) -> Option<&'a Map> {
    Some(&plan.maps[member.rewrite(&member.own_counter()?.name)?.map])
}

/// Gives each shadow its original's counter, unless that is to count other IDs. An attempt does this
/// beforehand too, which leaves only the busy tables' for behind the gate.
pub(super) async fn align(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for (member, swap) in (plan.swapped()).filter(|(member, _)| member.own_counter().is_some()) {
        let is_other = |map: &Map| {
            swap.attachment.is_some() || matches!(map.newer(), Some(Newer::Counted { .. }))
        };
        if map_of_counter(plan, member).is_some_and(is_other) {
            continue;
        }
        let shadow = match is_staged(conn, member, swap).await? {
            true => &member.shadow,
            false => &swap.landing,
        };
        if let Some(next) = Definition::read(conn, &member.name).await?.auto_increment
            && Definition::read(conn, shadow).await?.auto_increment != Some(next)
        {
            set(work, conn, plan, shadow, next).await?;
        }
    }
    Ok(())
}

/// Takes a reverted key's counter past all that its map has given, to rows that are gone too. Call it
/// after a replay, with no table locked.
pub(super) async fn raise(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for (member, _) in plan.swapped() {
        if let Some(map) = map_of_counter(plan, member)
            && let Some(next) = origin::next_counted(conn, map).await?
            && let Ok(next) = u64::try_from(next)
            && Definition::read(conn, &member.shadow)
                .await?
                .auto_increment
                .unwrap_or(1)
                < next
        {
            set(work, conn, plan, &member.shadow, next).await?;
        }
    }
    Ok(())
}

async fn set(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    shadow: &TableName,
    next: u64,
) -> Result<()> {
    alter::plainly(work, conn, plan, &sql::swap::set_counter(shadow, next)).await
}
