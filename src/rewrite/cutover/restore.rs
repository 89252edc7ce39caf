//! Gives the new tables the foreign keys and the triggers of the old, and those that are to stay. It can
//! be repeated.

use crate::{
    db::{Conn, Dialect, TableName},
    error::Result,
    rewrite::{
        alter,
        lasting::{self, Spans},
        plan::Plan,
        sql,
    },
    table::{Definition, ForeignKey, Trigger, definition::Role},
    work::Work,
};

/// What the new tables are called at present.
#[derive(Clone, Copy)]
pub enum Onto {
    /// The RENAME is still to come, and will take it all along.
    Shadows,
    Tables,
}

impl Onto {
    pub fn name<'a>(self, plan: &'a Plan, table: &'a TableName) -> &'a TableName {
        let swapped = plan.swapped().find(|(member, _)| member.name == *table);
        match (self, swapped) {
            (Self::Shadows, Some((_, swap))) => &swap.landing,
            _ => table,
        }
    }
}

pub async fn restore(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    onto: Onto,
    spans: &Spans,
) -> Result<()> {
    for (child, keys) in plan.foreign_keys_by_child() {
        let child = onto.name(plan, child);
        let definition = Definition::read(conn, child).await?;
        let missing: Vec<ForeignKey> = (keys.into_iter())
            .filter(|key| !definition.has(Role::ForeignKey, &key.name))
            .map(|key| {
                let mut key = key.clone();
                key.parent = onto.name(plan, &key.parent).clone();
                key
            })
            .collect();
        alter::add_foreign_keys(work, conn, plan, child, &Vec::from_iter(&missing)).await?;
    }
    for (member, swap) in plan.swapped() {
        if swap.triggers.is_empty() && lasting::names(plan, member, swap).is_empty() {
            continue;
        }
        let table = onto.name(plan, &member.name);
        let present = Trigger::names(conn, table).await?;
        let on = (member, table, present.as_slice());
        lasting::translate(work, conn, plan, on, spans).await?;
        for trigger in (swap.triggers.iter()).filter(|trigger| !present.contains(&trigger.name)) {
            let name = table.sibling(trigger.name.as_str());
            work.ddl(conn, &sql::objects::drop_trigger(&name)).await?;
            trigger.create(conn, &trigger.name, table).await?;
        }
        let first_after = (swap.triggers.iter()).find(|trigger| trigger.moment() == "AFTER INSERT");
        lasting::attach(
            work,
            conn,
            plan,
            on,
            first_after.map(|trigger| &trigger.name),
        )
        .await?;
    }
    Ok(())
}

/// Whether the swap does under its own locks all that would need another later. The gate is then gone
/// when they end, so it must have no statement to turn away.
pub fn ends_locked(plan: &Plan, dialect: Dialect) -> bool {
    dialect.renames_locked_tables() && (plan.maps.is_empty() || plan.blackout_ms.is_some())
}

/// The defaults themselves are right already, so a refusal must not keep the job from ending.
pub async fn restate_defaults(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for default in &plan.stated_defaults {
        let statement = default.restate_sql();
        match work
            .ddl_under(conn, Some(&default.settings), &statement)
            .await
        {
            Err(error) if !error.is_transient() => {
                tracing::warn!(job = %plan.job, "cannot run {statement}: {error}");
            }
            outcome => outcome?,
        }
    }
    Ok(())
}
