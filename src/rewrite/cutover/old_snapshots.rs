//! Keeps the swap away from transactions whose snapshot is older than the shadows' last change.
//! After the swap they would miss committed rows, with no error.

use std::time::{Duration, Instant};

use wildmatch::WildMatch;

use crate::{
    db::Conn,
    error::{Error, Result},
    rewrite::transactions::{CACHE, Transactions},
    table::transactions::{self, Transaction},
    work::Work,
};

#[derive(Default)]
pub struct OldSnapshots {
    transactions: Transactions,
}

impl OldSnapshots {
    /// The snapshots that are open now, and that matter.
    async fn look(&mut self, work: &Work<'_>, conn: &mut Conn) -> Result<Vec<Transaction>> {
        let mut open = self.transactions.list(work, conn).await?;
        open.retain(|transaction| transaction.has_snapshot);
        let ignored = &work.context.settings().tables.ignore_snapshots_of.0;
        if !open.is_empty() && !ignored.is_empty() {
            let mut users = transactions::users(conn).await?;
            users.retain(|(_, user)| {
                (ignored.iter()).any(|name| WildMatch::new(name).matches(user))
            });
            open.retain(|transaction| users.iter().all(|(id, _)| *id != transaction.connection));
        }
        Ok(open)
    }

    /// With the gate open: a long transaction that would spoil an attempt, if there is one.
    pub async fn blocker(&mut self, work: &Work<'_>, conn: &mut Conn) -> Result<Option<String>> {
        let mut lasting = self.look(work, conn).await?;
        if !lasting.is_empty() {
            work.rest(conn, 4 * CACHE).await?;
            let still = self.look(work, conn).await?;
            lasting.retain(|snapshot| still.contains(snapshot));
        }
        Ok(lasting.first().map(|snapshot| {
            format!(
                "the transaction of connection {}, whose snapshot is older than the copy",
                snapshot.connection
            )
        }))
    }

    /// Call just before the gate closes, so that the look behind it need not wait.
    pub async fn cool_down(&self, work: &Work<'_>, conn: &mut Conn) -> Result<()> {
        self.transactions.cool_down(work, conn).await
    }

    /// After the last replay: waits until every snapshot open now has ended. If the tables are locked,
    /// they may be waiting for those, so give it `most`.
    pub async fn wait_out(
        &mut self,
        work: &Work<'_>,
        conn: &mut Conn,
        most: Option<Duration>,
    ) -> Result<()> {
        let (started, mut open) = (Instant::now(), self.look(work, conn).await?);
        while let Some(Transaction { connection, .. }) = open.first() {
            if most.is_some_and(|most| started.elapsed() > most) {
                return Err(Error::Later(format!(
                    "the snapshot of connection {connection} stayed open"
                )));
            }
            let still = self.look(work, conn).await?;
            open.retain(|snapshot| still.contains(snapshot));
        }
        Ok(())
    }
}
