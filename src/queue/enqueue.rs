//! Adding a job.

use serde_json::Value;

use super::{JobId, Kind, claims::MAX_SPEC_BYTES};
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
    pub spec: Option<Value>,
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

/// A due or started job with the same request, so that a command that is run twice, or from cron,
/// does not pile jobs up. Holds a lock until the connection closes, under which to enqueue.
pub async fn find_unfinished(
    conn: &mut Conn,
    request: &Request,
    are_alike: fn(&Value, &Value) -> bool,
) -> Result<Option<JobId>> {
    let (Some(spec), None) = (&request.spec, &request.request_key) else {
        return Ok(None);
    };
    // Failing to get the lock risks only a second job, which finds nothing to do or is refused.
    Lock::named("enqueue").acquire(conn, 1).await?;
    let unfinished: Vec<(JobId, String)> = conn
        .rows(&format!(
            "SELECT id, spec FROM id_jobs FORCE INDEX (claim)
             WHERE state IN ('pending', 'running', 'paused', 'ready') AND kind = '{}'
               AND generator = {} AND run_at <= NOW(6) AND LENGTH(spec) <= {MAX_SPEC_BYTES}
               AND NOT (command <=> 'cancel')
               AND id NOT IN (SELECT job_id FROM id_job_checkpoints WHERE stage = 'undoing')
             ORDER BY id",
            request.kind,
            request.generator.text()
        ))
        .await?;
    let is_same = |(_, other): &(JobId, String)| -> bool {
        serde_json::from_str(other).is_ok_and(|other| are_alike(spec, &other))
    };
    Ok(unfinished.into_iter().find(is_same).map(|(id, _)| id))
}
