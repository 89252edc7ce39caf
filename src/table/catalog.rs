//! What the catalogue says of one table.

use super::{
    Column, Definition, Fit, Key,
    computed::uses_local_function,
    index::{Index, IndexPart, read_indexes},
    is_table,
    key::Part,
};
use crate::{
    db::{Conn, Conventions, Hazards, Ident, TableName},
    error::Result,
};

#[derive(Debug, Clone)]
pub struct Table {
    /// As the server spells it.
    pub name: TableName,
    table_type: String,
    engine: String,
    /// An estimate.
    pub rows: u64,
    pub bytes: u64,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    /// The expression of RANGE or LIST partitioning.
    pub partitioned_by: Option<String>,
}

impl Table {
    /// `None` if there is no such table, or the account may not see it.
    pub async fn read(conn: &mut Conn, name: &TableName) -> Result<Option<Self>> {
        let found: Option<(Ident, Ident, String, String, u64, u64)> = conn
            .first(&format!(
                "SELECT table_schema, table_name, table_type, COALESCE(engine, ''),
                        COALESCE(table_rows, 0), COALESCE(data_length + index_length, 0)
                 FROM information_schema.tables WHERE {}",
                is_table(name)
            ))
            .await?;
        let Some((schema, table, table_type, engine, rows, bytes)) = found else {
            return Ok(None);
        };
        let name = TableName { schema, table };
        let filter = is_table(&name);
        let columns = format!(
            "{} WHERE {filter} ORDER BY ordinal_position",
            Column::SELECT
        );
        let partitioning = format!(
            "SELECT partition_expression FROM information_schema.partitions
             WHERE {filter} AND (partition_method LIKE 'RANGE%' OR partition_method LIKE 'LIST%')
             LIMIT 1"
        );
        Ok(Some(Self {
            columns: conn.rows(&columns).await?,
            indexes: read_indexes(conn, &name).await?,
            partitioned_by: conn.first(&partitioning).await?,
            name,
            table_type,
            engine,
            rows,
            bytes,
        }))
    }

    pub async fn exists(conn: &mut Conn, name: &TableName) -> Result<bool> {
        let sql = format!(
            "SELECT COUNT(*) FROM information_schema.tables WHERE {}",
            is_table(name)
        );
        conn.one(&sql).await
    }

    pub async fn has_primary_key(conn: &mut Conn, name: &TableName) -> Result<bool> {
        let sql = format!(
            "SELECT COUNT(*) > 0 FROM information_schema.statistics
             WHERE {} AND index_name = 'PRIMARY'",
            is_table(name)
        );
        conn.one(&sql).await
    }

    /// Corrects a small estimate, which is 0 for a table that has just been loaded.
    pub async fn count_if_small(&mut self, conn: &mut Conn) -> Result<()> {
        const SMALL: u64 = 100_000;
        if self.rows < SMALL {
            self.rows = conn.one(&super::count_sql(&self.name, SMALL)).await?;
        }
        Ok(())
    }

    pub fn column(&self, name: &Ident) -> Option<&Column> {
        self.columns.iter().find(|column| column.name.matches(name))
    }

    /// The columns of those names that exist.
    pub fn columns_named(&self, names: &[Ident]) -> Vec<Column> {
        names
            .iter()
            .filter_map(|name| self.column(name).cloned())
            .collect()
    }

    /// The generated columns that depend on any of `sources`. Each can use only earlier ones.
    pub fn derived_from<'a>(&'a self, sources: &'a [Column]) -> Vec<&'a Column> {
        let mut derived: Vec<&Column> = Vec::new();
        for column in &self.columns {
            let uses = |source: &Column| {
                column
                    .expression
                    .as_ref()
                    .is_some_and(|text| source.is_named_in(text))
            };
            if sources.iter().any(uses) || derived.iter().copied().any(uses) {
                derived.push(column);
            }
        }
        derived
    }

    /// Whether some index starts with these columns. In InnoDB every index ends with the row key.
    pub fn is_indexed_on(&self, columns: &[Ident]) -> bool {
        let row_key = self.row_key().map(|key| key.names()).unwrap_or_default();
        self.indexes.iter().any(|index| {
            let mut names: Vec<&Ident> = index
                .parts
                .iter()
                .map_while(|part| part.column.as_ref())
                .collect();
            let suffix: Vec<&Ident> = row_key
                .iter()
                .filter(|name| !names.contains(name))
                .collect();
            names.extend(suffix);
            names.len() >= columns.len()
                && names
                    .iter()
                    .zip(columns)
                    .all(|(own, wanted)| own.matches(wanted))
        })
    }

    pub fn is_unique_on(&self, columns: &[Ident]) -> bool {
        let is_among = |part: &IndexPart| {
            columns
                .iter()
                .any(|name| part.column.as_ref().is_some_and(|own| own.matches(name)))
        };
        self.indexes
            .iter()
            .any(|index| index.is_unique && index.parts.iter().all(is_among))
    }

