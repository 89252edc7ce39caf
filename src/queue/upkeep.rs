//! Changing jobs in the background without waiting for anyone who holds one.

use super::JobId;
use crate::{
    db::{Conn, join},
    error::Result,
};

/// Runs `change`, an `UPDATE` or `DELETE` that lacks its `WHERE`, on those `candidates` that still
/// meet `condition` and that no one else has locked. Returns how many that were.
pub(super) async fn change_unlocked(
    conn: &mut Conn,
    candidates: &[JobId],
    condition: &str,
    change: &str,
) -> Result<usize> {
    if candidates.is_empty() {
        return Ok(0);
    }
    let free: Vec<JobId> = conn
        .rows(&format!(
            "START TRANSACTION;
             SELECT id FROM id_jobs FORCE INDEX (PRIMARY)
             WHERE id IN ({}) AND {condition} FOR UPDATE SKIP LOCKED",
            join(candidates, ",")
        ))
        .await?;
    let finish = match free.is_empty() {
        true => "COMMIT".into(),
        false => format!("{change} WHERE id IN ({}); COMMIT", join(&free, ",")),
    };
    conn.exec(&finish).await?;
    Ok(free.len())
}
