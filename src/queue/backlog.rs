//! What is waiting to be done.

use super::{JobId, PRIORITIES, ownership};
use crate::{db::Conn, error::Result};

/// The first due job in claim order, of each kind, the first job with a command, and the table
/// jobs that need an owner.
pub async fn heads(conn: &mut Conn) -> Result<Vec<JobId>> {
    let head = |kind: &str| -> String {
        format!(
            "SELECT id FROM id_jobs FORCE INDEX (claim)
             WHERE state = 'pending' AND kind = '{kind}' AND {PRIORITIES} AND run_at <= NOW(6)
             ORDER BY priority, run_at, id LIMIT 1;"
        )
    };
    let heads = ["allocate", "backfill", "rekey"].map(head).concat();
    conn.rows(&format!(
        "{heads} SELECT id FROM id_jobs FORCE INDEX (command) WHERE command IS NOT NULL LIMIT 1; {}",
 ownership::abandoned_sql(false)
    ))
    .await
}

/// The due table jobs that have not started, in claim order.
pub async fn pending_table_jobs(conn: &mut Conn) -> Result<Vec<JobId>> {
    conn.rows(&format!(
        "SELECT id FROM id_jobs FORCE INDEX (claim)
         WHERE state = 'pending' AND kind IN ('backfill', 'rekey') AND {PRIORITIES}
           AND run_at <= NOW(6) AND command IS NULL
         ORDER BY priority, run_at, id LIMIT 1000"
    ))
    .await
}