    /// Why no table job can work on it, if none can.
    pub fn objection(&self) -> Option<String> {
        let name = self.name.label();
        if self.table_type != "BASE TABLE" {
            let what = self.table_type.to_lowercase();
            Some(format!("{name} is not an ordinary table ({what})"))
        } else if !self.engine.eq_ignore_ascii_case("InnoDB") {
            Some(format!(
                "{name} uses {}, which has no transactions; convert it with ALTER TABLE ... \
                 ENGINE = InnoDB",
                self.engine
            ))
        } else {
            None
        }
    }

    /// The primary key, or else the first unique index on NOT NULL columns.
    pub fn row_key(&self) -> Result<Key, String> {
        self.keys().next().ok_or_else(|| {
            format!(
                "{} has no primary key, nor a unique index on NOT NULL columns; add one",
                self.name.label()
            )
        })
    }

    /// The indexes that can identify a row and be walked, the primary key first.
    fn keys(&self) -> impl Iterator<Item = Key> {
        let as_key = |index: &Index| -> Option<Key> {
            let part = |part: &IndexPart| -> Option<Part> {
                let column = self
                    .column(part.column.as_ref()?)
                    .filter(|c| !c.is_nullable)?;
                // One column can be read in either direction; several only in the index's own.
                let is_descending = part.is_descending && index.parts.len() > 1;
                Some(Part {
                    column: column.clone(),
                    is_descending,
                })
            };
            let parts = index.parts.iter().map(part).collect::<Option<_>>()?;
            Some(Key {
                index: index.name.clone(),
                parts,
                beside: Vec::new(),
                has_duplicates: false,
            })
        };
        self.indexes
            .iter()
            .filter(|index| index.is_unique && index.is_ordered)
            .filter_map(as_key)
    }

    /// Walks the values of a column that has a unique index to itself, or is `AUTO_INCREMENT`.
    pub fn key_on(&self, column: &Column) -> Option<Key> {
        let is_unique =
            |index: &Index| index.is_ordered && index.is_unique && index.is_on(&column.name);
        (self.index_from(column))
            .filter(|_| column.is_auto_increment() || self.indexes.iter().any(is_unique))
    }

    /// The same for any column that an index starts with.
    pub fn index_from(&self, column: &Column) -> Option<Key> {
        let is_unique = |index: &Index| -> bool { index.is_unique && index.is_on(&column.name) };
        let leads = |index: &Index| -> bool {
            let first = index.parts.first().and_then(|part| part.column.as_ref());
            first == Some(&column.name)
        };
        let mut usable = self.indexes.iter().filter(|index| index.is_ordered);
        let index = (usable.clone().find(|index| is_unique(index)))
            .or_else(|| usable.find(|index| leads(index)))?;
        Some(Key {
            index: index.name.clone(),
            parts: vec![Part {
                column: column.clone(),
                is_descending: false,
            }],
            beside: Vec::new(),
            has_duplicates: column.is_nullable || !is_unique(index),
        })
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.is_primary())
    }

    /// For a job that finds rows by the columns `joined`, and writes new IDs into `changed`. Either
    /// the hazards call for strictness, or the fits guard all that is computed from those IDs.
    pub fn hazards(
        &self,
        conventions: &Conventions,
        definition: &Definition,
        joined: &[Column],
        changed: &[Column],
    ) -> (Hazards, Vec<Fit>) {
        let has = |columns: &[Column], types: &[&str]| -> bool {
            (columns.iter()).any(|column| types.contains(&column.data_type.as_str()))
        };
        let uses_changed = |text: &str| changed.iter().any(|column| column.is_named_in(text));
        let fits: Option<Vec<Fit>> = (self.derived_from(changed).into_iter())
            .map(|column| Fit::of(column, definition).filter(|_| !conventions.is_strict()))
            .collect();
        let fits = fits.filter(|_| !definition.indexed_expressions().any(uses_changed));
        let hazards = Hazards {
            has_timestamps: self.columns.iter().any(Column::is_timestamp),
            has_date_key: has(joined, &["date", "datetime"]),
            has_char_key: has(joined, &["char"]),
            needs_strictness: fits.is_none(),
        };
        (hazards, fits.unwrap_or_default())
    }

    /// Whether writing a row makes the server evaluate anything but triggers.
    pub fn computes(&self, definition: &Definition) -> bool {
        (self.columns.iter()).any(|column| column.expression.is_some())
            || definition.indexed_expressions().next().is_some()
            || definition.has_checks()
    }

    /// The generated columns that depend on the time zone.
    pub fn local_columns(&self) -> Vec<Column> {
        let is_source = |column: &&Column| match &column.expression {
            Some(text) if uses_local_function(text) => true,
            _ => column.is_timestamp(),
        };
        let sources: Vec<Column> = self.columns.iter().filter(is_source).cloned().collect();
        let local = sources.iter().chain(self.derived_from(&sources));
        local
            .filter(|column| column.expression.is_some())
            .cloned()
            .collect()
    }

    /// Whether a generated column or an indexed expression depends on the time zone.
    pub fn computes_local_times(&self, definition: &Definition) -> bool {
        let is_local = |text: &str| -> bool {
            let mut columns = self.columns.iter();
            uses_local_function(text)
                || columns.any(|column| column.is_timestamp() && column.is_named_in(text))
        };
        !self.local_columns().is_empty() || definition.indexed_expressions().any(is_local)
    }
}
