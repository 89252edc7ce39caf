//! Adding a job.

use super::{JobId, Kind};
use crate::{
    db::{Conn, Text, or_null},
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
