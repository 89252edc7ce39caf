//! Decides when `run --drain` is finished.

use std::time::{Duration, Instant};

use super::Daemon;
use crate::{
    db::join,
    error::{Error, Result},
    queue::{JobId, backlog},
};

/// Due jobs that stay at the head of the queue for this long are blocked.
const PATIENCE: Duration = Duration::from_secs(4);

impl Daemon<'_> {
    pub(super) async fn await_drained(&self) -> Result<()> {
        let mut lazy = self.context.database.lazy_conn();
        let (mut last_heads, mut last_change) = (Vec::<JobId>::new(), Instant::now());
        loop {
            let was_busy = self.context.tenures() > 0;
            let heads = async { backlog::heads(lazy.conn().await?).await }.await;
            let is_busy = was_busy || self.context.tenures() > 0;
            let has_progressed = self.context.take_progress();
            match &heads {
                Ok(heads) if heads.is_empty() && !is_busy => break,
                Ok(heads) if *heads != last_heads => {
                    (last_heads, last_change) = (heads.clone(), Instant::now());
                }
                Ok(_) if has_progressed => last_change = Instant::now(),
                _ if last_change.elapsed() > PATIENCE && !is_busy => {
                    return Err(self.blockage(heads));
                }
                _ => {}
            }
            // While batches are being filled, each look takes the server's time from them.
            let pause = if has_progressed { 100 } else { 20 };
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
        lazy.close().await;
        Ok(())
    }

    fn blockage(&self, heads: Result<Vec<JobId>>) -> Error {
        let heads = match heads {
            Ok(heads) => heads,
            Err(error) => return error,
        };
        let waits = self.aside.blocked().into_iter();
        let mut reasons: Vec<String> = waits
            .map(|(name, wait)| format!("generator {name}: {wait}"))
            .collect();
        reasons.extend(self.health.trouble());
        if reasons.is_empty() {
            reasons.push("another session holds their rows, or another job their tables".into());
        }
        Error::Later(format!(
            "due jobs are blocked, such as job {} ({}); try again later",
            join(heads, ", "),
            reasons.join("; ")
        ))
    }
}
