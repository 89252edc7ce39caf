//! Keeps the view `id_maps` true, by noting in `id_job_maps` which maps exist.
//!
//! The view tells by its checkpoint whether a job that is under way has its maps.

use super::JobId;
use crate::{
    db::{Conn, Ident},
    error::Result,
};

/// For a job that is ending, or has been cleaned.
pub(super) async fn refresh_job(conn: &mut Conn, id: JobId) -> Result<()> {
    refresh(conn, &format!("job_id = {id}")).await
}

/// Finds the maps that were dropped or restored by hand.
pub async fn refresh_ended(conn: &mut Conn) -> Result<()> {
    let has_ended = "job_id NOT IN (SELECT job_id FROM id_job_checkpoints WHERE stage <> 'ended')";
    refresh(conn, has_ended).await
}

async fn refresh(conn: &mut Conn, condition: &str) -> Result<()> {
    let sql = format!("SELECT map_table, job_id, is_present FROM id_job_maps WHERE {condition}");
    for (map, job, was_present) in conn.rows::<(Ident, JobId, bool)>(&sql).await? {
        let map = map.text();
        let is_present: bool = conn
            .one(&format!(
                "SELECT COUNT(*) FROM information_schema.tables
                 WHERE table_schema = DATABASE() AND table_name = {map}"
            ))
            .await?;
        if is_present != was_present {
            conn.exec(&format!(
                "UPDATE id_job_maps SET is_present = {is_present}
                 WHERE map_table = {map} AND job_id = {job}"
            ))
            .await?;
        }
    }
    Ok(())
}
