//! Finds the rows that foreign-key actions have changed, which fire no triggers.
//!
//! Where a trigger saw the parent change, its `Cascade` entry makes every row that refers to the
//! value dirty, in the shadow and in the original. Where a cascade changed the parent too, no
//! trigger saw it, and this invariant serves: a shadow row that refers to such a parent is dirty,
//! or has its parent in the parent's shadow, or has a `Watch` entry, or is an orphan. A parent that
//! leaves its shadow leaves a watch behind, so each level uncovers the next.
//!
//! Only a parent that arrives can take an orphan away. One that is written directly logs its value.
//! One that an update cascades into may have left again before the replay looks, so where that can
//! happen an orphan has an `Orphan` entry, which the update's own entry turns back into a watch.

use super::entries::{self, BATCH, Pending};
use crate::{
    db::Conn,
    error::Result,
    rewrite::{
        plan::{Link, Member, Plan, Reach, Stream},
        sql::{self, Batch, Numbers},
    },
    work::{Portion, Work},
};

/// Turns `Cascade` entries into dirty rows. Returns whether there were any.
pub(super) async fn expand(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    pending: &mut Pending,
) -> Result<bool> {
    let (mut has_worked, mut portion) = (false, Portion::new(BATCH));
    while let Some(link) = (plan.links.iter()).find(|link| pending.has(Stream::Cascade(link.id))) {
        let stream = Stream::Cascade(link.id);
        if let Some(end) = entries::batch_end(conn, plan, stream, 0, portion.size()).await? {
            let numbers = Numbers::UpTo(end);
            let batch = Batch { stream, numbers };
            let mut statements = vec![
                sql::cascade::mark_shadow_children(plan, link, &batch),
                sql::cascade::mark_original_children(plan, link, &batch),
            ];
            for lower in &link.changes {
                statements.push(sql::cascade::pass_down(
                    plan,
                    link,
                    &plan.links[*lower],
                    &batch,
                ));
            }
            for reach in Reach::below(plan, link) {
                if pending.has(Stream::Orphan(reach.link)) {
                    statements.extend(sql::cascade::watch_orphans(plan, link, &reach, &batch));
                }
            }
            statements.push(sql::log::retire(plan, &batch));
            portion.fit(portion.size(), work.commit(conn, &statements).await)?;
        }
        pending.look(conn, plan).await?;
        has_worked = true;
    }
    Ok(has_worked)
}

/// Establishes the invariant after the copy, which may have seen a child and not its parent.
pub async fn watch_all(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for (link, parent) in plan.exposed_links() {
        work.commit(conn, &[sql::cascade::watch_parentless(plan, link, parent)])
            .await?;
    }
    Ok(())
}

/// Drops the watches whose parent is in its shadow, and makes the children of parents that are
/// gone dirty. The rest await their parent's replay. Returns whether any parent was gone.
pub(super) async fn resolve_watches(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    pending: &mut Pending,
) -> Result<bool> {
    let mut has_worked = false;
    if plan.exposed_links().next().is_some() {
        pending.look(conn, plan).await?;
    }
    for (link, parent) in plan.exposed_links() {
        if pending.has(Stream::Watch(link.id)) {
            conn.exec(&sql::cascade::end_met_watches(plan, link, parent))
                .await?;
            has_worked |= end_vain_watches(work, conn, plan, (link, parent), pending).await?;
        }
    }
    Ok(has_worked)
}

/// Ends the watches whose parent is gone. Returns whether there were any.
async fn end_vain_watches(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    (link, parent): (&Link, &Member),
    pending: &mut Pending,
) -> Result<bool> {
    let (stream, orphans) = (Stream::Watch(link.id), Stream::Orphan(link.id));
    let is_reached = (plan.links.iter()).any(|upper| upper.changes.contains(&link.id));
    // Only the notes of earlier passes are searched for repeats, or many orphans would take quadratic time.
    let known: u64 = match pending.has(orphans) {
        true => conn.one(&sql::log::last_of(plan, orphans)).await?,
        false => 0,
    };
    let ending = |numbers: &[u64], has_orphans: bool| -> Vec<String> {
        let numbers = Numbers::Listed(numbers.to_vec());
        let batch = Batch { stream, numbers };
        let mut statements = vec![match has_orphans {
            true => sql::cascade::mark_moved_children(plan, link, &batch),
            false => sql::cascade::mark_shadow_children(plan, link, &batch),
        }];
        if has_orphans && is_reached {
            statements.extend(sql::cascade::note_orphans(plan, link, &batch, known));
        }
        statements.push(sql::log::retire(plan, &batch));
        statements
    };
    let find = sql::cascade::find_gone_parents(plan, link, parent, BATCH);
    let (mut has_worked, mut portion) = (false, Portion::new(BATCH));
    loop {
        let gone: Vec<(u64, bool)> = conn.rows(&find).await?;
        if gone.is_empty() {
            return Ok(has_worked);
        }
        for has_orphans in [false, true] {
            let alike = gone.iter().filter(|(_, own)| *own == has_orphans);
            let numbers: Vec<u64> = alike.map(|(number, _)| *number).collect();
            let commit = async |part: &[u64]| work.commit(conn, &ending(part, has_orphans)).await;
            portion.serve(&numbers, commit).await?;
        }
        if gone.iter().any(|(_, has_orphans)| *has_orphans) {
            pending.look(conn, plan).await?;
        }
        has_worked = true;
    }
}
