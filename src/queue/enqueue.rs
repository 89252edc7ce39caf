//! Adding a job.

use super::{JobId, Kind};
use crate::{
    db::{Conn, Text, lock::Lock, or_null},
    error::Result,
    generator::Name,
};

#[derive(Debug)]
pub struct Request {
    pub kind: Kind,
    pub generator: Name,
    pub id_count: i64,
    pub spec: Option<serde_json::Value>,
    pub request_key: Option<String>,
    pub priority: u8,
}

/// A repeated request key gives the first job's number.
pub async fn enqueue(conn: &mut Conn, request: &Request) -> Result<JobId> {
    let spec = request.spec.as_ref().map(ToString::to_string);
    conn.one(&format!(
        "INSERT INTO id_jobs (kind, generator, id_count, spec, request_key, priority)
         VALUES ('{}', {}, {}, {}, {}, {})
         ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id);
         SELECT LAST_INSERT_ID()",
        request.kind,
        request.generator.text(),
        request.id_count,
        or_null(spec.as_deref().map(Text)),
        or_null(request.request_key.as_deref().map(Text)),
        request.priority
    ))
    .await
}

/// Gives the number of a due or started job with the same request, if there is one, so that
/// overlapping runs from cron do not pile jobs up. Holds a lock until the connection closes.
pub async fn join_or_enqueue(conn: &mut Conn, request: &Request) -> Result<JobId> {
    // Failing to get the lock risks only a second job, which finds nothing left to do.
    Lock::named("enqueue").acquire(conn, 1).await?;
    let unfinished: Vec<(JobId, String)> = conn
        .rows(&format!(
            "SELECT id, spec FROM id_jobs FORCE INDEX (claim)
             WHERE state IN ('pending', 'running', 'paused') AND kind = '{}' AND generator = {}
               AND run_at <= NOW(6) AND LENGTH(spec) < 1000
             ORDER BY id",
            request.kind,
            request.generator.text()
        ))
        .await?;
    let same = unfinished
        .iter()
        .find(|(_, spec)| serde_json::from_str(spec).ok() == request.spec);
    match same {
        Some((id, _)) if request.request_key.is_none() => Ok(*id),
        _ => enqueue(conn, request).await,
    }
}
