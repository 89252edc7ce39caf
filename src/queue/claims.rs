//! Claims on a pending table job and on its tables, so that jobs that overlap take turns.

use super::{JobId, Kind};
use crate::{
    db::{Conn, Ident, TableName, join},
    error::{Class, Error, Result, number},
};

pub const MAX_SPEC_BYTES: u64 = 65_536;

pub struct Pending {
    pub kind: Kind,
    pub generator: String,
    /// `None` also when it is longer than [`MAX_SPEC_BYTES`].
    pub spec: Option<String>,
    pub spec_bytes: u64,
}

/// Opens a transaction and locks the job, if it is a table job that may start now.
pub async fn lock_pending(conn: &mut Conn, id: JobId) -> Result<Option<Pending>> {
    let row = conn
        .first(&format!(
            "START TRANSACTION;
             SELECT kind, generator, IF(LENGTH(spec) <= {MAX_SPEC_BYTES}, spec, NULL),
                    COALESCE(LENGTH(spec), 0)
             FROM id_jobs
             WHERE id = {id} AND state = 'pending' AND kind <> 'allocate' AND command IS NULL
               AND run_at <= NOW(6)
             FOR UPDATE SKIP LOCKED"
        ))
        .await?;
    Ok(row.map(|(kind, generator, spec, spec_bytes)| Pending {
        kind,
        generator,
        spec,
        spec_bytes,
    }))
}

/// Claims the tables within the caller's transaction, or fails with [`Error::Later`].
pub async fn claim_tables(conn: &mut Conn, id: JobId, tables: &[TableName]) -> Result<()> {
    let held: Vec<(Ident, Ident, JobId)> = conn
        .rows("SELECT table_schema, table_name, job_id FROM id_job_claims")
        .await?;
    let mut wanted: Vec<&TableName> = tables.iter().collect();
    for (schema, table, holder) in held {
        let table = TableName { schema, table };
        if holder != id && tables.contains(&table) {
            return Err(Error::Later(format!(
                "job {holder} holds {}",
                table.label()
            )));
        }
        wanted.retain(|other| **other != table);
    }
    if wanted.is_empty() {
        return Ok(());
    }
    wanted.sort();
    let rows = wanted
        .iter()
        .map(|name| format!("({}, {}, {id})", name.schema.text(), name.table.text()));
    let sql = format!(
        "INSERT INTO id_job_claims (table_schema, table_name, job_id) VALUES {}",
        join(rows, ", ")
    );
    match conn.exec(&sql).await {
        Err(error)
            if error.number() == Some(number::DUPLICATE_KEY)
                || error.class() == Some(Class::LockTimeout) =>
        {
            Err(Error::Later("another job is claiming its tables".into()))
        }
        outcome => outcome.map(drop),
    }
}
