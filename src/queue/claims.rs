//! Claiming a pending table job.

use super::{JobId, Kind};
use crate::{db::Conn, error::Result};

pub const MAX_SPEC_BYTES: u64 = 65_536;

pub struct Pending {
    pub kind: Kind,
    pub generator: String,
    /// `None` also when it is longer than [`MAX_SPEC_BYTES`].
    pub spec: Option<String>,
    pub spec_bytes: u64,
}

/// Opens a transaction and locks the job, if it is a table job that may start now.
pub async fn claim(conn: &mut Conn, id: JobId) -> Result<Option<Pending>> {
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
