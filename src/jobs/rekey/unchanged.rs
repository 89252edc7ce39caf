//! Fails a rekey whose tables someone else has altered or truncated.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use super::Rekey;
use crate::{
    db::{Conn, TableName},
    error::{Code, Result},
    queue::cursor,
    table::{
        Trigger,
        fingerprint::{self, Fingerprint},
    },
};

/// The cursor that holds the fingerprints of the finished shadows, and of the log.
pub const SEALS: &str = "seals";

/// When the next routine check is due.
#[derive(Default)]
pub struct Schedule(Cell<Option<Instant>>);

impl Rekey<'_> {
    pub(super) async fn check_schema_if_due(&self, conn: &mut Conn) -> Result<()> {
        let (started, next) = (Instant::now(), &self.schema_check.0);
        if !self.plan.spec.changes_tables() || next.get().is_some_and(|next| started < next) {
            return Ok(());
        }
        let interval = Duration::from_secs(2);
        next.set(Some(started + interval));
        self.check_schema(conn).await?;
        // On a server with very many tables the check is slow, and must stay a small share.
        next.set(Some(Instant::now() + interval.max(started.elapsed() * 50)));
        Ok(())
    }

    /// Also checks that the capture triggers are still there.
    pub(super) async fn check_schema(&self, conn: &mut Conn) -> Result<()> {
        self.check_tables(conn).await?;
        let hooks = self.plan.capture_hooks();
        for hooks in hooks.chunk_by(|a, b| a.table == b.table) {
            let present = Trigger::names(conn, &hooks[0].table).await?;
            if let Some(lost) = hooks
                .iter()
                .find(|hook| !present.contains(&hook.name.table))
            {
                return changed(
                    &lost.table,
                    &format!("lost the trigger {}", lost.name.table.label()),
                );
            }
        }
        Ok(())
    }

    pub(super) async fn check_tables(&self, conn: &mut Conn) -> Result<()> {
        let seals: Vec<Fingerprint> = cursor::get(conn, self.plan.job, SEALS)
            .await?
            .unwrap_or_default();
        let before: Vec<&Fingerprint> = self.plan.fingerprints.iter().chain(&seals).collect();
        let tables: Vec<TableName> = before
            .iter()
            .map(|fingerprint| fingerprint.table.clone())
            .collect();
        for (before, now) in before.iter().zip(fingerprint::take(conn, &tables).await?) {
            if let Some(what) = before.change(&now) {
                return changed(&now.table, what);
            }
        }
        Ok(())
    }
}

fn changed(table: &TableName, what: &str) -> Result<()> {
    let message = format!(
        "{} {what} while the job ran; nothing was swapped, so retry the job",
        table.label()
    );
    Err(Code::SchemaChanged.because(message).into())
}
