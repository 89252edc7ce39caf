//! Filling a map, and finding what it lacks.

use std::fmt::Display;

use super::{
    Numbers, Rows,
    held::{Held, Side, cells_of},
};
use crate::{
    db::{TableName, join},
    ids::Segment,
    rewrite::plan::{Map, Newer, Plan, Rewrite, Stream},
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

/// Selects whether a table of its name exists that idmill has not made.
pub fn is_anothers(Map { table, .. }: &Map) -> String {
    format!(
        "SELECT COUNT(*) FROM information_schema.tables
         WHERE table_schema = {} AND table_name = {} AND table_comment NOT LIKE 'idmill:%'",
        table.schema.text(),
        table.table.text()
    )
}

/// New IDs for some keys.
pub enum Fresh {
    Reserved(Segment),
    /// The server makes so many, as the map's [`Newer`] says.
    Made(u32),
}

impl Fresh {
    fn count(&self) -> u32 {
        match self {
            Self::Reserved(ids) => ids.count,
            Self::Made(count) => *count,
        }
    }

    /// SQL for the ID of each of these keys, which are literals.
    pub fn of(&self, map: &Map, keys: &[&String]) -> Vec<String> {
        match self {
            Self::Reserved(ids) => ids.ids().map(|id| id.to_string()).collect(),
            Self::Made(_) => keys.iter().map(|key| made(map, key)).collect(),
        }
    }
}

/// What a revert that does not count makes of the newer key `id`.
pub(super) fn made(map: &Map, id: &str) -> String {
    let fixed = map.new_column().filter(|new| new.data_type == "binary");
    match (map.newer(), fixed.and_then(|new| new.length)) {
        (Some(Newer::Uuid), _) => "UUID()".into(),
        (Some(Newer::HexUuid), _) => "REPLACE(UUID(), '-', '')".into(),
        (Some(Newer::BinaryUuid), _) => "UNHEX(REPLACE(UUID(), '-', ''))".into(),
        (_, Some(length)) => format!("CONCAT({id}, REPEAT(X'00', {length} - LENGTH({id})))"),
        _ => id.to_owned(),
    }
}

/// The highest ID that it has given to any key.
pub fn last_given(map: &Map) -> String {
    let table = &map.table;
    format!("SELECT new_id FROM {table} WHERE new_id <> old_id ORDER BY new_id DESC LIMIT 1")
}

/// The `FROM` and `WHERE` of the chunk's rows whose keys get new IDs.
fn replaced(map: &Map, chunk: &Chunk<'_>) -> String {
    let (parents, is_chosen, key) = (chunk.table_sql("s"), chunk.range_sql("s"), &map.key.column);
    let is_replaced = match map.below {
        Some(below) => format!(" AND s.{} < {below}", key.name),
        None if key.is_nullable => format!(" AND s.{} IS NOT NULL", key.name),
        None => String::new(),
    };
    let is_lacking = map.seed().map(|_| {
        let (table, key) = (&map.table, &key.name);
        format!(" AND NOT EXISTS (SELECT 1 FROM {table} m WHERE m.old_id = s.{key})")
    });
    let is_lacking = is_lacking.unwrap_or_default();
    format!("FROM {parents} WHERE {is_chosen}{is_replaced}{is_lacking}")
}

pub fn count_keys(map: &Map, chunk: &Chunk<'_>) -> String {
    let counted = match map.key.index.has_duplicates {
        true => format!("DISTINCT s.{}", map.key.column.name),
        false => "*".into(),
    };
    format!("SELECT COUNT({counted}) {}", replaced(map, chunk))
}

/// Gives the chunk's first keys the IDs, in order.
pub fn fill(map: &Map, chunk: &Chunk<'_>, ids: &Fresh) -> String {
    let key = &map.key.column.name;
    let once = (map.key.index.has_duplicates).then(|| format!(" GROUP BY s.{key}"));
    format!(
        "INSERT INTO {table} (old_id, new_id)
         SELECT old_id, {nth_id} FROM (
           SELECT s.{key} AS old_id, ROW_NUMBER() OVER (ORDER BY s.{key}) AS n
           {keys}{once}
         ) numbered WHERE n <= {count}",
        table = map.table,
        nth_id = match ids {
            Fresh::Reserved(ids) => ids.nth_sql("CAST(n AS SIGNED) - 1"),
            Fresh::Made(_) => made(map, "numbered.old_id"),
        },
        keys = replaced(map, chunk),
        once = once.unwrap_or_default(),
        count = ids.count()
    )
}

/// Maps to themselves the chunk's keys that `below` spares, if it is set.
pub fn fill_spared(map: &Map, chunk: &Chunk<'_>) -> Option<String> {
    Some(format!(
        "INSERT INTO {table} (old_id, new_id)
         SELECT DISTINCT s.{key}, s.{key} FROM {parents} WHERE {is_chosen} AND s.{key} >= {below}",
        below = map.below?,
        table = map.table,
        key = map.key.column.name,
        parents = chunk.table_sql("s"),
        is_chosen = chunk.range_sql("s")
    ))
}

/// Takes some of those entries out again.
pub fn unmap_spared(map: &Map, most: u64) -> Option<String> {
    let (table, below) = (&map.table, map.below?);
    Some(format!(
        "DELETE FROM {table} WHERE old_id >= {below} ORDER BY old_id LIMIT {most}"
    ))
}

/// Gives each old ID the spelling that its key had last, where the collation allows several. `kept` is the
/// key's original table after the swap, so locking its rows does no harm. `None` if there is only one.
pub fn respell(map: &Map, kept: &TableName) -> Option<String> {
    let (table, key) = (&map.table, &map.key.column);
    key.collation.as_ref().map(|_| {
        format!(
            "UPDATE {kept} k STRAIGHT_JOIN {table} m ON m.old_id = k.{0} SET m.old_id = k.{0} WHERE NOT ({1})",
            key.name,
            key.same_sql("m.old_id", &format!("k.{}", key.name))
        )
    })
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
    let held = Held::new(plan, rewrite, Side::Original, &cells_of("s"));
    let (original, is_chosen) = (rows.table(plan, "s", "b"), rows.condition("s"));
    let select = unmapped(plan, held.map, &held.id(), (&original, &is_chosen), most);
    rows.member().choosing(rewrite, &select)
}

/// The same among some IDs, which are literals.
pub fn find_unmapped_among(plan: &Plan, map: &Map, ids: &[String]) -> String {
    let listed = format!("({}) c", listed(ids));
    unmapped(plan, map, "c.id", (&listed, "TRUE"), ids.len() as u64)
}

fn unmapped(
    plan: &Plan,
    map: &Map,
    id: &str,
    (rows, is_chosen): (&str, &str),
    most: u64,
) -> String {
    let key = &map.key.column;
    format!(
        "SELECT {parent_literal}, {shown}, {literal} FROM (
           SELECT DISTINCT {id} AS v FROM {rows} LEFT JOIN {table} m ON m.old_id = {id}
           WHERE {is_chosen} AND {id} IS NOT NULL AND m.old_id IS NULL
         ) x LEFT JOIN {parents} p ON p.{key} = x.v ORDER BY x.v LIMIT {most}",
        parent_literal = key.literal_sql(&format!("p.{}", key.name)),
        shown = key.display_sql("x.v"),
        literal = key.literal_sql("x.v"),
        table = map.table,
        parents = plan.key_table(map),
        key = key.name
    )
}

