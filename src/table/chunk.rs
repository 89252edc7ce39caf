//! Walking a table in key order, in chunks that size themselves.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Key, key::Bound};
use crate::{
    db::{Conn, Row, TableName},
    error::Result,
};

/// The part of a table that is still to be walked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Walk {
    after: Option<Bound>,
    upto: Bound,
}

pub struct Chunk {
    /// The table, as `s`.
    pub from: String,
    pub range: String,
    /// What remains once this chunk is done.
    pub rest: Option<Walk>,
}

async fn find(conn: &mut Conn, key: &Key, tail: &str) -> Result<Option<Bound>> {
    let row: Option<Row> = conn
        .first(&format!("SELECT {} FROM {tail}", key.bound_sql()))
        .await?;
    row.map(|mut row| key.parts.iter().map(|_| row.take()).collect())
        .transpose()
}

fn indexed(table: &TableName, key: &Key) -> String {
    format!("{table} s FORCE INDEX ({})", key.index)
}

impl Walk {
    /// Up to the largest key present now. `None` for an empty table.
    pub async fn whole(conn: &mut Conn, table: &TableName, key: &Key) -> Result<Option<Self>> {
        let last = format!(
            "{} ORDER BY {} LIMIT 1",
            indexed(table, key),
            key.order_sql(true)
        );
        Ok(find(conn, key, &last)
            .await?
            .map(|upto| Self { after: None, upto }))
    }

    /// From the first to the last row that meets `filter` now.
    pub async fn covering(
        conn: &mut Conn,
        table: &TableName,
        key: &Key,
        filter: &str,
    ) -> Result<Option<Self>> {
        let end = |is_last: bool| -> String {
            format!(
                "{table} s WHERE {filter} ORDER BY {} LIMIT 1",
                key.order_sql(is_last)
            )
        };
        let first = find(conn, key, &end(false)).await?;
        let (Some(first), Some(upto)) = (first, find(conn, key, &end(true)).await?) else {
            return Ok(None);
        };
        let before = format!(
            "{} WHERE {} ORDER BY {} LIMIT 1",
            indexed(table, key),
            key.beyond_sql(&first, false, false),
            key.order_sql(true)
        );
        Ok(Some(Self {
            after: find(conn, key, &before).await?,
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
        let name = crate::db::join(key.names(), ", ");
        let last = find(
            conn,
            key,
            &format!("(SELECT MAX({column}) AS {name} FROM {table}) s"),
        )
        .await?;
        Ok(last.filter(|last| *last != self.upto).map(|last| Self {
            after: Some(last),
            upto: self.upto.clone(),
        }))
    }

    /// The next `rows` rows, or all that are left.
    pub async fn next(
        &self,
        conn: &mut Conn,
        table: &TableName,
        key: &Key,
        rows: u64,
    ) -> Result<Chunk> {
        let (head, rest) = self.split(conn, table, key, rows).await?;
        let range = key.range_sql(head.after.as_ref(), &head.upto);
        Ok(Chunk {
            from: indexed(table, key),
            range,
            rest,
        })
    }

    pub async fn split(
        &self,
        conn: &mut Conn,
        table: &TableName,
        key: &Key,
        rows: u64,
    ) -> Result<(Self, Option<Self>)> {
        let boundary = format!(
            "{} WHERE {} ORDER BY {} LIMIT 1 OFFSET {}",
            indexed(table, key),
            key.range_sql(self.after.as_ref(), &self.upto),
            key.order_sql(false),
            rows.saturating_sub(1)
        );
        Ok(match find(conn, key, &boundary).await? {
            Some(middle) if middle != self.upto => (
                Self {
                    after: self.after.clone(),
                    upto: middle.clone(),
                },
                Some(Self {
                    after: Some(middle),
                    upto: self.upto.clone(),
                }),
            ),
            _ => (self.clone(), None),
        })
    }
}

/// Chooses the rows of the next chunk from the time that the last one took.
#[derive(Debug)]
pub struct Sizer(u64);

impl Sizer {
    const MOST: u64 = 200_000;

    /// The first chunk is small, and smaller still when chunks are to be short.
    pub fn new(target: Duration) -> Self {
        Self((target.as_millis() as u64 * 5).clamp(1, 1000))
    }

    pub fn rows(&self) -> u64 {
        self.0
    }

    /// Grows at most twofold, since one fast chunk may be luck; shrinks at once.
    pub fn observe(&mut self, rows: u64, took: Duration, target: Duration) {
        let ideal = rows as f64 * target.div_duration_f64(took.max(Duration::from_micros(1)));
        // Below a few rows the time is all round trips and commits, and shrinking gains nothing.
        self.0 = (ideal as u64).min(rows * 2).clamp(8, Self::MOST);
    }

    pub fn halve(&mut self) {
        self.0 = (self.0 / 2).max(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_at_most_double_and_shrink_in_proportion() {
        let millis = Duration::from_millis;
        let mut sizer = Sizer::new(millis(200));
        sizer.observe(1000, millis(1), millis(200));
        assert_eq!(sizer.rows(), 2000);
        sizer.observe(2000, millis(1600), millis(200));
        assert_eq!(sizer.rows(), 250);
    }
}
