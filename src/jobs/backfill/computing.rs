//! An UPDATE computes a row's generated values afresh. This sees to it that they come out the same.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{
    db::{Conn, Conventions, Evaluation, TableName, join},
    error::{Error, Result},
    table::{Chunk, Column, Definition, Fit, Key, Lookup, Lookups, Table, computed::miscomputed},
};

/// The most rows of a chunk whose digests go through the daemon.
const WATCHED_ROWS: u64 = 10_000;

#[derive(Serialize, Deserialize)]
pub struct Computing {
    pub evaluation: Evaluation,
    /// The indexes in which a new ID moves the row's entry, which the server must compute to find.
    lookups: Vec<Lookup>,
    stored: Vec<Stored>,
    fits: Vec<Fit>,
}

/// A stored generated column.
#[derive(Serialize, Deserialize)]
struct Stored {
    column: Column,
    /// The row key, and the ordinary columns that it is computed from.
    sources: Vec<Column>,
}

/// For each stored column, the digest of each row's value by the digest of its sources.
pub struct Digests(Vec<HashMap<String, String>>);

impl Computing {
    pub async fn plan(
        conn: &mut Conn,
        conventions: &Conventions,
        table: &Table,
        definition: &Definition,
        key: &Key,
        column: &Column,
    ) -> Result<Self> {
        let filled = std::slice::from_ref(column);
        let (mut hazards, fits) = table.hazards(conventions, definition, &key.columns(), filled);
        // What the user's triggers assign is checked under the statement's mode.
        hazards.needs_strictness |= conventions.is_strict();
        let derived = table.derived_from(filled);
        let mut lookups = Lookups::read(conn, table, definition, key).await?.usable;
        lookups
            .retain(|lookup| lookup.uses(column) || derived.iter().any(|other| lookup.uses(other)));
        let stored = table.columns.iter().filter(|other| {
            other.expression.is_some() && !other.is_virtual() && !derived.contains(other)
        });
        let with_sources = |column: &Column| -> Stored {
            let sources = table.columns.iter().filter(|source| {
                source.expression.is_none()
                    && table
                        .derived_from(std::slice::from_ref(source))
                        .contains(&column)
            });
            Stored {
                column: column.clone(),
                sources: key.columns().into_iter().chain(sources.cloned()).collect(),
            }
        };
        Ok(Self {
            evaluation: conventions.evaluation(conn.server(), hazards),
            lookups,
            stored: stored.map(with_sources).collect(),
            fits,
        })
    }

    pub fn most_rows(&self) -> u64 {
        if self.stored.is_empty() {
            u64::MAX
        } else {
            WATCHED_ROWS
        }
    }

    /// Before the chunk's rows that meet `unfilled` are updated.
    pub async fn before(
        &self,
        conn: &mut Conn,
        table: &TableName,
        chunk: &Chunk,
        unfilled: &str,
    ) -> Result<Digests> {
        for lookup in &self.lookups {
            if self
                .finds(conn, chunk, unfilled, &lookup.misses_sql(table, "s"))
                .await?
            {
                return Err(self.failure(&format!("the index {}", lookup.index.label()), table));
            }
        }
        self.digests(conn, chunk, unfilled).await
    }

    /// After the update, before its commit. `filled` finds its rows. One whose sources have changed
    /// proves nothing.
    pub async fn after(
        &self,
        conn: &mut Conn,
        table: &TableName,
        chunk: &Chunk,
        filled: &str,
        Digests(before): &Digests,
    ) -> Result<()> {
        for fit in &self.fits {
            if self
                .finds(conn, chunk, filled, &fit.overflows_sql("s"))
                .await?
            {
                return Err(fit.failure(table).into());
            }
        }
        let Digests(after) = self.digests(conn, chunk, filled).await?;
        for (stored, (before, after)) in self.stored.iter().zip(before.iter().zip(&after)) {
            let has_changed = |(sources, value): (&String, &String)| -> bool {
                after.get(sources).is_some_and(|now| now != value)
            };
            if before.iter().any(has_changed) {
                return Err(
                    self.failure(&format!("the column {}", stored.column.name.label()), table)
                );
            }
        }
        Ok(())
    }

    async fn finds(&self, conn: &mut Conn, chunk: &Chunk, rows: &str, fault: &str) -> Result<bool> {
        let sql = format!(
            "SELECT 1 FROM {} WHERE {rows} AND {fault} LIMIT 1",
            chunk.from
        );
        Ok(conn
            .first::<bool>(&self.evaluation.around(&sql))
            .await?
            .is_some())
    }

    async fn digests(&self, conn: &mut Conn, chunk: &Chunk, filter: &str) -> Result<Digests> {
        // The session is in UTC, where the text of a TIMESTAMP is exact.
        let digest = |column: &Column| -> String {
            format!(
                "COALESCE(SHA2(CAST(s.{} AS BINARY), 224), '-')",
                column.name
            )
        };
        let mut digests = Vec::new();
        for Stored { column, sources } in &self.stored {
            let sql = format!(
                "SELECT SHA2(CONCAT({}), 224), {} FROM {} WHERE {filter}",
                join(sources.iter().map(digest), ", "),
                digest(column),
                chunk.from
            );
            digests.push(conn.rows(&sql).await?.into_iter().collect());
        }
        Ok(Digests(digests))
    }

    fn failure(&self, part: &str, table: &TableName) -> Error {
        miscomputed(part, table, self.evaluation.time_zone()).into()
    }
}
