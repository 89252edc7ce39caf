//! What the catalogue says of one table.

use super::{Column, Key, is_table, key::Part};
use crate::{
    db::{Conn, Ident, Row, TableName},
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

#[derive(Debug, Clone)]
pub struct Index {
    pub name: Ident,
    pub is_unique: bool,
    pub is_fulltext: bool,
    pub(super) is_ordered: bool,
    pub parts: Vec<IndexPart>,
}

#[derive(Debug, Clone)]
pub struct IndexPart {
    /// `None` for an expression.
    pub column: Option<Ident>,
    pub is_prefix: bool,
    is_descending: bool,
}

impl Index {
    pub fn is_primary(&self) -> bool {
        self.name.as_str() == "PRIMARY"
    }

    /// Whether it holds the whole of this column, and no other.
    pub fn is_on(&self, column: &Ident) -> bool {
        matches!(&self.parts[..], [part] if !part.is_prefix && part.column.as_ref() == Some(column))
    }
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

    /// Corrects a small estimate, which is 0 for a table that has just been loaded.
    pub async fn count_if_small(&mut self, conn: &mut Conn) -> Result<()> {
        const SMALL: u64 = 100_000;
        if self.rows < SMALL {
            let sql = format!(
                "SELECT COUNT(*) FROM (SELECT 1 FROM {} LIMIT {SMALL}) few",
                self.name
            );
            self.rows = conn.one(&sql).await?;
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
            })
        };
        self.indexes
            .iter()
            .filter(|index| index.is_unique && index.is_ordered)
            .filter_map(as_key)
    }

    /// The key that is the whole of this column alone.
    pub fn key_on(&self, column: &Ident) -> Option<Key> {
        let is_on = |key: &Key| -> bool {
            let mut indexes = self.indexes.iter();
            indexes.any(|index| index.name == key.index && index.is_on(column))
        };
        self.keys().find(is_on)
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.is_primary())
    }
}

/// The primary key comes first.
async fn read_indexes(conn: &mut Conn, name: &TableName) -> Result<Vec<Index>> {
    let mut indexes: Vec<Index> = Vec::new();
    for row in conn.rows::<Row>(&format!("SHOW INDEX FROM {name}")).await? {
        let part = IndexPart {
            column: row.named("Column_name")?,
            is_prefix: row.named::<Option<u64>>("Sub_part")?.is_some(),
            is_descending: row.named::<Option<String>>("Collation")?.as_deref() == Some("D"),
        };
        let name: Ident = row.named("Key_name")?;
        let method: String = row.named("Index_type")?;
        let is_hidden = row
            .named::<String>("Visible")
            .is_ok_and(|word| word == "NO")
            || row
                .named::<String>("Ignored")
                .is_ok_and(|word| word == "YES");
        match indexes.last_mut() {
            Some(index) if index.name == name => index.parts.push(part),
            _ => indexes.push(Index {
                name,
                is_unique: !row.named::<bool>("Non_unique")?,
                is_fulltext: method == "FULLTEXT",
                is_ordered: method == "BTREE" && !is_hidden,
                parts: vec![part],
            }),
        }
    }
    Ok(indexes)
}
