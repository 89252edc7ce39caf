//! Starts a pending job. One transaction claims its tables and stores its plan, or refuses it.

use super::{Plan, finish};
use crate::{
    db::Conn,
    error::{Error, Result},
    jobs::{backfill, rekey},
    queue::{
        Kind,
        checkpoint::{self, Ending},
        claims,
    },
    work::{Report, Work},
};

/// Does nothing unless the job is pending and due.
pub async fn start(work: &Work<'_>, conn: &mut Conn) -> Result<()> {
    let Some(job) = claims::claim(conn, work.id).await? else {
        return conn.exec("COMMIT").await.map(drop);
    };
    let mut report = Report::default();
    let planned = match job.kind {
        Kind::Rekey => rekey::plan(work, conn, &job, &mut report)
            .await
            .map(Box::new)
            .map(Plan::Rekey),
        _ => backfill::plan(work, conn, &job, &mut report)
            .await
            .map(Box::new)
            .map(Plan::Backfill),
    };
    match planned {
        Ok(plan) => {
            let phase = match plan {
                Plan::Rekey(_) => crate::queue::Phase::Inspect,
                Plan::Backfill(_) => crate::queue::Phase::Fill,
            };
            checkpoint::begin(conn, work.id, phase, &plan, &report).await?;
            tracing::info!(job = %work.id, "started: {}", report.summary);
            Ok(())
        }
        Err(Error::Failed(failure)) => {
            let report = (!report.summary.is_empty()).then_some(&report);
            finish(work.id, conn, Ending::Failed(&failure), report).await
        }
        Err(error) => Err(error),
    }
}
