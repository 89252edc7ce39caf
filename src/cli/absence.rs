//! Tells someone who waits for a job that nothing is going to do it.

use std::time::{Duration, Instant};

use super::output;
use crate::{
    db::LazyConn,
    queue::{Job, presence},
};

/// Longer than a daemon takes to replace another as the holder of the lock.
const PATIENCE: Duration = Duration::from_millis(2500);

/// When there was last a sign of life, or `None` once there is no more to say.
pub struct Absence(Option<Instant>);

impl Absence {
    pub fn new(is_inline: bool) -> Self {
        Self((!is_inline).then(Instant::now))
    }

    pub async fn watch(&mut self, lazy: &mut LazyConn, job: &Job) {
        let Some(since) = self.0.filter(|since| since.elapsed() > PATIENCE / 5) else {
            return;
        };
        let is_served = async { presence::is_served(lazy.conn().await?, job.id).await };
        if is_served.await.unwrap_or(true) {
            self.0 = Some(Instant::now());
        } else if since.elapsed() > PATIENCE {
            self.0 = None;
            output::note(format_args!(
                "no daemon is serving job {0}; start `idmill run`, or do the work here with \
                 `idmill job wait {0} --inline`",
                job.id
            ));
        }
    }
}
