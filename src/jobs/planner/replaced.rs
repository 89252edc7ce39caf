//! Which keys have been replaced already. The list outlives the jobs and their maps.

use super::spec::Spec;
use crate::{
    db::{Conn, Ident, TableName},
    error::Result,
    jobs::maps,
    queue::JobId,
    rewrite::plan::Mode,
    table::{Column, Table},
};

/// A map that has a smaller key among its new IDs may have it by chance, from a counter.
const TELLING: i128 = 1 << 32;

/// The job that has replaced the values of `key`, if one has.
pub async fn find(conn: &mut Conn, table: &Table, key: &Column) -> Result<Option<JobId>> {
    // Any other type means that the table has been made again, or restored from before the job.
    if key.data_type != "bigint" || key.is_unsigned_bigint() {
        return Ok(None);
    }
    if let Some(job) = in_list(conn, &table.name, &key.name).await? {
        return Ok(Some(job));
    }
    if let Some(job) = among_jobs(conn, table, key).await? {
        return Ok(Some(job));
    }
    in_maps(conn, &table.name, &key.name).await
}

async fn in_list(conn: &mut Conn, table: &TableName, key: &Ident) -> Result<Option<JobId>> {
    conn.first(&format!(
        "SELECT job_id FROM id_rekeyed WHERE table_schema = {} AND table_name = {} AND column_name = {}",
        table.schema.text(),
        table.table.text(),
        key.text()
    ))
    .await
}

/// Version 1 kept no list, and replaced only primary keys.
async fn among_jobs(conn: &mut Conn, table: &Table, key: &Column) -> Result<Option<JobId>> {
    if !table
        .primary_key()
        .is_some_and(|index| index.is_on(&key.name))
    {
        return Ok(None);
    }
    let done: Vec<(JobId, String)> = conn
        .rows(
            "SELECT id, spec FROM id_jobs FORCE INDEX (claim)
             WHERE state = 'done' AND kind = 'rekey' AND spec IS NOT NULL
               AND id NOT IN (SELECT job_id FROM id_job_plans WHERE kind = 'rekey' AND map_table IN
                               (SELECT map_table FROM id_job_plans WHERE kind = 'revert'))
             ORDER BY id DESC",
        )
        .await?;
    let has_replaced = |spec: Spec| -> bool {
        spec.mode() == Mode::Live
            && (spec.keys.iter()).any(|own| own.key.is_none() && own.table == table.name)
    };
    let mut done = done.into_iter();
    Ok(done
        .find(|(_, spec)| serde_json::from_str(spec).is_ok_and(has_replaced))
        .map(|(job, _)| job))
}

/// This also knows a table that has been renamed since.
async fn in_maps(conn: &mut Conn, table: &TableName, key: &Ident) -> Result<Option<JobId>> {
    let oldest = format!("SELECT MIN({key}) FROM {table} WHERE {key} >= {TELLING}");
    let Some(oldest) = conn.one::<Option<i128>>(&oldest).await? else {
        return Ok(None);
    };
    let reverts: Vec<JobId> = conn
        .rows("SELECT job_id FROM id_job_plans WHERE kind = 'revert'")
        .await?;
    for (job, map) in
        (maps::list(conn).await?.into_iter()).filter(|(job, _)| !reverts.contains(job))
    {
        if conn
            .one(&format!(
                "SELECT COUNT(*) FROM {map} WHERE new_id = {oldest}"
            ))
            .await?
        {
            return Ok(Some(job));
        }
    }
    Ok(None)
}
