//! Old IDs that turn up after the swap: translating those of inserts, and finding those that remain.

use std::ops::RangeInclusive;

use super::{
    held::{Held, Side, cells_of},
    triggers::placeholders,
};
use crate::{
    db::{Dialect, Ident, TableName, Text, join},
    rewrite::plan::{Map, Member, Newer, Plan, Rewrite},
    table::{Column, Family},
};

/// The rows of the count, as many as `id_numbers` has. Connections seldom share one, and since a trigger
/// inserts none it locks no gap.
const LANES: u32 = 1000;

pub fn create_count(table: &TableName) -> String {
    format!(
        "CREATE TABLE IF NOT EXISTS {table} (
           lane INT NOT NULL PRIMARY KEY, translated BIGINT NOT NULL DEFAULT 0,
           last_at BIGINT NULL, last_column VARCHAR(400) NULL
         ) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COMMENT = 'idmill: the old IDs that inserts have brought';
         INSERT IGNORE INTO {table} (lane) SELECT n FROM id_numbers WHERE n < {LANES}"
    )
}

/// Selects how many there were, and the time and the column of the last.
pub fn read_count(table: &TableName) -> String {
    format!(
        "SELECT (SELECT SUM(translated) FROM {table}), FROM_UNIXTIME(last_at), last_column
         FROM {table} ORDER BY last_at DESC LIMIT 1"
    )
}

/// Selects the least and the largest old ID within `range` that the map changes. For a key that is no
/// integer it selects the new ones.
pub fn span(map: &Map, range: &RangeInclusive<i128>) -> String {
    let id = match map.key.column.family() {
        Family::Integer => "old_id",
        _ => "new_id",
    };
    // Where a revert leaves many keys as they are, passing over those would take too long.
    let is_changed = match map.has_integers_on_both_sides() && map.newer() != Some(Newer::Same) {
        true => " AND new_id <> old_id",
        false => "",
    };
    let (table, least, most) = (&map.table, range.start(), range.end());
    let ends = ["ASC", "DESC"].map(|order| {
        format!(
            "(SELECT {id} FROM {table} WHERE {id} BETWEEN {least} AND {most}{is_changed}
              ORDER BY {id} {order} LIMIT 1)"
        )
    });
    format!("SELECT {}", ends.join(", "))
}

/// True if the value can be an old ID, by the map's [`span`]s.
fn may_be_old(held: &Held<'_>, spans: &[RangeInclusive<i128>]) -> String {
    if held.map.key.column.family() != Family::Integer {
        let least = spans.first().map_or(0, |span| *span.start());
        return format!("{} IS NULL", held.number(&(least..=i64::MAX.into())));
    }
    let is_within = |span: &RangeInclusive<i128>| -> String {
        format!("{} BETWEEN {} AND {}", held.id(), span.start(), span.end())
    };
    let terms = spans
        .iter()
        .map(is_within)
        .chain(spans.is_empty().then(|| "FALSE".into()));
    format!("({})", join(terms, " OR "))
}

