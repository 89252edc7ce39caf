//! Looks through all documents for orphans and for what cannot be read, and creates nothing.

use std::collections::BTreeSet;

use super::{
    fit,
    reading::{BATCH, Reading, literals, shown},
};
use crate::{
    db::{Bytes, Conn},
    error::{Failure, Result},
    rewrite::{
        map::orphans,
        plan::{Member, Plan, Rewrite},
        sql::{self, Rows},
    },
    table::Walk,
    work::{Work, pacing},
};

#[derive(Default)]
pub struct Findings<'a> {
    /// Those of the first chunk that has any.
    pub failures: Vec<Failure>,
    /// The orphans that stay, the largest of each chunk and rewrite.
    pub kept: Vec<(&'a Rewrite, i128)>,
}

/// `rewrites` are one column's.
pub async fn inspect<'a>(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &'a Plan,
    member: &'a Member,
    rewrites: &'a [&'a Rewrite],
) -> Result<Findings<'a>> {
    let (mut findings, mut sizer) = (Findings::default(), pacing::sizer(work));
    let mut rest = Walk::whole(conn, &member.name, &member.key).await?;
    while let Some(walk) = rest.filter(|_| findings.failures.is_empty()) {
        let step = async |conn: &mut Conn, size: u64| -> Result<Option<Option<Walk>>> {
            let chunk = walk.next(conn, &member.name, &member.key, size).await?;
            let rows = Rows::Chunk(member, &chunk);
            look_through(conn, plan, rows, rewrites, &mut findings).await?;
            Ok(Some(chunk.rest))
        };
        rest = pacing::chunk(work, conn, &mut sizer, step).await?;
    }
    Ok(findings)
}

async fn look_through<'a>(
    conn: &mut Conn,
    plan: &Plan,
    rows: Rows<'_>,
    rewrites: &[&'a Rewrite],
    findings: &mut Findings<'a>,
) -> Result<()> {
    let reading = read(conn, plan, rows, rewrites).await?;
    findings.failures.extend(reading.failures());
    if plan.reverts.is_some() {
        (findings.failures).extend(fit::find_misfit(conn, plan, rows, rewrites).await?);
    }
    for (position, (&rewrite, ids)) in rewrites.iter().zip(reading.ids).enumerate() {
        let (map, mut parentless) = (&plan.maps[rewrite.map], BTreeSet::new());
        let ids = ids
            .into_iter()
            .filter(|id| !map.is_partial() && !map.needs_no_parent(id) || map.spares(id));
        for ids in Vec::from_iter(ids).chunks(BATCH) {
            let find = sql::orphans::find_among(plan, map, &literals(map, ids));
            let positions: Vec<usize> = conn.rows(&find).await?;
            parentless.extend(positions.iter().filter_map(|at| ids.get(*at).cloned()));
        }
        if parentless.is_empty() {
            continue;
        }
        // The application may have removed a parent, and its references, since they were read.
        let held = read(conn, plan, rows, rewrites).await?.ids;
        parentless.retain(|id| held[position].contains(id));
        let values = Vec::from_iter(parentless.iter().map(|id| shown(map, id)));
        match orphans::refuse(plan, rows.member(), rewrite, &values) {
            Some(failure) => findings.failures.push(failure),
            None => {
                let largest = parentless.iter().filter_map(|id| id.parse().ok()).max();
                findings.kept.extend(largest.map(|id: i128| (rewrite, id)));
            }
        }
    }
    Ok(())
}

async fn read<'a>(
    conn: &mut Conn,
    plan: &'a Plan,
    rows: Rows<'a>,
    rewrites: &'a [&'a Rewrite],
) -> Result<Reading<'a>> {
    let mut reading = Reading::new(plan, rows.member(), rewrites);
    if let Some(select) = sql::documents::read_original(plan, rows, rewrites) {
        let add = |(uses, document): (Bytes, Bytes)| drop(reading.add(&uses.0, &document.0));
        conn.for_each(&select, add).await?;
    }
    Ok(reading)
}
