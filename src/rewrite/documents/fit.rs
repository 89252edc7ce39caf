//! Finds a document that would be too long for the type that a revert gives back.

use std::collections::BTreeMap;

use super::reading::{BATCH, Reading, literals};
use crate::{
    db::{Bytes, Conn},
    error::{Failure, Result},
    rewrite::{
        map::fit,
        plan::{Plan, Rewrite},
        sql::{self, Rows, seed::Entries},
    },
    table::capacity,
};

/// `rewrites` are one column's. IDs seldom get longer in a revert, so only what is too long now is measured.
pub(super) async fn find_misfit(
    conn: &mut Conn,
    plan: &Plan,
    rows: Rows<'_>,
    rewrites: &[&Rewrite],
) -> Result<Option<Failure>> {
    let (member, first) = (rows.member(), rewrites[0]);
    let room = capacity::of(&first.new_type).filter(|_| first.new_type != first.column.column_type);
    let Some((room, select)) = room.zip(sql::documents::read_original(plan, rows, rewrites)) else {
        return Ok(None);
    };
    let (mut reading, mut long) = (Reading::new(plan, member, rewrites), Vec::new());
    let add = |(uses, Bytes(document)): (Bytes, Bytes)| {
        let size = match first.new_type.contains("char") {
            true => String::from_utf8_lossy(&document).chars().count(),
            false => document.len(),
        };
        if size as u64 > room {
            let start = Vec::from_iter(document.iter().copied().take(100));
            long.push((size, start, reading.add(&uses.0, &document)));
        }
    };
    conn.for_each(&select, add).await?;
    let mut lengths: BTreeMap<(usize, String), usize> = BTreeMap::new();
    for (position, (rewrite, ids)) in rewrites.iter().zip(reading.ids).enumerate() {
        let map = &plan.maps[rewrite.map];
        let Some(seed) = map.seed() else { continue };
        for ids in Vec::from_iter(ids).chunks(BATCH) {
            let select = sql::fit::lengths(map, &Entries::new(map, seed), &literals(map, ids));
            for (at, length) in conn.rows::<(usize, usize)>(&select).await? {
                lengths.extend(ids.get(at).map(|id| ((position, id.clone()), length)));
            }
        }
    }
    let misfit = long.into_iter().find(|(size, _, found)| {
        let (mut added, mut removed) = (0, 0);
        for (position, spot) in found {
            added += lengths.get(&(*position, spot.text.clone())).unwrap_or(&0);
            removed += spot.span.len();
        }
        (size + added).saturating_sub(removed) as u64 > room
    });
    Ok(misfit.map(|(_, start, _)| fit::refusal(member, first, &start)))
}