/// The trigger for one map and one member, which is now called `table` and has these `columns`.
///
/// A plain read of the map would begin the snapshot of the application's transaction. A column may be
/// dropped later, and the count is not worth failing an insert for.
pub fn create_trigger(
    (plan, dialect): (&Plan, Dialect),
    (map, spans): (&Map, &[RangeInclusive<i128>]),
    (member, table, columns): (&Member, &TableName, &[Column]),
) -> Option<String> {
    let count = plan.names.stale.as_ref()?;
    let translate = |rewrite: &Rewrite| -> String {
        let rewrite = &rewrite.afterwards();
        let held = Held::new(plan, rewrite, Side::Original, &cells_of("NEW"));
        let name = &rewrite.column.name;
        // To a counter, 0 means that the row is to get an ID.
        let is_counter = member.own_counter().is_some_and(|own| own.name == *name);
        format!(
            "IF {may_be_old}{is_given} THEN
               SET idmill_id = (SELECT m.new_id FROM {map} m WHERE {is_entry}{is_changed} LOCK IN SHARE MODE);
               IF idmill_id IS NOT NULL THEN
                 SET {value} = {new};
                 BEGIN
                   DECLARE EXIT HANDLER FOR 1100, 1146, 1442 BEGIN END;
                   {latest}UPDATE {count} SET translated = translated + 1, last_at = UNIX_TIMESTAMP(SYSDATE()),
                     last_column = {label} WHERE lane = CONNECTION_ID() MOD {LANES};
                 END;
               END IF;
             END IF;",
            may_be_old = may_be_old(&held, spans),
            is_given = if is_counter { format!(" AND NEW.{name} <> 0") } else { String::new() },
            map = map.table,
            is_entry = held.is_entry("m"),
            is_changed = if map.has_integers_on_both_sides() { " AND m.new_id <> m.old_id" } else { "" },
            value = held.value,
            new = held.holding("idmill_id"),
            latest = dialect.locking_latest_rows(),
            label = Text(&member.name.column_label(name))
        )
    };
    let name = trigger_name(plan, map, member)?;
    let own = (member.rewrites.iter()).filter(|own| own.map == map.id && own.translates_stale);
    let placeholders = dialect
        .triggers_null_generated_columns()
        .then(|| placeholders(columns));
    Some(format!(
        "CREATE TRIGGER {}.{name} BEFORE INSERT ON {table} FOR EACH ROW BEGIN
           DECLARE idmill_id {};
           DECLARE CONTINUE HANDLER FOR 1054 BEGIN END;
           {}{}
         END",
        table.schema,
        map.new_id_type(),
        placeholders.unwrap_or_default(),
        join(own.map(translate), "\n")
    ))
}

/// `None` if the member needs none for this map.
pub fn trigger_name(plan: &Plan, map: &Map, member: &Member) -> Option<Ident> {
    (member
        .rewrites
        .iter()
        .any(|own| own.map == map.id && own.translates_stale))
    .then(|| plan.names.translation(map.id, member.id))
}

/// True of an entry `m` of the map whose old ID is no new one.
fn is_replaced(map: &Map) -> String {
    match map.has_integers_on_both_sides() {
        true => format!(
            "NOT EXISTS (SELECT 1 FROM {} n WHERE n.new_id = m.old_id)",
            map.table
        ),
        false => "TRUE".into(),
    }
}

/// Some of the old IDs that a column holds as a whole, for people to read.
pub fn find_remaining(
    plan: &Plan,
    (member, rewrite): (&Member, &Rewrite),
    spans: &[RangeInclusive<i128>],
    most: usize,
) -> String {
    let rewrite = &rewrite.afterwards();
    let held = Held::new(plan, rewrite, Side::Original, &cells_of("s"));
    let select = format!(
        "SELECT DISTINCT {shown} FROM {table} s STRAIGHT_JOIN {map} m ON {is_entry}
         WHERE {may_be_old} AND {is_replaced} LIMIT {most}",
        shown = held.map.key.column.display_sql("m.old_id"),
        table = member.name,
        map = held.map.table,
        is_entry = held.is_entry("m"),
        may_be_old = may_be_old(&held, spans),
        is_replaced = is_replaced(held.map)
    );
    member.choosing(rewrite, &select)
}

/// The same among some literals.
pub fn find_among(map: &Map, ids: &[String], most: usize) -> String {
    format!(
        "SELECT {} FROM {} m WHERE m.old_id IN ({}) AND {} LIMIT {most}",
        map.key.column.display_sql("m.old_id"),
        map.table,
        ids.join(", "),
        is_replaced(map)
    )
}

/// Among the entries whose new IDs are in `range`: the largest of those, and an old ID that another entry
/// has for its new one.
pub fn find_ambiguous(map: &Map, range: &RangeInclusive<i128>) -> String {
    format!(
        "SELECT MAX(a.new_id), MAX(b.new_id)
         FROM {0} a FORCE INDEX (new_id) LEFT JOIN {0} b ON b.new_id = a.old_id AND b.old_id <> a.old_id
         WHERE a.new_id BETWEEN {1} AND {2}",
        map.table,
        range.start(),
        range.end()
    )
}
