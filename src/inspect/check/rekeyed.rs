//! Rekeyed keys that count by themselves again, as after an ORM's migration to a wider key.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Outcome, Verdict};
use crate::{
    db::{Conn, Ident, TableName},
    error::Result,
    inspect::attached,
    jobs::earlier_maps,
    queue::JobId,
};

/// The last job of each key. The column is `None` for a primary key whose name was not recorded.
type Keys = BTreeMap<(TableName, Option<Ident>), JobId>;
/// Schema, table, column and job, and the job's spec if that must tell whether it was live.
type Listed = (Ident, Ident, Option<Ident>, JobId, Option<String>);

pub async fn check(conn: &mut Conn) -> Outcome {
    let mut counting = BTreeMap::new();
    for ((table, column), job) in replaced(conn).await? {
        let is_key = column.map_or("column_key = 'PRI'".into(), |column| {
            format!("column_name = {}", column.text())
        });
        // Any other type means that the table has been made again, or restored from before the job.
        let sql = format!(
            "SELECT column_name FROM information_schema.columns
             WHERE table_schema = {} AND table_name = {} AND {is_key}
               AND data_type = 'bigint' AND extra LIKE '%auto_increment%'",
            table.schema.text(),
            table.table.text()
        );
        if let Some(column) = conn.first::<Ident>(&sql).await? {
            counting.insert(table, (column, job));
        }
    }
    if !counting.is_empty() {
        let schemas: BTreeSet<Ident> = counting.keys().map(|name| name.schema.clone()).collect();
        let attached = attached::tables(conn, &schemas).await?;
        counting.retain(|table, _| !attached.contains(table));
    }
    let warning = |(table, (column, job)): (TableName, (Ident, JobId))| -> (Verdict, String) {
        let message = format!(
            "{} was rekeyed by job {job} and has plain AUTO_INCREMENT again, so it counts on into \
             the generator's IDs; run `idmill attach {} --generator NAME` with a lockfree generator",
            table.column_label(&column),
            table.label()
        );
        (Verdict::Warning, message)
    };
    Ok(counting.into_iter().map(warning).collect())
}

async fn replaced(conn: &mut Conn) -> Result<Keys> {
    // Release 0.1.0 kept no list, and `migrate` adds only the keys whose name it can learn.
    let rows: Vec<Listed> = conn
        .rows(
            "SELECT m.table_schema, m.table_name, m.column_name, m.job_id, j.spec
             FROM id_job_maps m STRAIGHT_JOIN id_jobs j ON j.id = m.job_id
             WHERE j.kind = 'rekey' AND j.state = 'done' AND j.spec IS NOT NULL
               AND m.table_schema IS NOT NULL AND m.table_name IS NOT NULL
               AND m.map_table NOT IN (SELECT map_table FROM id_job_plans WHERE kind = 'revert')
               AND m.column_name IS NULL
             ORDER BY m.job_id;
             SELECT table_schema, table_name, column_name, job_id, NULL FROM id_rekeyed",
        )
        .await?;
    let live =
        (rows.into_iter()).filter(|(.., spec)| spec.as_deref().is_none_or(earlier_maps::is_live));
    let entry = |(schema, table, column, job, _)| ((TableName { schema, table }, column), job);
    Ok(live.map(entry).collect())
}
