//! Claiming a pending table job.

use super::{JobId, Kind, unknown_kind};
use crate::{db::Conn, error::Result};

pub const MAX_SPEC_BYTES: u64 = 65_536;

pub struct Pending {
    pub kind: Kind,
    pub generator: String,
    /// `None` also when it is longer than [`MAX_SPEC_BYTES`].
    pub spec: Option<String>,
    pub spec_bytes: u64,
}

/// Opens a transaction and locks the job, if it is a table job that may start now. If its kind is
/// unknown it is failed, for the caller to commit.
pub async fn claim(conn: &mut Conn, id: JobId) -> Result<Option<Pending>> {
    let row: Option<(String, String, Option<String>, u64)> = conn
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
    let Some((kind, generator, spec, spec_bytes)) = row else {
        return Ok(None);
    };
    let Some(kind) = Kind::stored_as(&kind) else {
        return unknown_kind::fail_claimed(conn, &[id]).await.map(|()| None);
    };
    Ok(Some(Pending {
        kind,
        generator,
        spec,
        spec_bytes,
    }))
}
