//! What the catalogue says of whole schemas, in four statements however many tables they have.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    db::{Conn, FromRow, Ident, Row, TableName, join, migrate},
    error::Result,
    table::{Column, Family, HELPER_PREFIX},
};

/// Engines that can give a few rows of a table without reading or fetching the rest.
const LOCAL_ENGINES: [&str; 5] = ["innodb", "myisam", "aria", "memory", "rocksdb"];
/// How the tables of a job in idmill's own database start.
const JOB_PREFIXES: [&str; 7] = [
    "id_map_",
    "id_summary_",
    "id_log_",
    "id_work_",
    "id_gate_",
    "id_docs_",
    "id_stale_",
];

pub struct Entry {
    pub name: TableName,
    pub comment: String,
    pub fields: Vec<Field>,
    /// The column by which its oldest and newest rows are found.
    pub order: Option<Ident>,
    /// Its AUTO_INCREMENT counter.
    pub next_id: Option<i128>,
    /// An estimate.
    pub row_bytes: u64,
    pub is_local: bool,
}

pub struct Field {
    pub column: Column,
    pub default: Option<i128>,
    pub comment: String,
    pub is_primary: bool,
    /// Whether an index starts with it, or with the start of it.
    pub is_indexed: bool,
    pub is_wholly_indexed: bool,
    /// What its foreign keys lead to.
    pub parents: Vec<(TableName, Ident)>,
}

impl Field {
    pub fn name(&self) -> &Ident {
        &self.column.name
    }

    pub fn is_integer(&self) -> bool {
        self.column.family() == Family::Integer
    }

    pub fn is_string(&self) -> bool {
        matches!(self.column.family(), Family::Text | Family::Binary)
            || ["json", "uuid"].contains(&self.column.data_type.as_str())
    }

    pub fn ignores_case(&self) -> bool {
        let collation = self.column.collation.as_deref();
        collation.is_some_and(|name| name.ends_with("_ci")) || self.column.data_type == "uuid"
    }

    pub fn is_enum(&self) -> bool {
        self.column.data_type == "enum"
    }

    /// Whether it could hold IDs of another table that no foreign key accounts for.
    pub fn is_candidate(&self) -> bool {
        (self.is_integer() || self.is_string())
            && self.parents.is_empty()
            && self.column.expression.is_none()
            && !self.column.is_auto_increment()
    }
}

impl Entry {
    pub fn position(&self, column: &Ident) -> Option<usize> {
        (self.fields.iter()).position(|field| field.name().matches(column))
    }

    /// The column by which other tables would refer to a row.
    pub fn key(&self) -> Option<&Field> {
        let mut primary = self.fields.iter().filter(|field| field.is_primary);
        let sole = primary.next().filter(|_| primary.next().is_none());
        let mut fields = self.fields.iter();
        (fields.find(|field| field.column.is_auto_increment())).or(sole)
    }
}

