//! Looking generators up: the rows of `id_generators`, and any other row of `auto_id`.

use std::collections::BTreeMap;

use super::{Generator, Kind, Name};
use crate::{
    db::{Conn, FromRow, Ident, Row, TableName, join},
    error::{Code, Failure, Result},
    ids::{Layout, Stride, WorkerId},
};

const SELECT: &str = "
    SELECT name, kind, worker_id, epoch_ms, time_bits, worker_bits, sequence_bits,
           start_value, step, max_value, ticket_schema, ticket_table, halted_past
    FROM id_generators";

/// Generators by name. A definition that someone has broken by hand fails only its own jobs.
pub type Found = BTreeMap<Name, Result<Generator, Failure>>;

pub async fn find(conn: &mut Conn, name: &Name) -> Result<Generator> {
    let found = find_all(conn, &[name]).await?.remove(name);
    Ok(found.unwrap_or_else(|| Err(unknown(name)))?)
}

pub async fn find_all(conn: &mut Conn, names: &[&Name]) -> Result<Found> {
    if names.is_empty() {
        return Ok(Found::new());
    }
    let list = join(names.iter().map(|name| name.text()), ", ");
    let mut found = defined(conn, &format!("WHERE name IN ({list})")).await?;
    // The second form scans, and serves an adopted table whose collation minds case.
    for column in ["id_name", "LOWER(RTRIM(CONVERT(id_name USING utf8mb4)))"] {
        let missing = names.iter().filter(|name| !found.contains_key(name));
        let list = join(missing.map(|name| name.text()), ", ").to_ascii_lowercase();
        if !list.is_empty() {
            add_bare_counters(conn, &format!("WHERE {column} IN ({list})"), &mut found).await?;
        }
    }
    Ok(found)
}

pub async fn list(conn: &mut Conn) -> Result<Found> {
    let mut found = defined(conn, "").await?;
    add_bare_counters(conn, "", &mut found).await?;
    Ok(found)
}

/// The sound definitions in `id_generators`.
pub async fn definitions(conn: &mut Conn) -> Result<Vec<Generator>> {
    Ok(defined(conn, "").await?.into_values().flatten().collect())
}

pub fn unknown(name: &Name) -> Failure {
    Code::UnknownGenerator.because(format!(
        "there is no generator {name}; see `idmill generator list`, or create it with \
         `idmill generator add`"
    ))
}

async fn defined(conn: &mut Conn, filter: &str) -> Result<Found> {
    let rows: Vec<Definition> = conn.rows(&format!("{SELECT} {filter}")).await?;
    let entry =
        |row: Definition| -> Option<(Name, Result<Generator, Failure>)> {
            let name: Name = row.name.parse().ok()?;
            let generator = match row.kind {
            Some(kind) => Ok(Generator { name: name.clone(), kind, halted_past: row.halted_past }),
            None => Err(Code::UnusableGenerator.because(format!(
                "the row of generator {name} in id_generators is not a valid definition; restore it"
            ))),
        };
            Some((name, generator))
        };
    Ok(rows.into_iter().filter_map(entry).collect())
}

async fn add_bare_counters(conn: &mut Conn, filter: &str, found: &mut Found) -> Result<()> {
    let sql = format!("SELECT id_name FROM auto_id {filter} ORDER BY id_name");
    let names: Vec<String> = conn.rows(&sql).await?;
    for name in names.iter().filter_map(|name| name.parse::<Name>().ok()) {
        let kind = Kind::Counter {
            stride: Stride::DEFAULT,
        };
        found.entry(name.clone()).or_insert(Ok(Generator {
            name,
            kind,
            halted_past: None,
        }));
    }
    Ok(())
}

struct Definition {
    name: String,
    kind: Option<Kind>,
    halted_past: Option<i64>,
}

impl FromRow for Definition {
    fn from_row(mut row: Row) -> Result<Self> {
        let (name, kind): (String, String) = (row.take()?, row.take()?);
        let (worker, epoch): (Option<i64>, Option<i64>) = (row.take()?, row.take()?);
        let bits: [Option<u8>; 3] = [row.take()?, row.take()?, row.take()?];
        let [start, step, max]: [Option<i64>; 3] = [row.take()?, row.take()?, row.take()?];
        let (schema, table): (Option<Ident>, Option<Ident>) = (row.take()?, row.take()?);
        let interpret = || -> Option<Kind> {
            Some(match kind.as_str() {
                "snowflake" => {
                    let layout = Layout::new(epoch?, bits[0]?, bits[1]?, bits[2]?).ok()?;
                    let worker = worker.filter(|id| (0..=layout.max_worker().0).contains(id))?;
                    Kind::Snowflake {
                        layout,
                        worker: WorkerId(worker),
                    }
                }
                "counter" => Kind::Counter {
                    stride: Stride::new(start?, step?, max?).ok()?,
                },
                _ => Kind::Ticket {
                    table: TableName {
                        schema: schema?,
                        table: table?,
                    },
                    max: max?,
                },
            })
        };
        Ok(Self {
            name,
            kind: interpret(),
            halted_past: row.take()?,
        })
    }
}