/// Selects each literal as `id`, with its position as `n`.
pub(super) fn listed(ids: &[String]) -> String {
    let rows = (ids.iter().enumerate()).map(|(n, id)| format!("SELECT {n} AS n, {id} AS id"));
    join(rows, " UNION ALL ")
}

/// The position and the new ID of each of these literals that the map has.
pub fn look_up(map: &Map, ids: &[String]) -> String {
    let (table, listed) = (&map.table, listed(ids));
    let new_id = match map.gives_integers() {
        true => "m.new_id",
        false => "CONVERT(m.new_id USING utf8mb4)",
    };
    format!("SELECT c.n, {new_id} FROM ({listed}) c STRAIGHT_JOIN {table} m ON m.old_id = c.id")
}

/// Some of the entries that hold a map's keys.
#[derive(Clone, Copy)]
pub enum Logged<'a> {
    Numbered(&'a Numbers),
    /// Those whose key is one of these literals.
    Holding(&'a [String]),
}

/// The keys that the map lacks, as literals. `entries` is the log or the work table.
pub fn find_logged_keys(map: &Map, entries: &TableName, logged: Logged<'_>) -> Option<String> {
    let (member, slot) = map.key.member.zip(map.key.slot)?;
    let is_chosen = match logged {
        Logged::Numbered(numbers) => numbers.to_string(),
        Logged::Holding(literals) => format!("{slot} IN ({})", literals.join(", ")),
    };
    Some(format!(
        "SELECT {literal} FROM (
           SELECT DISTINCT {slot} AS v FROM {entries} LEFT JOIN {table} m ON m.old_id = {slot}
           WHERE stream = {dirty} AND {is_chosen} AND {slot} IS NOT NULL AND m.old_id IS NULL
         ) x ORDER BY x.v",
        literal = map.key.column.literal_sql("x.v"),
        table = map.table,
        dirty = Stream::Dirty(member).code()
    ))
}