/// The ordinary tables of the user, in the order of their names.
pub async fn read(conn: &mut Conn, schemas: &BTreeSet<Ident>) -> Result<Vec<Entry>> {
    let list = join(schemas.iter().map(Ident::text), ", ");
    let from = |view: &str, columns: &str| -> String {
        format!(
            "SELECT table_schema, table_name, {columns} FROM information_schema.{view} \
             WHERE table_schema IN ({list})"
        )
    };
    let mut tables: BTreeMap<TableName, Entry> = BTreeMap::new();
    let columns = "COALESCE(table_comment, ''), auto_increment, COALESCE(avg_row_length, 0), \
                   LOWER(COALESCE(engine, ''))";
    let sql = from("tables", columns) + " AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')";
    for mut row in conn.rows::<Row>(&sql).await? {
        let entry = Entry {
            name: table_name(&mut row)?,
            comment: row.take()?,
            next_id: row.take()?,
            row_bytes: row.take()?,
            is_local: LOCAL_ENGINES.contains(&row.take::<String>()?.as_str()),
            fields: Vec::new(),
            order: None,
        };
        tables.insert(entry.name.clone(), entry);
    }
    let homes: Vec<Ident> = (tables.keys())
        .filter(|name| name.table.as_str() == "id_migrations")
        .map(|name| name.schema.clone())
        .collect();
    // MariaDB's catalogue matches a schema without regard to case.
    tables.retain(|name, _| schemas.contains(&name.schema) && !is_idmills(name, &homes));

    let columns = "column_default, column_comment, column_name, data_type, column_type, \
                   is_nullable = 'YES', extra, character_set_name, collation_name, \
                   character_maximum_length, NULL, NULLIF(generation_expression, '')";
    let sql = from("columns", columns) + " ORDER BY ordinal_position";
    for mut row in conn.rows::<Row>(&sql).await? {
        if let Some(entry) = tables.get_mut(&table_name(&mut row)?) {
            let default: Option<String> = row.take()?;
            entry.fields.push(Field {
                default: default.and_then(|text| text.trim_matches('\'').parse().ok()),
                comment: row.take()?,
                column: Column::from_row(row)?,
                is_primary: false,
                is_indexed: false,
                is_wholly_indexed: false,
                parents: Vec::new(),
            });
        }
    }

    let columns = "column_name, index_name = 'PRIMARY', seq_in_index = 1, sub_part IS NULL";
    let sql = from("statistics", columns)
        + " AND column_name IS NOT NULL AND index_type IN ('BTREE', 'HASH', 'LSMTREE')";
    let parts: Vec<(Ident, Ident, Ident, bool, bool, bool)> = conn.rows(&sql).await?;
    for (schema, table, column, is_primary, is_first, is_whole) in parts {
        if let Some(entry) = tables.get_mut(&TableName { schema, table })
            && let Some(position) = entry.position(&column)
        {
            let field = &mut entry.fields[position];
            field.is_primary |= is_primary;
            field.is_indexed |= is_first;
            field.is_wholly_indexed |= is_first && is_whole;
            if is_primary && is_first && is_whole {
                entry.order = Some(column);
            }
        }
    }

    let columns =
        "column_name, referenced_table_schema, referenced_table_name, referenced_column_name";
    let sql = from("key_column_usage", columns) + " AND referenced_table_name IS NOT NULL";
    for mut row in conn.rows::<Row>(&sql).await? {
        if let Some(entry) = tables.get_mut(&table_name(&mut row)?)
            && let Some(position) = entry.position(&row.take()?)
        {
            let parents = &mut entry.fields[position].parents;
            parents.push((table_name(&mut row)?, row.take()?));
            parents.sort();
        }
    }
    Ok(tables.into_values().collect())
}

pub fn position(tables: &[Entry], name: &TableName) -> Option<usize> {
    tables.binary_search_by(|entry| entry.name.cmp(name)).ok()
}

fn table_name(row: &mut Row) -> Result<TableName> {
    Ok(TableName {
        schema: row.take()?,
        table: row.take()?,
    })
}

fn is_idmills(name: &TableName, homes: &[Ident]) -> bool {
    let table = name.table.as_str();
    let is_a_jobs = |prefix: &&str| -> bool {
        (table.strip_prefix(prefix)).is_some_and(|job| job.starts_with(|c: char| c.is_numeric()))
    };
    table.starts_with(HELPER_PREFIX)
        || (homes.contains(&name.schema)
            && (migrate::is_own_table(table) || JOB_PREFIXES.iter().any(is_a_jobs)))
}

/// Tables of the schema `app`, from lines such as `users: id! name$ team_id>teams`. `!` marks an
/// AUTO_INCREMENT key, `*` a part of another primary key, `$` text, and `>` a foreign key.
#[cfg(test)]
pub fn sketch(lines: &str) -> Vec<Entry> {
    let name = |table: &str| TableName::parse(&format!("app.{}", table.trim())).unwrap();
    let field = |text: &str| -> Field {
        let (text, parent) = text.split_once('>').unwrap_or((text, ""));
        let data_type = if text.contains('$') { "varchar" } else { "int" };
        let extra = if text.contains('!') {
            "auto_increment"
        } else {
            ""
        };
        let column = serde_json::json!({
            "name": text.trim_end_matches(['!', '*', '$']), "data_type": data_type,
            "column_type": data_type, "is_nullable": true, "extra": extra,
        });
        let parents = parent.split_terminator('>');
        Field {
            column: serde_json::from_value(column).unwrap(),
            default: None,
            comment: String::new(),
            is_primary: text.contains(['!', '*']),
            is_indexed: false,
            is_wholly_indexed: false,
            parents: parents.map(|to| (name(to), Ident::new("id"))).collect(),
        }
    };
    let entry = |(table, fields): (&str, &str)| Entry {
        name: name(table),
        comment: String::new(),
        fields: fields.split_whitespace().map(field).collect(),
        order: None,
        next_id: None,
        row_bytes: 0,
        is_local: true,
    };
    let lines = lines.split(';').filter_map(|line| line.split_once(':'));
    let mut tables: Vec<Entry> = lines.map(entry).collect();
    tables.sort_by(|a, b| a.name.cmp(&b.name));
    tables
}
