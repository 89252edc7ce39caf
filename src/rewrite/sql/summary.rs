//! A map's summary: a far smaller table, from which most of its entries can be worked out.
//!
//! Children are in no order of their parents, so each row's lookup lands anywhere in the map. Those
//! in the summary stay within the processor's caches, and within the buffer pool when the map does not.
//!
//! A row stands for a block of 64 old IDs. It has a bit for each key in the block, and the first new
//! ID, from which the others count on. An ID with no row or no bit is looked up in the map as usual,
//! so gaps use up no IDs, orphans are still found, and a summary may lack anything.
//!
//! It commits with the entries that it repeats, and those never change. Copy and verification both read
//! it, so verification ends by comparing all of it with the map.

use super::held::Held;
use crate::{
    db::TableName,
    ids::Segment,
    rewrite::plan::{Form, Map, Rewrite},
    table::Family,
};

/// A block with fewer keys would save too little.
const LEAST_KEYS: u32 = 4;

pub fn create(summary: &TableName) -> String {
    format!(
        "CREATE TABLE {summary} (
           block BIGINT NOT NULL PRIMARY KEY, present BIGINT UNSIGNED NOT NULL, first_id BIGINT NOT NULL
         ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = 'idmill: a summary of a map, during a rekey'"
    )
}

/// Summarises the entries that have just been given `ids` in the order of their keys.
///
/// It leaves out their first block, which may be the last of the chunk before, and any whose new IDs
/// are not consecutive. It also leaves out the keys whose bits read differently with a sign and without.
pub fn add(map: &Map, ids: &Segment) -> Option<String> {
    let summary = map.summary.as_ref().filter(|_| ids.first >= 0)?;
    let (table, first, last) = (&map.table, ids.first, ids.last());
    Some(format!(
        "INSERT INTO {summary} (block, present, first_id)
         SELECT m.old_id >> 6, BIT_OR(1 << (m.old_id & 63)), MIN(m.new_id)
         FROM {table} f STRAIGHT_JOIN {table} m FORCE INDEX (new_id)
         WHERE f.new_id = {first} AND m.new_id BETWEEN {first} AND {last} AND m.new_id <> m.old_id
           AND m.old_id BETWEEN 0 AND {most} AND m.old_id >> 6 <> f.old_id >> 6
         GROUP BY 1 HAVING COUNT(*) >= {LEAST_KEYS} AND MAX(m.new_id) - MIN(m.new_id) = COUNT(*) - 1",
        most = i64::MAX
    ))
}

/// A join under the alias `row`, and the new ID of an original's value, which is `otherwise` if the
/// summary lacks it. `None` if there is no summary, or the column holds no integers.
pub(super) fn look_up(
    rewrite: &Rewrite,
    held: &Held<'_>,
    row: &str,
    otherwise: &str,
) -> Option<(String, String)> {
    let is_integer = rewrite.form == Form::Integer && rewrite.column.family() == Family::Integer;
    let (summary, id) = (held.map.summary.as_ref().filter(|_| is_integer)?, held.id());
    Some((
        format!("LEFT JOIN {summary} {row} ON {row}.block = {id} >> 6"),
        new_id(row, &id, otherwise),
    ))
}

fn new_id(row: &str, id: &str, otherwise: &str) -> String {
    let earlier = format!("BIT_COUNT({row}.present & ((1 << ({id} & 63)) - 1))");
    format!("IF({row}.present >> ({id} & 63) & 1, {row}.first_id + {earlier}, {otherwise})")
}

/// Selects whether each bit of the summary stands for an entry of the map, and gives its new ID.
pub fn agrees(map: &Map) -> Option<String> {
    Some(format!(
        "SELECT COUNT(*) = (SELECT COALESCE(SUM(BIT_COUNT(present)), 0) FROM {summary})
         FROM {table} m STRAIGHT_JOIN {summary} b ON b.block = m.old_id >> 6
         WHERE m.new_id = {summarised}",
        summary = map.summary.as_ref()?,
        table = map.table,
        summarised = new_id("b", "m.old_id", "NULL")
    ))
}
