//! Finding old IDs that could also be new ones. Each gives `None` for a type that holds no numbers.

use std::ops::RangeInclusive;

use super::held::{Held, Side, cells_of};
use crate::{
    db::join,
    rewrite::plan::{Map, Member, Plan, Rewrite},
    table::{Column, Family},
};

/// `value`, of the column's type, as the number that a client would mean by it.
fn as_number(column: &Column, value: &str) -> Option<String> {
    let text = format!("CONVERT({value} USING ascii)");
    // A client that holds '123' would find row 123.
    let is_number = match column.family() {
        Family::Integer => return Some(value.to_owned()),
        Family::Text => format!("{text} REGEXP '^[0-9]{{1,19}}$'"),
        // MySQL will not search bytes that are no text.
        Family::Binary => format!("HEX({value}) REGEXP '^(3[0-9]){{1,19}}$'"),
        _ => return None,
    };
    Some(format!("CAST(IF({is_number}, {text}, '0') AS UNSIGNED)"))
}

pub fn holds_numbers(column: &Column) -> bool {
    as_number(column, "").is_some()
}

/// The largest number in a column, up to `most`.
pub fn largest(member: &Member, column: &Column, most: i64) -> Option<String> {
    let (original, number) = (&member.name, as_number(column, &column.name.to_string())?);
    Some(format!(
        "SELECT MAX({number}) FROM {original} WHERE {number} <= {most}"
    ))
}

/// The largest integer ID that a rewrite's column holds as a whole, up to `most`.
pub fn largest_held(plan: &Plan, member: &Member, rewrite: &Rewrite, most: i64) -> Option<String> {
    if rewrite.is_plain() {
        return largest(member, &rewrite.column, most);
    }
    let id = Held::new(plan, rewrite, Side::Original, &cells_of("s")).id();
    let select = format!(
        "SELECT MAX({id}) FROM {} s WHERE {id} <= {most}",
        member.name
    );
    Some(member.choosing(rewrite, &select))
}

/// One of the values that a rewrite keeps, if a row of the key's table has it.
pub fn kept_key(plan: &Plan, rewrite: &Rewrite) -> String {
    let map = &plan.maps[rewrite.map];
    let (parents, key) = (plan.key_table(map), &map.key.column);
    let kept = join(rewrite.keep.iter().map(|own| key.constant_sql(own)), ", ");
    let below = map
        .below
        .map(|below| format!(" AND {} < {below}", key.name));
    format!(
        "SELECT {0} FROM {parents} WHERE {0} IN ({kept}){1} LIMIT 1",
        key.name,
        below.unwrap_or_default()
    )
}

pub fn newest_id(map: &Map) -> String {
    format!("SELECT MAX(new_id) FROM {}", map.table)
}

/// The largest old ID within `issuable` that is among the map's new IDs, or is `next` or more.
/// Entries up to the new ID `checked` are passed over.
pub fn largest_in_map(
    map: &Map,
    checked: Option<i64>,
    issuable: &RangeInclusive<i128>,
    next: i128,
) -> Option<String> {
    Some(format!(
        "SELECT MAX({number}) FROM {table} a
         WHERE {is_unchecked} AND {number} BETWEEN {least} AND {most}
           AND ({number} >= {next} OR EXISTS (SELECT 1 FROM {table} b WHERE b.new_id = {number}{is_other}))",
        is_other = map.below.map_or("", |_| " AND b.old_id <> a.old_id"),
        number = as_number(&map.key.column, "a.old_id")?,
        table = map.table,
        is_unchecked = checked.map_or("TRUE".into(), |checked| format!("a.new_id > {checked}")),
        least = issuable.start(),
        most = issuable.end()
    ))
}
