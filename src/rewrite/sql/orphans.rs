//! Referring values that no parent row has. One that is kept is mapped to itself.

use std::ops::RangeInclusive;

use super::{Batch, Rows, lists::slot_list, translate};
use crate::{
    db::join,
    rewrite::plan::{Map, Member, Plan, Rewrite, Stream},
};

/// Some orphans of a column, for people to read: any at all, or only those `outside` a range.
pub fn find(
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    outside: Option<RangeInclusive<i64>>,
    most: usize,
) -> String {
    let (map, id) = (&plan.maps[rewrite.map], translate::held_id(rewrite, "s"));
    let is_wanted = match outside {
        Some(range) => format!("{id} NOT BETWEEN {} AND {}", range.start(), range.end()),
        None => format!("{id} IS NOT NULL"),
    };
    format!(
        "SELECT DISTINCT {shown} FROM {original} s LEFT JOIN {parents} p ON p.{key} = {id}
         WHERE {is_wanted} AND p.{key} IS NULL LIMIT {most}",
        shown = rewrite.column.display_sql(&id),
        original = member.name,
        parents = plan.parent(map).name,
        key = map.key.column.name
    )
}

/// The kept orphans that now have a parent among the rows that the batch names.
pub fn find_adopted(plan: &Plan, map: &Map, batch: &Batch) -> String {
    format!(
        "SELECT m.old_id FROM {parents} STRAIGHT_JOIN {table} m ON m.old_id = s.{key}
         WHERE m.new_id = m.old_id",
        parents = Rows::Logged(plan.parent(map), batch).table(plan, "s", "b"),
        table = map.table,
        key = map.key.column.name
    )
}

/// Marks as dirty every shadow row that holds one of these kept orphans.
pub fn mark_holders(plan: &Plan, map: &Map, orphans: &[i128]) -> Vec<String> {
    let orphans = join(orphans, ", ");
    let mark = |member: &Member| -> Option<String> {
        let holds: Vec<String> = (member
            .rewrites
            .iter()
            .filter(|rewrite| rewrite.map == map.id))
        .map(|rewrite| format!("{} IN ({orphans})", translate::held_id(rewrite, "d")))
        .collect();
        let old = translate::to_old(plan, member, &member.key.names(), "d", "r");
        let statement = format!(
            "INSERT INTO {work} (stream, {slots})
             SELECT {dirty}, {old_key} FROM {shadow} d {maps_back} WHERE {holds_one}",
            work = plan.names.work,
            slots = slot_list(&member.key_slots),
            dirty = Stream::Dirty(member.id).code(),
            old_key = old.values.join(", "),
            shadow = member.shadow,
            maps_back = old.joins,
            holds_one = holds.join(" OR ")
        );
        (!holds.is_empty()).then_some(statement)
    };
    plan.members.iter().filter_map(mark).collect()
}

pub fn unmap(map: &Map, orphans: &[i128]) -> String {
    let (table, orphans) = (&map.table, join(orphans, ", "));
    format!("DELETE FROM {table} WHERE old_id IN ({orphans})")
}

pub fn unmap_all(map: &Map) -> String {
    format!("DELETE FROM {} WHERE new_id = old_id", map.table)
}
