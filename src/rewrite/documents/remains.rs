//! Looks through a column's documents for old IDs, after the swap.

use std::{collections::BTreeSet, mem::take, ops::RangeInclusive};

use super::reading::{BATCH, Reading, literals};
use crate::{
    db::{Bytes, Conn},
    error::Result,
    rewrite::{
        map::orphans::SHOWN,
        plan::{Member, Plan, Rewrite},
        sql::{self, Rows},
    },
    table::{Family, Key, Walk},
};

/// Of the values that look like old IDs, this many are looked up.
const MOST: usize = 100_000;

/// Some of them, for people to read. `spans` are as [`sql::stale::span`] gives them.
pub async fn find_old(
    conn: &mut Conn,
    plan: &Plan,
    (member, rewrite): (&Member, &Rewrite),
    spans: &[RangeInclusive<i128>],
) -> Result<Vec<String>> {
    let (map, rewrites, key) = (&plan.maps[rewrite.map], [rewrite], Key::none());
    let Some(walk) = Walk::whole(conn, &member.name, &key).await? else {
        return Ok(Vec::new());
    };
    let whole = walk.next(conn, &member.name, &key, 0).await?;
    let Some(select) = sql::documents::read_original(plan, Rows::Chunk(member, &whole), &rewrites)
    else {
        return Ok(Vec::new());
    };
    let may_be_old = |id: &String| -> bool {
        let number = id.parse::<i128>().ok();
        match map.key.column.family() {
            Family::Integer => number.is_some_and(|id| spans.iter().any(|span| span.contains(&id))),
            _ => number.is_none_or(|id| spans.first().is_some_and(|span| id < *span.start())),
        }
    };
    let (mut reading, mut ids) = (Reading::new(plan, member, &rewrites), BTreeSet::new());
    let add = |(uses, document): (Bytes, Bytes)| {
        reading.add(&uses.0, &document.0);
        let found = reading.ids.iter_mut().flat_map(take).filter(may_be_old);
        let room = MOST.saturating_sub(ids.len());
        ids.extend(found.take(room));
    };
    conn.for_each(&select, add).await?;
    for ids in Vec::from_iter(ids).chunks(BATCH) {
        let found: Vec<String> =
            (conn.rows(&sql::stale::find_among(map, &literals(map, ids), SHOWN))).await?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}
