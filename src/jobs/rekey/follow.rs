//! The follow phase: keeps the shadows current until the cut-over is wanted and can be quick.

use std::time::{Duration, Instant};

use super::{
    Phase, Rekey, cutover::Attempt, plan::Stream, replay::Replay, snapshots::Lookout, spec::Cutover,
};
use crate::{
    db::Conn,
    error::Result,
    queue::{State, checkpoint},
    work::Backoff,
};

/// A cascade is uncovered one level a pass, and InnoDB allows 15. This leaves ample room.
const PASSES_TO_EXPLAIN: u32 = 64;
const IDLE: Duration = Duration::from_millis(100);

/// Suspects that are waiting for the log entries that explain them.
struct Trial {
    last: u64,
    passes: u32,
}

impl Rekey<'_> {
    /// Returns the next phase, or `None` to leave the job `ready` with no owner.
    pub(super) async fn follow(&self, conn: &mut Conn) -> Result<Option<Phase>> {
        let (work, plan) = (self.work, self.plan);
        let mut replay = Replay::new(self);
        let mut trial = self.open_trial(conn).await?;
        let mut is_verified = false;
        let mut shown = None;
        let mut lookout = Lookout::default();
        let (mut retries, mut next_attempt) = (Backoff::new(250, 10_000), Instant::now());
        let mut slow_passes = 0;
        loop {
            self.check_schema_if_due(conn).await?;
            let started = Instant::now();
            let has_worked = replay.pass(conn).await?;
            let is_slow = started.elapsed() > work.context.settings().tables.gate_budget.0 / 8;
            slow_passes = if is_slow && has_worked {
                slow_passes + 1
            } else {
                0
            };
            if replay.has(Stream::Tamper) {
                checkpoint::show_state(conn, plan.job, State::Running).await?;
                return self
                    .forget_verification(conn)
                    .await
                    .map(|()| Some(Phase::Verify));
            }
            is_verified |= self.judge(conn, &mut trial, has_worked).await?;
            if !is_verified {
                continue;
            }

            let is_wanted = plan.spec.cutover == Cutover::Auto || work.is_cutover_requested.get();
            let state = if is_wanted {
                State::Running
            } else {
                State::Ready
            };
            if shown.replace(state) != Some(state) {
                self.announce(conn, state).await?;
            }
            if !is_wanted && !work.stays_when_ready {
                return Ok(None);
            }
            // A long pass means a long drain. If passes never get short, the budget decides.
            let has_caught_up = slow_passes == 0 || slow_passes > 10;
            if is_wanted && has_caught_up && Instant::now() >= next_attempt {
                match self
                    .attempt_cutover(conn, &mut replay, &mut lookout)
                    .await?
                {
                    Attempt::Committed => return Ok(Some(Phase::Swap)),
                    Attempt::NotMade(reason) => work.wait_for(Some(reason)),
                    Attempt::Postponed(why) => {
                        tracing::warn!(job = %plan.job, "cut-over postponed, and the gate is open: {why}");
                        work.wait_for(Some(format!("another try at the cut-over: {why}")));
                        next_attempt = Instant::now() + retries.grow();
                    }
                }
            }
            work.rest(conn, IDLE.saturating_sub(started.elapsed()))
                .await?;
        }
    }

    async fn announce(&self, conn: &mut Conn, state: State) -> Result<()> {
        let job = self.plan.job;
        self.work.progress.set(
            self.verified_rows(conn)
                .await
                .map(|rows| Some((rows, rows)))?,
        );
        checkpoint::show_state(conn, job, state).await?;
        if state == State::Ready {
            tracing::info!(job = %job, "verified and ready for `idmill job cutover {job}`");
        }
        Ok(())
    }

    pub(super) async fn verified_rows(&self, conn: &mut Conn) -> Result<u64> {
        let rows = self.swept(conn, super::verify::GROUP).await?;
        Ok(self
            .plan
            .swapped()
            .map(|(member, _)| rows[member.number])
            .sum())
    }

    async fn open_trial(&self, conn: &mut Conn) -> Result<Option<Trial>> {
        Ok(self
            .suspects(conn)
            .await?
            .map(|(_, last)| Trial { last, passes: 0 }))
    }

    /// Call after each pass. Returns whether the suspects on trial have all been cleared.
    async fn judge(
        &self,
        conn: &mut Conn,
        trial: &mut Option<Trial>,
        has_worked: bool,
    ) -> Result<bool> {
        if let Some(Trial { last, passes }) = trial {
            *passes += 1;
            if self
                .suspects(conn)
                .await?
                .is_some_and(|(oldest, _)| oldest <= *last)
            {
                if !has_worked || *passes > PASSES_TO_EXPLAIN {
                    self.convict(conn, *last).await?;
                }
                return Ok(false);
            }
        }
        if has_worked || trial.is_some() {
            *trial = self.open_trial(conn).await?;
        }
        Ok(true)
    }
}
