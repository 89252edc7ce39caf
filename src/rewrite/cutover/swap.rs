//! The swap: past the point of no return, behind the closed gate.
//!
//! Each step looks at the catalogue first, so it can be repeated after a crash at any statement.

use super::gate;
use crate::{
    db::Conn,
    error::Result,
    queue::{Phase, Stage, checkpoint},
    rewrite::{
        alter, own_triggers,
        plan::{Member, Plan, Swap},
        sql,
    },
    table::{Definition, Table, Trigger, definition::Role},
    work::{Patience, Work},
};

pub async fn swap(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    work.patience.set(Patience::Endless);
    gate::lock(conn, plan).await?;
    // The RENAME is atomic, so one of its names tells for all.
    if let Some((_, first)) = plan.swapped().next()
        && !Table::exists(conn, &first.kept).await?
    {
        drop_foreign_keys(work, conn, plan).await?;
        for (member, swap) in plan.swapped() {
            ready_shadow(work, conn, plan, member, swap).await?;
        }
        work.ddl(conn, &sql::swap::rename(plan)).await?;
    }
    add_foreign_keys(work, conn, plan).await?;
    for (member, swap) in plan.swapped() {
        move_triggers(work, conn, member, swap).await?;
    }
    let advance = checkpoint::advance_sql(plan.job, Stage::Irreversible, Phase::Cleanup);
    conn.exec(&advance).await.map(drop)
}

/// Before the RENAME, which would take them along with the originals and rename some of them.
async fn drop_foreign_keys(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for (child, keys) in plan.foreign_keys_by_child() {
        let definition = Definition::read(conn, child).await?;
        let statement = sql::swap::drop_foreign_keys(plan, child, &definition, &keys);
        alter::in_place(work, conn, plan, statement).await?;
    }
    Ok(())
}

async fn ready_shadow(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    member: &Member,
    swap: &Swap,
) -> Result<()> {
    let landing = &swap.landing;
    let original = Definition::read(conn, &member.name).await?;
    if member.shadow != *landing {
        // The original's CHECKs hold the names that the shadow's need in this schema.
        let drop_checks = sql::swap::drop_checks(conn.dialect(), &member.name, &original);
        alter::in_place(work, conn, plan, drop_checks).await?;
        if !Table::exists(conn, landing).await? {
            // A table with triggers cannot change schema.
            own_triggers::remove(
                work,
                conn,
                &sql::triggers::for_shadow(plan, member, &member.shadow),
            )
            .await?;
            work.ddl(conn, &sql::swap::land(member, swap)).await?;
        }
        own_triggers::install(
            work,
            conn,
            plan,
            &sql::triggers::for_shadow(plan, member, landing),
        )
        .await?;
    }
    // The original's counter may be above its largest row, and must not hand those values out again.
    if let Some(next) = original
        .auto_increment
        .filter(|_| member.own_counter().is_some())
        && Definition::read(conn, landing).await?.auto_increment != Some(next)
    {
        alter::plainly(work, conn, plan, &sql::swap::set_counter(swap, next)).await?;
    }
    Ok(())
}

async fn add_foreign_keys(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for (child, mut keys) in plan.foreign_keys_by_child() {
        let definition = Definition::read(conn, child).await?;
        keys.retain(|key| !definition.has(Role::ForeignKey, &key.name));
        alter::add_foreign_keys(work, conn, plan, child, &keys).await?;
    }
    Ok(())
}

async fn move_triggers(
    work: &Work<'_>,
    conn: &mut Conn,
    member: &Member,
    swap: &Swap,
) -> Result<()> {
    if swap.triggers.is_empty() {
        return Ok(());
    }
    let moved = Trigger::names(conn, &member.name).await?;
    for trigger in (swap.triggers.iter()).filter(|trigger| !moved.contains(&trigger.name)) {
        let name = member.name.sibling(trigger.name.as_str());
        work.ddl(conn, &sql::objects::drop_trigger(&name)).await?;
        let what = format!("the trigger {}", trigger.name.label());
        let create =
            async |conn: &mut Conn| trigger.create(conn, &trigger.name, &member.name).await;
        work.persist(conn, &what, create).await?;
    }
    Ok(())
}
