//! Keeps the swap away from transactions whose snapshot is older than the shadows' last change.
//! After the swap they would miss committed rows, with no error.

use std::time::{Duration, Instant};

use crate::{
    db::Conn,
    error::Result,
    table::snapshots::{self, Snapshot},
    work::Work,
};

/// InnoDB renews its list of transactions only after this long without a reader.
const CACHE: Duration = Duration::from_millis(105);

#[derive(Default)]
pub struct OldSnapshots {
    last_list: Option<Vec<Snapshot>>,
    last_look: Option<Instant>,
    misses: u32,
}

impl OldSnapshots {
    /// Returns those of the snapshots now open that were open at the last look too.
    async fn look(&mut self, work: &Work<'_>, conn: &mut Conn) -> Result<Vec<Snapshot>> {
        loop {
            self.cool_down(work, conn).await?;
            let list = snapshots::open(conn).await?;
            self.last_look = Some(Instant::now());
            self.misses = if list.is_some() { 0 } else { self.misses + 1 };
            if let Some(list) = list {
                let earlier = self.last_list.replace(list.clone());
                return Ok(list
                    .into_iter()
                    .filter(|now| earlier.as_ref().is_none_or(|all| all.contains(now)))
                    .collect());
            }
        }
    }

    /// After a stale list the pause varies, so that jobs cannot keep it stale for each other.
    async fn cool_down(&self, work: &Work<'_>, conn: &mut Conn) -> Result<()> {
        let spread = (conn.server().connection_id * 7 + u64::from(self.misses) * 37) % 97;
        let pause = CACHE + Duration::from_millis(spread * u64::from(self.misses.min(6)));
        work.rest(
            conn,
            self.last_look
                .map_or(Duration::ZERO, |last| pause.saturating_sub(last.elapsed())),
        )
        .await
    }

    /// With the gate open: a long transaction that would spoil an attempt, if there is one.
    pub async fn blocker(&mut self, work: &Work<'_>, conn: &mut Conn) -> Result<Option<String>> {
        let mut lasting = self.look(work, conn).await?;
        if !lasting.is_empty() {
            work.rest(conn, 4 * CACHE).await?;
            let still = self.look(work, conn).await?;
            lasting.retain(|snapshot| still.contains(snapshot));
        }
        // So that the look behind the gate need not wait for the cache.
        self.cool_down(work, conn).await?;
        Ok(lasting.first().map(|snapshot| {
            format!(
                "the transaction of connection {}, whose snapshot is older than the copy",
                snapshot.connection
            )
        }))
    }

    /// Behind the gate, after the drain: waits until every snapshot open now has ended.
    pub async fn wait_out(&mut self, work: &Work<'_>, conn: &mut Conn) -> Result<()> {
        self.last_list = None;
        let mut open = self.look(work, conn).await?;
        while !open.is_empty() {
            let still = self.look(work, conn).await?;
            open.retain(|snapshot| still.contains(snapshot));
        }
        Ok(())
    }
}
