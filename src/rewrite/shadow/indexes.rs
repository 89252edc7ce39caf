//! The indexes that are built after the copy.

use super::refusal::{cannot_build, require_exact};
use crate::{
    db::Conn,
    error::Result,
    rewrite::{
        alter,
        plan::{Member, Plan, Swap},
        sql,
    },
    table::{Definition, Directory, Outline, definition::Role},
    work::{Work, sharing},
};

/// Builds those of one role that are missing, the largest table's first.
pub async fn add(work: &Work<'_>, conn: &mut Conn, plan: &Plan, role: Role) -> Result<()> {
    let mut tables: Vec<(&Member, &Swap)> = plan.swapped().collect();
    tables.retain(|(_, swap)| swap.late_indexes(role).next().is_some());
    tables.sort_by_key(|(member, _)| std::cmp::Reverse(member.estimated_rows));
    let build = async |conn: &mut Conn, (member, swap): (&Member, &Swap)| -> Result<()> {
        let built = Definition::read(conn, &member.shadow).await?;
        let Some(statement) = sql::shadow::add_indexes(member, swap, role, &built) else {
            return Ok(());
        };
        let outcome = match &member.evaluation {
            Some(evaluation) => {
                (alter::leniently(work, conn, Some(evaluation), &statement).await).map(drop)
            }
            None => alter::plainly(work, conn, plan, &statement).await,
        };
        outcome.map_err(|error| cannot_build(plan, member, error))
    };
    sharing::share_out(work, conn, tables, build).await
}

/// Call once all are built. A shadow must then read as its original does, but for the rewritten
/// columns and the foreign keys.
pub async fn finish(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for (member, swap) in plan.swapped() {
        let built = Definition::read(conn, &member.shadow).await?;
        if let Some(statement) = sql::shadow::drop_counter_index(member, &built) {
            alter::plainly(work, conn, plan, &statement).await?;
        }
        let (mut original, retyped) = (Directory::as_built(&swap.definition), member.retyped());
        original
            .items
            .retain(|item| item.role() != Role::ForeignKey);
        let built = Outline::of(&Definition::read(conn, &member.shadow).await?, &retyped);
        let difference = Outline::expected(&original, &retyped).difference(&built);
        require_exact(&member.name.label(), difference)?;
    }
    for member in &plan.members {
        // Without statistics the application's first queries would get poor plans.
        work.ddl(conn, &sql::objects::analyze(&member.shadow))
            .await?;
    }
    Ok(())
}
