//! The maps in idmill's database, and the record of the jobs that have used them. Both outlive the jobs.

use super::stored;
use crate::{
    db::{Conn, Ident, TableName},
    error::Result,
    queue::{JobId, Kind},
    rewrite::{
        STANDS,
        plan::{Mode, Plan, names},
    },
};

const UNFINISHED: &str = "(SELECT job_id FROM id_job_checkpoints WHERE stage <> 'ended')";

/// Each with its job. Those of a job that is under way, or being undone, may go at any moment, and
/// are left out.
pub async fn list(conn: &mut Conn) -> Result<Vec<(JobId, TableName)>> {
    let tables: Vec<(Ident, Ident)> = conn
        .rows(
            "SELECT table_schema, table_name FROM information_schema.tables
             WHERE table_schema = DATABASE() AND table_comment = 'idmill: the new ID of each old one'",
        )
        .await?;
    let recorded: Vec<(Ident, JobId)> = conn
        .rows("SELECT map_table, job_id FROM id_job_maps")
        .await?;
    let unfinished: Vec<JobId> = conn.rows(UNFINISHED).await?;
    let with_job = |(schema, table): (Ident, Ident)| -> Option<(JobId, TableName)> {
        let record = recorded.iter().find(|(name, _)| *name == table);
        let job = record
            .map(|(_, job)| *job)
            .or(names::job_of_map(table.as_str()))?;
        (!unfinished.contains(&job)).then_some((job, TableName { schema, table }))
    };
    Ok(tables.into_iter().filter_map(with_job).collect())
}

/// Call in the transaction that stores the plan. An earlier record of the same name is of a map that is gone.
pub async fn record(conn: &mut Conn, plan: &Plan) -> Result<()> {
    for map in (plan.maps.iter()).filter(|map| plan.mode != Mode::DryRun && !map.is_partial()) {
        let (name, key) = (map.table.table.text(), plan.key_table(map));
        conn.exec(&format!(
            "DELETE FROM id_job_plans WHERE map_table = {name};
             DELETE FROM id_job_maps WHERE map_table = {name} AND job_id NOT IN {UNFINISHED};
             INSERT INTO id_job_maps (map_table, job_id, table_schema, table_name, column_name)
             VALUES ({name}, {}, {}, {}, {})",
            plan.job,
            key.schema.text(),
            key.table.text(),
            map.key.column.name.text()
        ))
        .await?;
    }
    Ok(())
}

/// For a map that has been dropped. It stays on record which jobs have used it.
pub async fn forget_plans(conn: &mut Conn, map: &TableName) -> Result<()> {
    let sql = format!("UPDATE id_job_plans SET plan = '' WHERE {}", is_map(map));
    conn.exec(&sql).await.map(drop)
}

fn is_map(map: &TableName) -> String {
    format!(
        "map_table = {} AND DATABASE() = {}",
        map.table.text(),
        map.schema.text()
    )
}

fn is_key(table: &TableName, column: &Ident) -> String {
    format!(
        "table_schema = {} AND table_name = {} AND column_name = {}",
        table.schema.text(),
        table.table.text(),
        column.text()
    )
}

/// Whether a job that has not ended has, or will have, a map of this name.
pub async fn is_in_the_making(conn: &mut Conn, map: &TableName) -> Result<bool> {
    let sql = format!(
        "SELECT COUNT(*) FROM id_job_maps WHERE {} AND job_id IN {UNFINISHED}",
        is_map(map)
    );
    conn.one(&sql).await
}

/// The table whose IDs the map holds, if it is one of idmill's.
pub async fn key_table(conn: &mut Conn, map: &TableName) -> Result<Option<TableName>> {
    let sql = format!(
        "SELECT table_schema, table_name FROM id_job_maps WHERE {} AND table_name IS NOT NULL",
        is_map(map)
    );
    Ok((conn.first(&sql).await?).map(|(schema, table)| TableName { schema, table }))
}

