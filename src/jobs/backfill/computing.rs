//! An UPDATE computes a row's generated values afresh. This sees to it that they come out the same.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::sql::{self, Rows};
use crate::{
    db::{Conn, Conventions, Evaluation, TableName},
    error::{Error, Result},
    table::{Column, Definition, Fit, Key, Lookup, Lookups, Table, computed::miscomputed},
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
            evaluation: conventions.evaluation(conn.dialect(), hazards),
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

    /// Before these rows are filled.
    pub async fn before(&self, conn: &mut Conn, rows: &Rows<'_>) -> Result<Digests> {
        for lookup in &self.lookups {
            if self.finds(conn, &sql::find_miss(rows, lookup)).await? {
                let part = format!("the index {}", lookup.index.label());
                return Err(self.failure(&part, rows.chunk.table));
            }
        }
        self.digests(conn, rows).await
    }

    /// After the update that has filled these rows, before its commit. One whose sources have
    /// changed proves nothing.
    pub async fn after(
        &self,
        conn: &mut Conn,
        rows: &Rows<'_>,
        Digests(before): &Digests,
    ) -> Result<()> {
        let table = rows.chunk.table;
        for fit in &self.fits {
            if self.finds(conn, &sql::find_overflow(rows, fit)).await? {
                return Err(fit.failure(table).into());
            }
        }
        let Digests(after) = self.digests(conn, rows).await?;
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

    async fn finds(&self, conn: &mut Conn, select: &str) -> Result<bool> {
        let found: Option<bool> = conn.first(&self.evaluation.around(select)).await?;
        Ok(found.is_some())
    }

    async fn digests(&self, conn: &mut Conn, rows: &Rows<'_>) -> Result<Digests> {
        let mut digests = Vec::new();
        for Stored { column, sources } in &self.stored {
            let pairs = conn.rows(&sql::digests(rows, sources, column)).await?;
            digests.push(pairs.into_iter().collect());
        }
        Ok(Digests(digests))
    }

    fn failure(&self, part: &str, table: &TableName) -> Error {
        miscomputed(part, table, self.evaluation.time_zone()).into()
    }
}
