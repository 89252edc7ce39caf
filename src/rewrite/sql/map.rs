//! Filling a map, and finding what it lacks.

use std::fmt::Display;

use super::{Numbers, Rows, translate};
use crate::{
    db::{TableName, join},
    ids::Segment,
    rewrite::plan::{Map, Plan, Rewrite, Stream},
    table::Chunk,
};

pub fn create(map: &Map) -> String {
    let key = &map.key.column;
    format!(
        "CREATE TABLE IF NOT EXISTS {table} (
           old_id {old_type} NOT NULL PRIMARY KEY, new_id {new_type} NOT NULL, UNIQUE KEY new_id (new_id)
         ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = 'idmill: the new ID of each old one'",
        table = map.table,
        new_type = map.new_id_type(),
        old_type = key.holder_type(key.length.unwrap_or(1))
    )
}

pub fn count_keys(chunk: &Chunk<'_>) -> String {
    let (parents, is_chosen) = (chunk.table_sql("s"), chunk.range_sql("s"));
    format!("SELECT COUNT(*) FROM {parents} WHERE {is_chosen}")
}

/// Gives the chunk's first keys the IDs, in order.
pub fn fill(map: &Map, chunk: &Chunk<'_>, ids: &Segment) -> String {
    format!(
        "INSERT INTO {table} (old_id, new_id)
         SELECT old_id, {nth_id} FROM (
           SELECT s.{key} AS old_id, ROW_NUMBER() OVER (ORDER BY s.{key}) AS n
           FROM {parents} WHERE {is_chosen}
         ) numbered WHERE n <= {count}",
        table = map.table,
        nth_id = ids.nth_sql("CAST(n AS SIGNED) - 1"),
        key = map.key.column.name,
        parents = chunk.table_sql("s"),
        is_chosen = chunk.range_sql("s"),
        count = ids.count
    )
}

/// `entries` are literals, the old ID first.
pub fn add(map: &Map, entries: impl Iterator<Item = (impl Display, impl Display)>) -> String {
    let entries = join(entries.map(|(old, new)| format!("({old}, {new})")), ", ");
    format!(
        "INSERT INTO {} (old_id, new_id) VALUES {entries}",
        map.table
    )
}

/// The values in a column of `rows` that its map lacks. For each: the parent's key as a literal,
/// or NULL if it has none; the value for people to read; and the value as a literal. The parent's
/// spelling is the one to keep, where the collation allows several.
pub fn find_unmapped(plan: &Plan, rows: Rows<'_>, rewrite: &Rewrite, most: u64) -> String {
    let map = &plan.maps[rewrite.map];
    let key = &map.key.column;
    format!(
        "SELECT {parent_literal}, {shown}, {literal} FROM (
           SELECT DISTINCT {id} AS v FROM {original} LEFT JOIN {table} m ON m.old_id = {id}
           WHERE {is_chosen} AND {id} IS NOT NULL AND m.old_id IS NULL
         ) x LEFT JOIN {parents} p ON p.{key} = x.v ORDER BY x.v LIMIT {most}",
        parent_literal = key.literal_sql(&format!("p.{}", key.name)),
        shown = rewrite.column.display_sql("x.v"),
        literal = rewrite.column.literal_sql("x.v"),
        id = translate::held_id(rewrite, "s"),
        original = rows.table(plan, "s", "b"),
        table = map.table,
        is_chosen = rows.condition("s"),
        parents = plan.parent(map).name,
        key = key.name
    )
}

/// Some of the entries that hold a map's keys.
#[derive(Clone, Copy)]
pub enum Logged<'a> {
    Numbered(&'a Numbers),
    /// Those whose key is one of these literals.
    Holding(&'a [String]),
}

/// The keys that the map lacks, as literals. `entries` is the log or the work table.
pub fn find_logged_keys(map: &Map, entries: &TableName, logged: Logged<'_>) -> String {
    let slot = map.key.slot;
    let is_chosen = match logged {
        Logged::Numbered(numbers) => numbers.to_string(),
        Logged::Holding(literals) => format!("{slot} IN ({})", literals.join(", ")),
    };
    format!(
        "SELECT {literal} FROM (
           SELECT DISTINCT {slot} AS v FROM {entries} LEFT JOIN {table} m ON m.old_id = {slot}
           WHERE stream = {dirty} AND {is_chosen} AND {slot} IS NOT NULL AND m.old_id IS NULL
         ) x ORDER BY x.v",
        literal = map.key.column.literal_sql("x.v"),
        table = map.table,
        dirty = Stream::Dirty(map.key.member).code()
    )
}
