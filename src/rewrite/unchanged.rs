//! Fails a job whose tables someone else has altered or truncated.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use super::{capture, plan::Plan};
use crate::{
    db::{Conn, TableName},
    error::{Code, Result},
    queue::cursor,
    table::fingerprint::{self, Fingerprint},
};

/// The cursor that holds the fingerprints of the finished shadows, and of the log. The name is stored.
pub const HELPER_FINGERPRINTS: &str = "seals";

/// Runs [`check`] every so often.
#[derive(Default)]
pub struct Schedule(Cell<Option<Instant>>);

impl Schedule {
    pub async fn check_if_due(&self, conn: &mut Conn, plan: &Plan) -> Result<()> {
        let (started, next) = (Instant::now(), &self.0);
        if plan.fingerprints.is_empty() || next.get().is_some_and(|next| started < next) {
            return Ok(());
        }
        let interval = Duration::from_secs(2);
        next.set(Some(started + interval));
        check(conn, plan).await?;
        // On a server with very many tables the check is slow, and must stay a small share.
        next.set(Some(Instant::now() + interval.max(started.elapsed() * 50)));
        Ok(())
    }
}

/// Checks the tables, and that their changes are still captured.
pub async fn check(conn: &mut Conn, plan: &Plan) -> Result<()> {
    check_tables(conn, plan).await?;
    match capture::find_damage(conn, plan).await? {
        Some((table, what)) => changed(&table, &what),
        None => Ok(()),
    }
}

pub async fn check_tables(conn: &mut Conn, plan: &Plan) -> Result<()> {
    let helpers: Option<Vec<Fingerprint>> =
        cursor::get(conn, plan.job, HELPER_FINGERPRINTS).await?;
    let before: Vec<&Fingerprint> = plan
        .fingerprints
        .iter()
        .chain(helpers.iter().flatten())
        .collect();
    let tables: Vec<TableName> = before.iter().map(|print| print.table.clone()).collect();
    for (before, now) in before.iter().zip(fingerprint::take(conn, &tables).await?) {
        if let Some(what) = before.change(&now) {
            return changed(&now.table, what);
        }
    }
    Ok(())
}

/// Once the shadows are finished, nothing else would show that one of them or the log had been
/// emptied, or restored from a dump.
pub async fn include_helpers(conn: &mut Conn, plan: &Plan) -> Result<()> {
    let shadows = plan.members.iter().map(|member| &member.shadow);
    let helpers: Vec<TableName> = shadows.chain([&plan.names.log]).cloned().collect();
    let fingerprints = fingerprint::take(conn, &helpers).await?;
    cursor::put(conn, plan.job, HELPER_FINGERPRINTS, &fingerprints).await
}

fn changed(table: &TableName, what: &str) -> Result<()> {
    let message = format!(
        "{} {what} while the job ran; nothing was swapped, so retry the job",
        table.label()
    );
    Err(Code::SchemaChanged.because(message).into())
}
