//! Referring values that no parent row has. One that is kept is mapped to itself.

use std::ops::RangeInclusive;

use super::{
    Rows,
    held::{Held, Side, cells_of},
    lists::slot_list,
    map::listed,
    translate,
};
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
    let held = Held::new(plan, rewrite, Side::Original, &cells_of("s"));
    let (map, id) = (held.map, held.id());
    let is_wanted = match (outside, map.orphans_are_below()) {
        (Some(range), _) => format!("{id} NOT BETWEEN {} AND {}", range.start(), range.end()),
        (None, Some(below)) => format!("{id} < {below}"),
        (None, None) => format!("{id} IS NOT NULL"),
    };
    let select = format!(
        "SELECT DISTINCT {shown} FROM {original} s LEFT JOIN {parents} p ON p.{key} = {id}
         WHERE {is_wanted} AND p.{key} IS NULL LIMIT {most}",
        shown = map.key.column.display_sql(&id),
        original = member.name,
        parents = plan.key_table(map),
        key = map.key.column.name
    );
    member.choosing(rewrite, &select)
}

/// The positions of those among some IDs, which are literals, that no parent row has.
pub fn find_among(plan: &Plan, map: &Map, ids: &[String]) -> String {
    let (parents, key, listed) = (plan.key_table(map), &map.key.column.name, listed(ids));
    format!(
        "SELECT c.n FROM ({listed}) c LEFT JOIN {parents} p ON p.{key} = c.id WHERE p.{key} IS NULL"
    )
}

/// The `FROM` and the condition for `rows`, or else for the whole original, under the alias `s`.
fn among(plan: &Plan, member: &Member, rows: Option<Rows<'_>>) -> (String, String) {
    match rows {
        Some(rows) => (rows.table(plan, "s", "b"), rows.condition("s")),
        None => (format!("{} s", member.name), "TRUE".into()),
    }
}

/// The starts of some values that should be IDs and are not. `None` if the form has no such values.
pub fn find_unreadable(
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    rows: Option<Rows<'_>>,
    most: usize,
) -> Option<String> {
    let held = Held::new(plan, rewrite, Side::Original, &cells_of("s"));
    let (original, is_chosen) = among(plan, member, rows);
    let select = format!(
        "SELECT DISTINCT {start} FROM {original} WHERE {is_chosen} AND {is_unreadable} LIMIT {most}",
        start = rewrite
            .column
            .bytes_sql(&format!("LEFT({}, 100)", held.value)),
        is_unreadable = held.is_unreadable()?
    );
    Some(member.choosing(rewrite, &select))
}

/// Some values that match one parent by the key's collation, and other rows or none by their own.
/// Among `rows` it finds only the latter, by the map. `None` if the two collations are the same.
pub fn find_miscollated(
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    rows: Option<Rows<'_>>,
    most: usize,
) -> Option<String> {
    let held = Held::new(plan, rewrite, Side::Original, &cells_of("s"));
    let (map, column) = (held.map, &rewrite.column);
    let (original, is_chosen) = among(plan, member, rows);
    let (parents, key) = match rows {
        Some(_) => (&map.table, "p.old_id".to_owned()),
        None => (plan.key_table(map), format!("p.{}", map.key.column.name)),
    };
    let own = column.string_sql(&key);
    let is_ambiguous = rows.is_none().then(|| {
        format!(
            " OR {} IN (SELECT v FROM (
               SELECT {own} AS v FROM {parents} p GROUP BY v HAVING COUNT(*) > 1) shared)",
            held.value
        )
    });
    let select = format!(
        "SELECT DISTINCT {shown} FROM {original} STRAIGHT_JOIN {parents} p ON {key} = {id}
         WHERE {is_chosen} AND (NOT ({agrees}){is_ambiguous}) LIMIT {most}",
        shown = column.display_sql(&held.value),
        id = held.id(),
        agrees = held.agrees_with(&key),
        is_ambiguous = is_ambiguous.unwrap_or_default()
    );
    (held.has_own_collation()).then(|| member.choosing(rewrite, &select))
}

/// Some values that a partial map lacks, and that cannot stay since they are no integers. Among `rows`
/// it asks the job's own map. `None` if any value can stay.
pub fn find_stranded(
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    rows: Option<Rows<'_>>,
    most: usize,
) -> Option<String> {
    let held = Held::new(plan, rewrite, Side::Original, &cells_of("s"));
    let (original, is_chosen) = among(plan, member, rows);
    let select = format!(
        "SELECT DISTINCT {shown} FROM {original} LEFT JOIN {entries} m ON {is_entry}
         WHERE {is_chosen} AND {is_claimed} AND m.old_id IS NULL AND {staying} IS NULL LIMIT {most}",
        shown = rewrite.column.display_sql(&held.value),
        entries = rows.map_or(plan.key_table(held.map), |_| &held.map.table),
        is_entry = held.is_entry("m"),
        is_claimed = held.is_claimed(),
        staying = held.staying()
    );
    (held.staying() != held.value).then(|| member.choosing(rewrite, &select))
}

/// The kept orphans that now have a parent among these logged rows.
pub fn find_adopted(plan: &Plan, map: &Map, parents: Rows<'_>) -> String {
    format!(
        "SELECT m.old_id FROM {parents} STRAIGHT_JOIN {table} m ON m.old_id = s.{key}
         WHERE m.new_id = m.old_id{is_replaced}",
        is_replaced = (map.below).map_or(String::new(), |below| format!(" AND m.old_id < {below}")),
        parents = parents.table(plan, "s", "b"),
        table = map.table,
        key = map.key.column.name
    )
}

/// Marks as dirty every shadow row that holds one of these kept orphans, and any other whose
/// documents have the same digits.
pub fn mark_holders(plan: &Plan, map: &Map, orphans: &[i128]) -> Vec<String> {
    let holds_one = |rewrite: &Rewrite| -> String {
        let held = Held::new(plan, rewrite, Side::Shadow, &cells_of("d"));
        if !rewrite.form.is_document() {
            return format!("{} IN ({})", held.id(), join(orphans, ", "));
        }
        // JSON can spell a digit as an escape.
        let (bytes, escape) = (rewrite.column.bytes_sql(&held.value), "u003".to_owned());
        let signs = orphans.iter().map(ToString::to_string).chain([escape]);
        join(
            signs.map(|sign| format!("INSTR({bytes}, '{sign}')")),
            " OR ",
        )
    };
    let mark = |member: &Member| -> Option<String> {
        let own = (member.rewrites.iter()).filter(|rewrite| rewrite.map == map.id);
        let holds: Vec<String> = own.map(holds_one).collect();
        let old = translate::old_key(plan, member, "d", "r");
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
        let mut rewrites = member.rewrites.iter();
        let asks = rewrites.find(|rewrite| !rewrite.rows.conditions().is_empty());
        let statement = asks.map_or(statement.clone(), |asks| member.choosing(asks, &statement));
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
