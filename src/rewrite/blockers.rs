//! Looks for what would hold a lock up, before asking for it. While a request waits, so does every
//! later statement on its tables.

use std::time::{Duration, Instant};

use super::{
    lull::Lull,
    transactions::{CACHE, Transactions},
};
use crate::{
    db::{Conn, TableName, join},
    error::Result,
    table::holders::{self, Holder},
    work::Work,
};

/// For how long a transaction that may have nothing to do with the tables keeps a lock from being tried.
const SUSPICION: Duration = Duration::from_secs(30);
/// How many connections a message names.
const SHOWN: usize = 5;

/// Where the server does not say who holds locks, a first request is brief. If it fails, every
/// transaction that lasts is suspected.
#[derive(Default)]
pub struct Blockers {
    pub lull: Lull,
    transactions: Transactions,
    sees_locks: bool,
    has_failed: bool,
    is_urgent: bool,
    /// Those that outlasted the last look, and when that was.
    known: Option<(Vec<Holder>, Instant)>,
}

impl Blockers {
    /// For behind the closed gate, where a wrong suspicion costs more than a request that fails.
    pub fn urgent() -> Self {
        Self {
            is_urgent: true,
            ..Self::default()
        }
    }

    /// How long the next request may wait, given the most that the application can bear.
    pub fn patience(&self, most: Duration) -> Duration {
        match self.sees_locks || self.has_failed {
            true => most,
            false => most.min(Duration::from_secs(1)),
        }
    }

    pub fn note_failure(&mut self) {
        self.has_failed = true;
    }

    /// What a request would still be waiting for after `wait`. It takes that long to find out.
    pub async fn find(
        &mut self,
        work: &Work<'_>,
        conn: &mut Conn,
        tables: &[TableName],
        wait: Duration,
    ) -> Result<Option<String>> {
        if let Some(backup) = backup(conn).await? {
            return Ok(Some(backup));
        }
        let mut lasting = self.list(work, conn, tables).await?;
        if let Some((mut known, since)) = self.known.take() {
            let count = known.len();
            known.retain(|holder| lasting.contains(holder));
            let suspicion = if self.is_urgent { wait } else { SUSPICION };
            if !self.sees_locks && (known.len() < count || since.elapsed() > suspicion) {
                return Ok(None);
            }
            if !known.is_empty() {
                return Ok(self.remember(known, since));
            }
        }
        let started = Instant::now();
        while !lasting.is_empty() && started.elapsed() < wait {
            work.rest(conn, CACHE.min(started.elapsed() + CACHE / 10))
                .await?;
            let still = self.list(work, conn, tables).await?;
            let count = lasting.len();
            lasting.retain(|holder| still.contains(holder));
            if self.is_urgent && !self.sees_locks && lasting.len() < count {
                return Ok(None);
            }
        }
        Ok(self.remember(lasting, Instant::now()))
    }

    async fn list(
        &mut self,
        work: &Work<'_>,
        conn: &mut Conn,
        tables: &[TableName],
    ) -> Result<Vec<Holder>> {
        let holders = holders::of_tables(conn, tables).await?;
        self.sees_locks = holders.is_some();
        if self.sees_locks || !self.has_failed {
            return Ok(holders.unwrap_or_default());
        }
        let open = self.transactions.list(work, conn).await?.into_iter();
        let suspects = open.map(|transaction| Holder {
            connection: transaction.connection,
            instance: transaction.started,
            table: None,
        });
        Ok(suspects.collect())
    }

    fn remember(&mut self, lasting: Vec<Holder>, since: Instant) -> Option<String> {
        let reason = match &lasting.first()?.table {
            Some(table) => {
                let mut holders = lasting.clone();
                holders.retain(|holder| holder.table.as_ref() == Some(table));
                let (who, table) = (names(&holders), table.label());
                format!("the open transaction or long statement of {who} on {table}")
            }
            None => format!(
                "an open transaction or long statement on its tables, probably that of {}",
                names(&lasting)
            ),
        };
        self.known = Some((lasting, since));
        Some(reason)
    }
}

/// A backup that holds up all DDL, if there is one.
pub async fn backup(conn: &mut Conn) -> Result<Option<String>> {
    if !holders::is_backing_up(conn).await? {
        return Ok(None);
    }
    let holders = holders::of_backups(conn).await?;
    Ok(Some(match holders.is_empty() {
        true => "a backup to release its lock on all DDL".into(),
        false => format!(
            "the backup of {} to release its lock on all DDL",
            names(&holders)
        ),
    }))
}

fn names(holders: &[Holder]) -> String {
    let mut connections: Vec<u64> = holders.iter().map(|holder| holder.connection).collect();
    connections.sort_unstable();
    connections.dedup();
    let name = |connection: &u64| -> String {
        match connection {
            0 => "a prepared XA transaction (see XA RECOVER)".into(),
            _ => format!("connection {connection}"),
        }
    };
    join(connections.iter().take(SHOWN).map(name), " or ")
}
