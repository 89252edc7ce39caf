//! The table in which lists and JSON values are translated. `documents/stage.rs` has the argument.

use super::{
    Rows,
    held::cells_of,
    staged::{Document, IS_OWN},
};
use crate::{
    db::{TableName, Text, join},
    rewrite::plan::{JsonPath, Plan, Rewrite},
    table::Column,
};

pub fn create(table: &TableName) -> String {
    format!(
        "CREATE TABLE IF NOT EXISTS {table} (
           seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, owner BIGINT UNSIGNED NOT NULL,
           digest BINARY(32) NOT NULL, uses BLOB NOT NULL, size BIGINT NOT NULL,
           bytes LONGBLOB NULL, parsed JSON NULL,
           KEY owner (owner, seq), KEY digest (digest, owner)
         ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = 'idmill: lists and JSON during a rekey'"
    )
}

pub fn clear(table: &TableName) -> String {
    format!("DELETE x FROM {table} x FORCE INDEX (owner) WHERE {IS_OWN}")
}

/// Copies one column's documents into the table, as they are.
pub fn stage(plan: &Plan, rows: Rows<'_>, rewrites: &[&Rewrite]) -> Option<String> {
    let document = Document::new(plan, rows.member(), rewrites, &cells_of("s"))?;
    let Document { column, value, .. } = &document;
    let (place, content) = match column.is_parsed_json() {
        true => ("parsed", value.clone()),
        false => ("bytes", column.bytes_sql(value)),
    };
    let measure = match column.data_type.ends_with("char") {
        true => "CHAR_LENGTH",
        false => "LENGTH",
    };
    Some(rows.member().evaluated(&format!(
        "INSERT INTO {table} (owner, digest, uses, size, {place})
         SELECT CONNECTION_ID(), {digest}, {uses}, {measure}({value}), {content}
         FROM {original} WHERE {is_chosen} AND {is_claimed}",
        table = document.table,
        digest = document.digest,
        uses = document.uses,
        original = rows.table(plan, "s", "b"),
        is_chosen = rows.condition("s"),
        is_claimed = document.is_claimed
    )))
}

/// Selects the number, the uses, the size and the bytes of the next documents that are staged.
pub fn read_staged(table: &TableName, after: u64, most: usize) -> String {
    format!(
        "SELECT x.seq, x.uses, x.size, COALESCE(x.bytes, CAST(x.parsed AS BINARY))
         FROM {table} x FORCE INDEX (owner) WHERE {IS_OWN} AND x.seq > {after}
         ORDER BY x.seq LIMIT {most}"
    )
}

/// Selects the uses and the bytes of one column's documents.
pub fn read_original(plan: &Plan, rows: Rows<'_>, rewrites: &[&Rewrite]) -> Option<String> {
    let document = Document::new(plan, rows.member(), rewrites, &cells_of("s"))?;
    Some(rows.member().evaluated(&format!(
        "SELECT {}, {} FROM {} WHERE {} AND {}",
        document.uses,
        document.column.bytes_sql(&document.value),
        rows.table(plan, "s", "b"),
        rows.condition("s"),
        document.is_claimed
    )))
}

/// A new ID, and where in a document it goes.
pub struct Edit<'a> {
    /// The bytes that it replaces.
    pub span: std::ops::Range<usize>,
    pub path: &'a JsonPath,
    pub is_string: bool,
    /// The ID itself, for a parsed value.
    pub id: &'a str,
    /// What a text gets.
    pub text: String,
}

/// Translates a staged document. The edits are in order, and the server keeps all that lies between.
pub fn edit(table: &TableName, column: &Column, number: u64, edits: &[Edit<'_>]) -> String {
    let change = if column.is_parsed_json() {
        let pair = |edit: &Edit<'_>| -> String {
            let path = Text(&edit.path.to_string()).to_string();
            match edit.is_string {
                true => format!("{path}, {}", Text(edit.id)),
                false => format!("{path}, {}", edit.id),
            }
        };
        let pairs = join(edits.iter().map(pair), ", ");
        format!("parsed = JSON_REPLACE(parsed, {pairs})")
    } else {
        let (mut pieces, mut from) = (String::new(), 0);
        for Edit { span, text, .. } in edits {
            pieces += &format!(
                "MID(bytes, {}, {}), {}, ",
                from + 1,
                span.start - from,
                Text(text)
            );
            from = span.end;
        }
        format!("bytes = CONCAT({pieces}MID(bytes, {}))", from + 1)
    };
    format!("UPDATE {table} SET {change} WHERE seq = {number}")
}
