//! Rekey: replaces a table's key values, and every reference to them, while it is in use.
//!
//! Triggers log the keys of changed rows. Each table is copied through the map into a shadow, which
//! then follows the log and is verified against its original. At the cut-over a gate stops writers
//! while the shadows take the originals' names. `docs/architecture.md` has the invariants.

mod capture;
mod clash;
mod cleanup;
mod comparison;
mod copy;
mod cutover;
mod faithful;
mod follow;
mod gate;
mod hooks;
mod index;
mod inspect;
mod map;
mod orphans;
mod plan;
mod planning;
mod replaced;
mod replay;
mod rows;
mod shadow;
mod snapshots;
mod spec;
mod swap;
mod sweep;
mod unchanged;
mod upgrade;
mod verify;

use std::cell::Cell;

pub use cleanup::undo;
pub use gate::reopen as reopen_gate;
pub use plan::{Plan, home_digest, map_name};
pub use planning::plan;
pub use replaced::LIST as REPLACED_KEYS;
pub use spec::{Reference, Spec};
use tokio::sync::Mutex;
pub use upgrade::upgrade;

use crate::work::{Report, Work};
use crate::{
    db::{Conn, Conventions},
    error::{Error, Result},
    queue::{Phase, Stage, checkpoint},
};

/// One tenure's view of a rekey.
struct Rekey<'a> {
    work: &'a Work<'a>,
    plan: &'a Plan,
    schema_check: unchanged::Schedule,
    /// Workers add to the map one at a time, so that they cannot deadlock on it.
    map_turn: Mutex<()>,
    /// The entries of the map up to this new ID hold no old key that clashes.
    checked_ids: Cell<Option<i64>>,
}

/// Returns the rows and the report once the job is done, or `None` if it is left `ready`.
pub async fn run(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    mut phase: Phase,
) -> Result<Option<(u64, Report)>> {
    let rekey = Rekey::new(work, plan);
    let outcome = rekey.run_from(conn, &mut phase).await;
    // Someone else's DDL shows first as some odd error, and should be named for what it is.
    let is_watched = plan.spec.changes_tables() && !matches!(phase, Phase::Swap | Phase::Cleanup);
    if is_watched && outcome.as_ref().is_err_and(|error| !error.is_transient()) {
        conn.rollback().await;
        if let Err(changed @ Error::Failed(_)) = rekey.check_tables(conn).await {
            return Err(changed);
        }
    }
    outcome
}

impl<'a> Rekey<'a> {
    fn new(work: &'a Work<'a>, plan: &'a Plan) -> Self {
        Self {
            work,
            plan,
            schema_check: unchanged::Schedule::default(),
            map_turn: Mutex::new(()),
            checked_ids: Cell::new(None),
        }
    }

    /// Runs an ALTER that computes nothing, on one of the user's tables or on a shadow.
    async fn define(&self, conn: &mut Conn, sql: &str) -> Result<()> {
        let settings = self
            .plan
            .conventions
            .as_ref()
            .map(Conventions::for_altering);
        self.work.ddl_under(conn, settings.as_ref(), sql).await
    }

    async fn run_from(&self, conn: &mut Conn, phase: &mut Phase) -> Result<Option<(u64, Report)>> {
        let spec = &self.plan.spec;
        loop {
            let next = match *phase {
                Phase::Plan | Phase::Fill | Phase::Inspect => {
                    let report = self.inspect(conn).await?;
                    if spec.dry_run {
                        return Ok(Some((0, report)));
                    }
                    if spec.map_only {
                        Phase::Map
                    } else {
                        Phase::Prepare
                    }
                }
                Phase::Prepare => self.create_shadows(conn).await.map(|()| Phase::Capture)?,
                Phase::Capture => self.start_capture(conn).await.map(|()| Phase::Map)?,
                Phase::Map => {
                    let rows = self.build_map(conn).await?;
                    if spec.map_only {
                        return self.conclude_map(conn, rows).await.map(Some);
                    }
                    Phase::Copy
                }
                Phase::Copy => self.copy(conn).await.map(|()| Phase::Index)?,
                Phase::Index => self.build_indexes(conn).await.map(|()| Phase::Verify)?,
                Phase::Verify => self.verify(conn).await.map(|()| Phase::Follow)?,
                Phase::Follow => match self.follow(conn).await? {
                    Some(next) => next,
                    None => return Ok(None),
                },
                Phase::Swap => self.swap(conn).await.map(|()| Phase::Cleanup)?,
                Phase::Cleanup => return self.clean_up(conn).await.map(Some),
            };
            *phase = next;
            // The cut-over records these two itself, in the order that its safety needs.
            if !matches!(next, Phase::Swap | Phase::Cleanup) {
                conn.exec(&checkpoint::advance_sql(
                    self.plan.job,
                    Stage::Working,
                    next,
                ))
                .await?;
                tracing::info!(job = %self.plan.job, "phase: {}", next);
            }
        }
    }
}
