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

/// Builds the indexes that allow duplicates, where they cannot wait for the unique ones.
///
/// Cascades are followed through them. And MySQL would copy the table to add an indexed expression
/// together with a unique index, which is slow and moves a TIMESTAMP in a repeated hour.
pub async fn add_first(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let cannot_wait = |(member, swap): &(&Member, &Swap)| -> bool {
        let mut links = plan.links.iter();
        links.any(|link| link.child == member.id || link.exposed_parent == Some(member.id))
            || swap.definition.indexed_expressions().next().is_some()
    };
    let tables = plan.swapped().filter(cannot_wait).collect();
    add(work, conn, plan, tables, &[Role::Index]).await
}

/// Builds all that are missing. Those of one table share a statement, which reads it once.
pub async fn add_rest(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    add(work, conn, plan, plan.swapped().collect(), &Role::INDEXES).await
}

/// The largest table goes first.
async fn add(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    mut tables: Vec<(&Member, &Swap)>,
    roles: &[Role],
) -> Result<()> {
    tables.retain(|(_, swap)| swap.late_indexes(roles).next().is_some());
    tables.sort_by_key(|(member, _)| std::cmp::Reverse(member.estimated_rows));
    let build = async |conn: &mut Conn, (member, swap): (&Member, &Swap)| -> Result<()> {
        let built = Definition::read(conn, &member.shadow).await?;
        let Some(statement) = sql::shadow::add_indexes(member, swap, roles, &built) else {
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
