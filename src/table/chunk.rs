//! Walking a table in key order, a chunk at a time.

use serde::{Deserialize, Serialize};

use super::{Family, Key, key::Bound};
use crate::{
    db::{Conn, Ident, Row, TableName, join},
    error::Result,
};

/// The part of a table that is still to be walked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Walk {
    after: Option<Bound>,
    upto: Bound,
}

/// A run of a table's rows.
pub struct Chunk<'a> {
    pub table: &'a TableName,
    pub key: &'a Key,
    pub bounds: Walk,
    /// What remains once this chunk is done.
    pub rest: Option<Walk>,
}

impl Chunk<'_> {
    /// The table under the alias `row`, to be read by its key.
    pub fn table_sql(&self, row: &str) -> String {
        match self.key.is_indexed() {
            true => format!("{} {row} FORCE INDEX ({})", self.table, self.key.index),
            false => format!("{} {row}", self.table),
        }
    }

    /// SQL that is true of the chunk's rows, under the alias `row`.
    pub fn range_sql(&self, row: &str) -> String {
        let Walk { after, upto } = &self.bounds;
        self.key.range_sql(row, after.as_ref(), upto)
    }
}

async fn read_bound(conn: &mut Conn, key: &Key, select: &str) -> Result<Option<Bound>> {
    let row: Option<Row> = conn.first(select).await?;
    row.map(|mut row| key.parts.iter().map(|_| row.take()).collect())
        .transpose()
}

impl Walk {
    /// Up to the largest key present now. `None` for an empty table.
    pub async fn whole(conn: &mut Conn, table: &TableName, key: &Key) -> Result<Option<Self>> {
        if !key.is_indexed() {
            let (after, upto) = (None, Vec::new());
            return Ok(Some(Self { after, upto }));
        }
        let last = format!(
            "SELECT {} FROM {table} s FORCE INDEX ({}) ORDER BY {} LIMIT 1",
            key.bound_sql("s"),
            key.index,
            key.order_sql("s", true)
        );
        let upto = read_bound(conn, key, &last).await?;
        Ok(upto.map(|upto| Self { after: None, upto }))
    }

    /// From the first to the last row in which `column` is NULL now.
    pub async fn covering_nulls(
        conn: &mut Conn,
        table: &TableName,
        key: &Key,
        column: &Ident,
    ) -> Result<Option<Self>> {
        let bound = key.bound_sql("s");
        let end = |is_last: bool| -> String {
            format!(
                "SELECT {bound} FROM {table} s WHERE s.{column} IS NULL ORDER BY {} LIMIT 1",
                key.order_sql("s", is_last)
            )
        };
        let first = read_bound(conn, key, &end(false)).await?;
        let (Some(first), Some(upto)) = (first, read_bound(conn, key, &end(true)).await?) else {
            return Ok(None);
        };
        let before = format!(
            "SELECT {bound} FROM {table} s FORCE INDEX ({}) WHERE {} ORDER BY {} LIMIT 1",
            key.index,
            key.beyond_sql("s", &first, false, false),
            key.order_sql("s", true)
        );
        Ok(Some(Self {
            after: read_bound(conn, key, &before).await?,
            upto,
        }))
    }

    /// What remains after the largest value of `column` in `table`, which holds values of the key.
    pub async fn beyond_last(
        &self,
        conn: &mut Conn,
        table: &TableName,
        column: &str,
        key: &Key,
    ) -> Result<Option<Self>> {
        let largest = format!(
            "SELECT {} FROM (SELECT MAX({column}) AS {} FROM {table}) s",
            key.bound_sql("s"),
            join(key.names(), ", ")
        );
        let last = read_bound(conn, key, &largest).await?;
        Ok(last.filter(|last| *last != self.upto).map(|last| Self {
            after: Some(last),
            upto: self.upto.clone(),
        }))
    }

    /// Its bounds, if each row has an integer of its own and they rise.
    fn integers(&self, key: &Key) -> Option<(i128, i128)> {
        let ([part], [after], [upto]) = (&key.parts[..], self.after.as_deref()?, &self.upto[..])
        else {
            return None;
        };
        let is_plain =
            part.column.family() == Family::Integer && !part.is_descending && !key.has_duplicates;
        (after.parse().ok())
            .zip(upto.parse().ok())
            .filter(|_| is_plain)
    }

    /// How many integers it covers, which is the most rows that it can have. `None` for another kind of key.
    pub fn width(&self, key: &Key) -> Option<u64> {
        let (after, upto) = self.integers(key)?;
        u64::try_from(upto - after).ok()
    }

    /// The rows of the next `width` integers, which takes no search. `None` for another kind of key.
    pub fn next_of_width<'a>(
        &self,
        table: &'a TableName,
        key: &'a Key,
        width: u64,
    ) -> Option<Chunk<'a>> {
        let (after, upto) = self.integers(key)?;
        let last = (after + i128::from(width.max(1))).min(upto);
        Some(self.cut(table, key, Some(vec![last.to_string()])))
    }

    /// The chunk that ends at `last`, or else all of it.
    fn cut<'a>(&self, table: &'a TableName, key: &'a Key, last: Option<Bound>) -> Chunk<'a> {
        let (mut bounds, mut rest) = (self.clone(), None);
        if let Some(last) = last.filter(|last| *last != self.upto) {
            let upto = std::mem::replace(&mut bounds.upto, last.clone());
            rest = Some(Self {
                after: Some(last),
                upto,
            });
        }
        Chunk {
            table,
            key,
            bounds,
            rest,
        }
    }

    /// The next `rows` rows, or all that are left.
    pub async fn next<'a>(
        &self,
        conn: &mut Conn,
        table: &'a TableName,
        key: &'a Key,
        rows: u64,
    ) -> Result<Chunk<'a>> {
        let chunk = self.cut(table, key, None);
        if !key.is_indexed() {
            return Ok(chunk);
        }
        let has_value = (key.nullable_part("s")).map(|first| format!(" AND {first} IS NOT NULL"));
        let boundary = format!(
            "SELECT {} FROM {} WHERE {}{} ORDER BY {} LIMIT 1 OFFSET {}",
            key.bound_sql("s"),
            chunk.table_sql("s"),
            chunk.range_sql("s"),
            has_value.unwrap_or_default(),
            key.order_sql("s", false),
            rows.saturating_sub(1)
        );
        let last = read_bound(conn, key, &boundary).await?;
        Ok(self.cut(table, key, last))
    }
}
