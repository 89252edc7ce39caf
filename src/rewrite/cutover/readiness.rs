//! Before an attempt, with the gate open: all that can be found out, or done, without stopping writes.

use std::time::{Duration, Instant};

use super::{old_snapshots::OldSnapshots, swap};
use crate::{
    db::Conn,
    error::Result,
    rewrite::{
        blockers::Blockers,
        own_triggers,
        plan::{Capture, Plan},
        proof, sql,
    },
    work::{Work, pacing},
};

/// The gate's triggers change some of the application's answers. Where they are the only ones, they
/// come off again once the cut-over has been held up for this long.
const IDLE_TRIGGERS: Duration = Duration::from_secs(10);

/// Between looks at an obstacle.
const PAUSE: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Readiness {
    pub snapshots: OldSnapshots,
    pub blockers: Blockers,
    /// The obstacle that the last look found, and when.
    last: Option<(String, Instant)>,
    /// `None` while there is no obstacle.
    held_up_since: Option<Instant>,
}

impl Readiness {
    /// What the cut-over must wait for. If nothing, the gate's triggers are in place, unless it is seamless.
    pub async fn prepare(
        &mut self,
        work: &Work<'_>,
        conn: &mut Conn,
        plan: &Plan,
        is_seamless: bool,
    ) -> Result<Option<String>> {
        if let Some((obstacle, _)) = (self.last.as_ref()).filter(|(_, at)| at.elapsed() < PAUSE) {
            return Ok(Some(obstacle.clone()));
        }
        let obstacle = match is_seamless {
            true => self.find_obstacle(work, conn, plan).await?,
            false => self.install_gate(work, conn, plan).await?,
        };
        self.last = obstacle.clone().map(|obstacle| (obstacle, Instant::now()));
        let since = self.held_up_since.take().unwrap_or_else(Instant::now);
        if obstacle.is_some() {
            self.held_up_since = Some(since);
            if since.elapsed() > IDLE_TRIGGERS && !matches!(plan.capture, Capture::Triggers) {
                let mut removals =
                    own_triggers::removals(conn, sql::triggers::for_gate(plan)).await?;
                (removals.try_to_make(work, conn, plan, &mut self.blockers)).await?;
                self.held_up_since = None;
            }
        }
        Ok(obstacle)
    }

    async fn install_gate(
        &mut self,
        work: &Work<'_>,
        conn: &mut Conn,
        plan: &Plan,
    ) -> Result<Option<String>> {
        loop {
            if let Some(obstacle) = self.find_obstacle(work, conn, plan).await? {
                return Ok(Some(obstacle));
            }
            let triggers = sql::triggers::for_gate(plan);
            let mut additions = own_triggers::additions(conn, plan, &triggers).await?;
            if additions.tables.is_empty() {
                return Ok(None);
            }
            let obstacle = additions.try_to_make(work, conn, plan, &mut self.blockers);
            if let Some(obstacle) = obstacle.await? {
                return Ok(Some(obstacle));
            }
        }
    }

    async fn find_obstacle(
        &mut self,
        work: &Work<'_>,
        conn: &mut Conn,
        plan: &Plan,
    ) -> Result<Option<String>> {
        if let Some(replica) = pacing::lagging_replica(work).await {
            return Ok(Some(replica));
        }
        if let Some(snapshot) = self.snapshots.blocker(work, conn).await? {
            return Ok(Some(snapshot));
        }
        let wait = swap::lock_wait(work, conn);
        match self.blockers.find(work, conn, &plan.tables(), wait).await? {
            None => proof::obstacle(work, conn, plan).await,
            blocker => Ok(blocker),
        }
    }
}
