//! A backfill's statements on one chunk. `s` is the table.

use crate::{
    db::{Ident, join},
    ids::Segment,
    table::{Chunk, Column, Fit, Lookup},
};

/// The rows of a chunk whose `column` holds one of `ids`, or is still NULL if there are none.
pub struct Rows<'a> {
    pub chunk: &'a Chunk<'a>,
    pub column: &'a Ident,
    pub ids: Option<&'a Segment>,
}

impl Rows<'_> {
    fn holds_sql(&self, row: &str) -> String {
        let column = self.column;
        match self.ids {
            Some(ids) => format!("{row}.{column} BETWEEN {} AND {}", ids.first, ids.last()),
            None => format!("{row}.{column} IS NULL"),
        }
    }

    fn condition_sql(&self, row: &str) -> String {
        format!("{} AND {}", self.chunk.range_sql(row), self.holds_sql(row))
    }
}

pub fn count(rows: &Rows<'_>) -> String {
    let (table, condition) = (rows.chunk.table_sql("s"), rows.condition_sql("s"));
    format!("SELECT COUNT(*) FROM {table} WHERE {condition}")
}

/// How many `rows` there are, and how many of the chunk's are still NULL.
pub fn count_with_nulls(rows: &Rows<'_>) -> String {
    format!(
        "SELECT COUNT(IF({}, 1, NULL)), COUNT(*) - COUNT(s.{}) FROM {} WHERE {}",
        rows.holds_sql("s"),
        rows.column,
        rows.chunk.table_sql("s"),
        rows.chunk.range_sql("s")
    )
}

/// Needs `@idmill_id = -1`, and leaves the last ID in it. A running variable costs a fraction of a
/// join with ROW_NUMBER(). Assigning an ON UPDATE column to itself keeps its value.
pub fn fill(rows: &Rows<'_>, ids: &Segment, on_update: &[Ident]) -> String {
    let untouched = (on_update.iter()).map(|name| format!(", s.{name} = s.{name}"));
    format!(
        "UPDATE {table}
         SET s.{column} = (@idmill_id := IF(@idmill_id < 0, {first}, {next})){untouched}
         WHERE {condition} ORDER BY {order} LIMIT {count}",
        table = rows.chunk.table_sql("s"),
        column = rows.column,
        first = ids.first,
        next = ids.successor_sql("@idmill_id"),
        untouched = untouched.collect::<String>(),
        condition = rows.condition_sql("s"),
        order = rows.chunk.key.order_sql("s", false),
        count = ids.count
    )
}

/// Finds a row that the index lacks.
pub fn find_miss(rows: &Rows<'_>, lookup: &Lookup) -> String {
    let (table, condition) = (rows.chunk.table_sql("s"), rows.condition_sql("s"));
    let misses = lookup.misses_sql(rows.chunk.table, "s");
    format!("SELECT 1 FROM {table} WHERE {condition} AND {misses} LIMIT 1")
}

/// Finds a row whose generated column is too narrow.
pub fn find_overflow(rows: &Rows<'_>, fit: &Fit) -> String {
    let (table, condition) = (rows.chunk.table_sql("s"), rows.condition_sql("s"));
    let overflows = fit.overflows_sql("s");
    format!("SELECT 1 FROM {table} WHERE {condition} AND {overflows} LIMIT 1")
}

/// For each row, a digest of `sources` and one of `column`. The session is in UTC, where the text
/// of a TIMESTAMP is exact.
pub fn digests(rows: &Rows<'_>, sources: &[Column], column: &Column) -> String {
    let digest = |column: &Column| -> String {
        format!(
            "COALESCE(SHA2(CAST(s.{} AS BINARY), 224), '-')",
            column.name
        )
    };
    format!(
        "SELECT SHA2(CONCAT({}), 224), {} FROM {} WHERE {}",
        join(sources.iter().map(digest), ", "),
        digest(column),
        rows.chunk.table_sql("s"),
        rows.condition_sql("s")
    )
}
