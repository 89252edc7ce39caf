//! Whether the rows fit the types that a revert gives back.

use super::{
    held::{Held, Side, cells_of},
    map::{listed, made},
    seed::Entries,
};
use crate::{
    rewrite::plan::{Form, Map, Member, Newer, Plan, Rewrite},
    table::capacity,
};

/// How many keys the rekey's map lacks.
pub fn count_newer(plan: &Plan, map: &Map, entries: &Entries<'_>) -> String {
    let (table, key) = (plan.key_table(map), &map.key.column.name);
    let entry = entries.select("1", &format!(" AND {} = s.{key}", entries.old));
    format!("SELECT COUNT(DISTINCT s.{key}) FROM {table} s WHERE NOT EXISTS ({entry})")
}

/// Selects the position among `ids`, which are literals, and the length of what the revert gives each.
/// For a newer one that is the least that it can be.
pub fn lengths(map: &Map, entries: &Entries<'_>, ids: &[String]) -> String {
    let entry = entries.select(entries.new, &format!(" AND {} = c.id", entries.old));
    let newer = match map.newer() {
        Some(Newer::Counted { first, .. }) => format!("LEAST(c.id, {first})"),
        _ => made(map, "c.id"),
    };
    format!(
        "SELECT c.n, COALESCE(CHAR_LENGTH(({entry})), CHAR_LENGTH({newer})) FROM ({}) c",
        listed(ids)
    )
}

/// The largest ID of the column that is under `limit`.
pub fn largest_under(plan: &Plan, member: &Member, rewrite: &Rewrite, limit: i128) -> String {
    let id = Held::new(plan, rewrite, Side::Original, &cells_of("s")).id();
    let select = format!(
        "SELECT MAX({id}) FROM {} s WHERE {id} < {limit}",
        member.name
    );
    member.choosing(rewrite, &select)
}

/// The start of a value that would not fit into the column, whose first rewrite this is. `last` gives
/// the highest key that a map's newer rows will be counted to. Documents are passed over. `None` if any value fits.
pub fn find_misfit(
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    last: impl Fn(&Map) -> i128,
) -> Option<String> {
    let (column, cells) = (&rewrite.column, cells_of("s"));
    let value = cells(&column.name);
    let mut cases = String::new();
    for own in member.rewrites_of(&column.name) {
        let held = Held::new(plan, own, Side::Original, &cells);
        let (map, id) = (held.map, held.id());
        let entries = Entries::new(map, map.seed()?);
        let newer = match map.newer()? {
            Newer::Counted { rekeyed_from, .. } => {
                format!("IF({id} < {rekeyed_from}, {id}, {})", last(map))
            }
            _ => made(map, &id),
        };
        let entry = entries.select(entries.new, &format!(" AND {} = {id}", entries.old));
        let new = if own.form.is_document() {
            "NULL".into()
        } else if map.gives_integers() {
            held.holding(&format!("COALESCE(({entry}), {newer})"))
        } else {
            format!("REPEAT('x', COALESCE(CHAR_LENGTH(({entry})), CHAR_LENGTH({newer})))")
        };
        cases += &format!("WHEN {} THEN {new} ", held.is_claimed());
    }
    let new = format!("CASE {cases}ELSE {value} END");
    let is_misfit = match capacity::range(&rewrite.new_type) {
        Some(range) if rewrite.form == Form::Integer => {
            format!("{new} NOT BETWEEN {} AND {}", range.start(), range.end())
        }
        _ if rewrite.new_type == column.column_type => return None,
        _ => {
            let measure = match rewrite.new_type.contains("char") {
                true => "CHAR_LENGTH",
                false => "LENGTH",
            };
            format!("{measure}({new}) > {}", capacity::of(&rewrite.new_type)?)
        }
    };
    let start = column.bytes_sql(&format!("LEFT({value}, 100)"));
    let select = format!(
        "SELECT {start} FROM {} s WHERE {is_misfit} LIMIT 1",
        member.name
    );
    Some(member.choosing(rewrite, &select))
}
