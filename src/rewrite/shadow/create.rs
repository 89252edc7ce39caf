//! Creates the shadows, empty and with few indexes.

use super::{cannot_build, directory, rehearsal};
use crate::{
    db::Conn,
    error::Result,
    rewrite::{
        alter,
        plan::{Member, Plan, Swap},
        sql,
    },
    table::Definition,
    work::Work,
};

/// Replaces any that exist.
pub async fn create(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for schema in plan.staging_schemas() {
        work.ddl(conn, &sql::objects::create_schema(schema)).await?;
    }
    if let Some(table) = &plan.names.documents {
        work.ddl(conn, &sql::documents::create(table)).await?;
    }
    if let Some(table) = &plan.names.stale {
        work.ddl(conn, &sql::stale::create_count(table)).await?;
    }
    for table in plan.summaries() {
        work.ddl(conn, &sql::objects::drop_table(table)).await?;
        work.ddl(conn, &sql::summary::create(table)).await?;
    }
    for member in &plan.members {
        work.ddl(conn, &sql::objects::drop_table(&member.shadow))
            .await?;
        let created = match &member.swap {
            Some(swap) => create_full(work, conn, plan, member, swap).await,
            None => {
                work.ddl(conn, &sql::shadow::create_skeleton(plan, member))
                    .await
            }
        };
        created.map_err(|error| cannot_build(plan, member, error))?;
    }
    rehearsal::types(conn, plan).await?;
    rehearsal::foreign_keys(work, conn, plan).await
}

async fn create_full(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    member: &Member,
    swap: &Swap,
) -> Result<()> {
    let shadow = &member.shadow;
    let create = sql::objects::create_like(shadow, &member.name);
    let is_lenient = alter::leniently(work, conn, None, &create).await?;
    for statement in sql::shadow::uuids_to_text(member) {
        alter::plainly(work, conn, plan, &statement).await?;
    }
    let staged = match *shadow == swap.landing {
        true => None,
        false => Some(Definition::read(conn, shadow).await?),
    };
    let adapt = sql::shadow::adapt(member, swap, staged.as_ref());
    // A table in which every row has fitted so far must not become one in which some do not.
    match is_lenient {
        true => alter::plainly(work, conn, plan, &adapt).await?,
        false => alter::strictly(work, conn, plan, &adapt).await?,
    }
    directory::follow_original(work, conn, plan, member, swap).await?;
    rehearsal::triggers(work, conn, plan, member, swap).await
}