/// Every map that has been made for the key.
pub async fn of_key(conn: &mut Conn, table: &TableName, column: &Ident) -> Result<Vec<TableName>> {
    let sql = format!(
        "SELECT DATABASE(), map_table FROM id_job_maps WHERE {}",
        is_key(table, column)
    );
    let maps = conn.rows(&sql).await?.into_iter();
    Ok(maps
        .map(|(schema, table)| TableName { schema, table })
        .collect())
}

/// The last rekey of the key after `job`, unless that has been reverted.
pub async fn successor(
    conn: &mut Conn,
    job: JobId,
    table: &TableName,
    column: &Ident,
) -> Result<Option<JobId>> {
    let is_key = is_key(table, column);
    conn.one(&format!(
        "SELECT MAX(job_id) FROM (
           SELECT job_id FROM id_rekeyed WHERE {is_key} AND job_id <> {job}
           UNION SELECT job_id FROM id_job_maps m WHERE {is_key} AND job_id > {job} AND {STANDS}
         ) later"
    ))
    .await
}

/// The columns into which another rekey that stands, or a remap through its map, has put IDs since this one.
pub async fn columns_taken_since(conn: &mut Conn, rekey: &Plan) -> Result<Vec<(TableName, Ident)>> {
    let job = rekey.job;
    let listed: Vec<(Ident, Ident, Ident)> = conn
        .rows(&format!(
            "SELECT table_schema, table_name, column_name FROM id_rekeyed WHERE job_id > {job}"
        ))
        .await?;
    let listed = listed
        .into_iter()
        .map(|(schema, table, column)| (TableName { schema, table }, column));
    let mut columns = Vec::from_iter(listed);
    let is_later = format!(
        "job_id > {job} AND map_table IN (SELECT map_table FROM id_job_maps m WHERE m.job_id <> {job} AND {STANDS})"
    );
    for member in plans(conn, &is_later)
        .await?
        .iter()
        .flat_map(|plan| &plan.members)
    {
        columns.extend(
            (member.rewrites.iter()).map(|own| (member.name.clone(), own.column.name.clone())),
        );
    }
    Ok(columns)
}

/// Whether the old IDs of this map are the new ones of an earlier rekey.
pub async fn has_forerunner(conn: &mut Conn, map: &TableName) -> Result<bool> {
    conn.one(&format!(
        "SELECT COUNT(*) > 0 FROM id_job_maps m JOIN (SELECT * FROM id_job_maps WHERE {}) own
           USING (table_schema, table_name, column_name)
         WHERE m.job_id < own.job_id AND {STANDS}",
        is_map(map)
    ))
    .await
}

pub async fn reverted_by(conn: &mut Conn, map: &TableName) -> Result<Option<JobId>> {
    let sql = format!(
        "SELECT job_id FROM id_job_plans WHERE {} AND kind = 'revert'",
        is_map(map)
    );
    conn.first(&sql).await
}

/// The plan of a job that has cut over, for as long as the rekey's map is kept.
pub async fn plan_of(conn: &mut Conn, job: JobId, kind: Kind) -> Result<Option<Plan>> {
    Ok(
        plans(conn, &format!("job_id = {job} AND kind = '{kind}' LIMIT 1"))
            .await?
            .pop(),
    )
}

/// The plans of the jobs that have cut over through a map, the earliest first.
pub async fn plans_through(conn: &mut Conn, map: &TableName) -> Result<Vec<Plan>> {
    plans(conn, &format!("{} ORDER BY job_id", is_map(map))).await
}

async fn plans(conn: &mut Conn, which: &str) -> Result<Vec<Plan>> {
    let mut plans = Vec::new();
    for text in conn
        .rows::<String>(&format!(
            "SELECT plan FROM id_job_plans WHERE plan <> '' AND {which}"
        ))
        .await?
    {
        if let stored::Plan::Rewrite(plan) = stored::Plan::read(&text)? {
            plans.push(*plan);
        }
    }
    Ok(plans)
}
