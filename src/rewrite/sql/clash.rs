//! Finding old IDs that could also be new ones. Each gives `None` for a type that holds no numbers.

use std::ops::RangeInclusive;

use crate::{
    rewrite::plan::{Map, Member},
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
           AND ({number} >= {next} OR EXISTS (SELECT 1 FROM {table} b WHERE b.new_id = {number}))",
        number = as_number(&map.key.column, "a.old_id")?,
        table = map.table,
        is_unchecked = checked.map_or("TRUE".into(), |checked| format!("a.new_id > {checked}")),
        least = issuable.start(),
        most = issuable.end()
    ))
}
