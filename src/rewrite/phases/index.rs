//! The index phase: finishes the shadows, and starts to watch them.

use crate::{
    db::Conn,
    error::Result,
    rewrite::{
        capture::Feed,
        own_triggers,
        plan::Plan,
        shadow::indexes,
        sql,
        sync::{Replay, cascade},
        unchanged,
    },
    work::Work,
};

pub async fn index<'a>(
    work: &'a Work<'a>,
    conn: &mut Conn,
    plan: &'a Plan,
    feed: &'a Feed<'a>,
) -> Result<()> {
    indexes::add_first(work, conn, plan).await?;
    cascade::watch_all(work, conn, plan).await?;
    // The copy saw each chunk at another moment, so it may hold a unique value twice. Once the
    // rows that have changed since are out, all the rest existed together.
    let mut replay = Replay::new(work, plan, feed);
    replay.evict_all(conn).await?;
    indexes::add_rest(work, conn, plan).await?;
    indexes::finish(work, conn, plan).await?;
    replay.pass(conn).await?;
    for (member, _) in plan.swapped() {
        let triggers = sql::triggers::for_shadow(plan, member, &member.shadow);
        own_triggers::install(work, conn, plan, &triggers).await?;
    }
    unchanged::include_helpers(conn, plan).await
}
