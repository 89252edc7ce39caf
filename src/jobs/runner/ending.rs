//! Ends a table job, and says so in the log.

use crate::{
    db::Conn,
    error::Result,
    queue::{
        JobId,
        checkpoint::{self, Ending},
    },
    work::{Report, Work},
};

pub async fn end(
    work: &Work<'_>,
    conn: &mut Conn,
    ending: Ending<'_>,
    report: Option<&Report>,
) -> Result<()> {
    work.progress.set(None);
    work.wait_for(None);
    work.context.note_progress();
    conn.exec("START TRANSACTION").await?;
    record(work.id, conn, ending, report).await
}

/// Commits the caller's transaction.
pub async fn record(
    id: JobId,
    conn: &mut Conn,
    ending: Ending<'_>,
    report: Option<&Report>,
) -> Result<()> {
    checkpoint::end(conn, id, &ending, report).await?;
    match ending {
        Ending::Done {
            complaint: Some(complaint),
            ..
        } => {
            tracing::error!(job = %id, "table job done, but {complaint}");
        }
        Ending::Done { rows, .. } => tracing::info!(job = %id, rows, "table job done"),
        Ending::Cancelled => tracing::info!(job = %id, "table job cancelled"),
        Ending::Failed(failure) => {
            tracing::warn!(job = %id, code = failure.code.as_str(), "job failed: {failure}");
        }
    }
    Ok(())
}
