//! Chunks, sized to a target time and held back by the throttles.

use std::time::{Duration, Instant};

use super::{Patience, Work};
use crate::{
    db::Conn,
    error::{Class, Result},
    table::Sizer,
};

impl Work<'_> {
    pub fn sizer(&self) -> Sizer {
        Sizer::new(self.context.settings().tables.chunk_time.0)
    }

    /// Runs `step` on a chunk of the size that it is given, once the throttles allow. A chunk that
    /// loses to a lock, or that answers `None`, is tried again at half the size.
    pub async fn chunk<T>(
        &self,
        conn: &mut Conn,
        sizer: &mut Sizer,
        mut step: impl AsyncFnMut(&mut Conn, u64) -> Result<Option<T>>,
    ) -> Result<T> {
        loop {
            let rows = self.admit(conn, sizer.rows()).await?;
            let started = Instant::now();
            match step(conn, rows).await {
                Ok(Some(outcome)) => {
                    sizer.observe(
                        rows,
                        started.elapsed(),
                        self.context.settings().tables.chunk_time.0,
                    );
                    self.wait_for(None);
                    return Ok(outcome);
                }
                Ok(None) => {}
                Err(error) if error.class() == Some(Class::Conflict) => {}
                Err(error) if error.class() == Some(Class::LockTimeout) => {
                    self.wait_for(Some("rows that another session has locked".into()));
                }
                Err(error) => return Err(error),
            }
            sizer.halve();
        }
    }

    /// Waits until the throttles allow `rows` more. Behind the gate nothing is held back.
    pub async fn throttle(&self, conn: &mut Conn, mut rows: u64) -> Result<()> {
        while rows > 0 && self.patience.get() == Patience::UntilStopped {
            rows -= self.admit(conn, rows).await?;
            self.wait_for(None);
        }
        Ok(())
    }

    async fn admit(&self, conn: &mut Conn, rows: u64) -> Result<u64> {
        loop {
            self.go_on()?;
            let limits = &self.context.settings().tables;
            let mut throttle = self.throttle.lock().await;
            let Some(reason) = throttle.objection(conn, limits).await? else {
                let (rows, delay) = throttle.admit(rows, limits);
                drop(throttle);
                return self.rest(conn, delay).await.map(|()| rows);
            };
            drop(throttle);
            self.wait_for(Some(reason));
            self.rest(conn, Duration::from_millis(250)).await?;
        }
    }
}
