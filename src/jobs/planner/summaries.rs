//! Decides which maps get a summary. One that stayed empty would only add to each lookup.

use crate::{
    db::Conn,
    error::Result,
    generator::Kind,
    rewrite::plan::{Map, Member, Origin, Plan, names},
    table::Family,
    work::reserving,
};

/// A map of fewer keys is as quick to search as its summary.
const LEAST_ROWS: u64 = 40_000;
/// How many of the newest keys are looked at.
const SAMPLE: u32 = 10_000;
/// Keys that are on average further apart than this leave most blocks too empty.
const WIDEST_STRIDE: i128 = 16;

pub async fn add(conn: &mut Conn, plan: &mut Plan) -> Result<()> {
    for map in &mut plan.maps {
        if let Some(parent) = map.key.member.map(|id| &plan.members[id])
            && would_gain(conn, map, parent).await?
        {
            map.summary = Some(names::summary_table(&map.table.schema, plan.job, map.id));
        }
    }
    Ok(())
}

async fn would_gain(conn: &mut Conn, map: &Map, parent: &Member) -> Result<bool> {
    let Origin::Generated { generator } = &map.origin else {
        return Ok(false);
    };
    if map.key.column.family() != Family::Integer || parent.estimated_rows < LEAST_ROWS {
        return Ok(false);
    }
    if let Kind::Counter { stride } = reserving::generator(conn, generator).await?.kind
        && stride.step() != 1
    {
        return Ok(false);
    }
    let (table, key, index) = (&parent.name, &map.key.column.name, &map.key.index.index);
    let is_replaced = (map.below).map_or("IS NOT NULL".into(), |below| format!("< {below}"));
    // The very last keys may be far from the rest.
    let (least, most): (Option<i128>, Option<i128>) = conn
        .one(&format!(
            "SELECT MIN(v), MAX(v) FROM (
               SELECT {key} AS v FROM {table} FORCE INDEX ({index}) WHERE {key} {is_replaced}
               ORDER BY {key} DESC LIMIT {SAMPLE} OFFSET 1000
             ) sample"
        ))
        .await?;
    let span = most.zip(least).map(|(most, least)| most - least);
    Ok(span.is_some_and(|span| span <= i128::from(SAMPLE) * WIDEST_STRIDE))
}
