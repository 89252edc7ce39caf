//! How much a column holds, and how much longer its table lets a string become.

use std::ops::RangeInclusive;

use super::{Column, Definition, Table};
use crate::db::integer_max;

/// The types that are stored apart from the row, each before the next larger, with the bytes that it holds.
const SIZES: [(&str, &str, u64); 4] = [
    ("tinytext", "tinyblob", 255),
    ("text", "blob", 65_535),
    ("mediumtext", "mediumblob", 16_777_215),
    ("longtext", "longblob", u32::MAX as u64),
];
const ROW_BYTES: u64 = 65_535;
const INDEX_BYTES: u64 = 3072;
/// For one column of an index, in the older row formats.
const OLD_INDEX_BYTES: u64 = 767;

/// Of a type as the catalogue prints it: in characters for `CHAR` and `VARCHAR`, and else in bytes.
pub fn of(column_type: &str) -> Option<u64> {
    let name = column_type.split([' ', '(']).next()?;
    let size = SIZES.iter().find(|size| name == size.0 || name == size.1);
    match size {
        Some((.., bytes)) => Some(*bytes),
        None => column_type.split(['(', ')']).nth(1)?.parse().ok(),
    }
}

/// The values of an integer type.
pub fn range(column_type: &str) -> Option<RangeInclusive<i128>> {
    let column_type = column_type.to_ascii_lowercase();
    let most = i128::from(integer_max(column_type.split(['(', ' ']).next()?)?);
    Some(match column_type.contains("unsigned") {
        true => 0..=most * 2 + 1,
        false => -most - 1..=most,
    })
}

/// Whether its type is a `TEXT` or a `BLOB`.
pub fn is_apart(column: &Column) -> bool {
    column.data_type.ends_with("text") || column.data_type.ends_with("blob")
}

/// The smallest type of the column's kind that holds `length`, or else the largest.
pub fn type_for(column: &Column, length: u64) -> String {
    let size = SIZES.iter().find(|size| size.2 >= length);
    let (text, blob, _) = size.unwrap_or(&SIZES[3]);
    match column.data_type.as_str() {
        name if name.ends_with("text") => (*text).into(),
        name if name.ends_with("blob") => (*blob).into(),
        "char" if length > 255 => format!("varchar({length})"),
        name => format!("{name}({length})"),
    }
}

/// No less than a character of the column takes.
fn character_bytes(column: &Column) -> u64 {
    match column.charset.as_deref() {
        None | Some("ascii" | "latin1") => 1,
        Some("utf8" | "utf8mb3") => 3,
        Some(_) => 4,
    }
}

/// No less than it takes of a row's limit, or of an index's.
pub(super) fn bytes(column: &Column) -> u64 {
    match column
        .length
        .filter(|_| column.is_string() && !is_apart(column))
    {
        Some(length) => length * character_bytes(column) + 3,
        None if column.data_type == "decimal" => 31,
        None => 17,
    }
}

/// The most characters that `column` can have, if it shares the room that is left with the others
/// that are `growing`.
pub fn most(table: &Table, definition: &Definition, column: &Column, growing: &[Column]) -> u64 {
    let room = |limit: u64, used: u64, sharers: &[&Column]| -> u64 {
        let sharers = sharers
            .iter()
            .filter(|own| growing.contains(own) && !is_apart(own));
        let spare = limit.saturating_sub(used) / sharers.count().max(1) as u64;
        column.length.unwrap_or(0) + spare / character_bytes(column)
    };
    let all = Vec::from_iter(&table.columns);
    let mut most = room(ROW_BYTES, table.columns.iter().map(bytes).sum(), &all);
    let is_old = ["COMPACT", "REDUNDANT"]
        .iter()
        .any(|format| definition.options.contains(&format!("ROW_FORMAT={format}")));
    for index in table.indexes.iter().filter(|index| !index.is_fulltext) {
        let whole = (index.parts.iter().filter(|part| part.length.is_none()))
            .filter_map(|part| table.column(part.column.as_ref()?));
        let whole: Vec<&Column> = whole.collect();
        if !whole.contains(&column) {
            continue;
        }
        // A prefix or an expression is taken to be this long.
        let others = (index.parts.len() - whole.len()) as u64 * 1024;
        let used = others + whole.iter().copied().map(bytes).sum::<u64>();
        most = most.min(room(INDEX_BYTES, used, &whole));
        if is_old {
            most = most.min(OLD_INDEX_BYTES / character_bytes(column));
        }
    }
    most
}
