//! What the catalogue says of a table's indexes.

use crate::{
    db::{Conn, Ident, Row, TableName},
    error::Result,
};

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
    /// Of a prefix, in characters.
    pub length: Option<u64>,
    pub(super) is_descending: bool,
    /// An estimate of how many different values the index has up to this part.
    pub(super) values: u64,
}

impl Index {
    pub fn is_primary(&self) -> bool {
        self.name.as_str() == "PRIMARY"
    }

    /// Whether it holds the whole of this column, and no other.
    pub fn is_on(&self, column: &Ident) -> bool {
        matches!(&self.parts[..], [part] if part.length.is_none() && part.column.as_ref() == Some(column))
    }
}

/// The primary key comes first.
pub async fn read_indexes(conn: &mut Conn, name: &TableName) -> Result<Vec<Index>> {
    let mut indexes: Vec<Index> = Vec::new();
    for row in conn.rows::<Row>(&format!("SHOW INDEX FROM {name}")).await? {
        let length: Option<u64> = row.named("Sub_part")?;
        let part = IndexPart {
            column: row.named("Column_name")?,
            length,
            is_descending: row.named::<Option<String>>("Collation")?.as_deref() == Some("D"),
            values: row.named::<u64>("Cardinality").unwrap_or_default(),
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
