//! Replay: brings the shadows up to date with the log.
//!
//! An entry names a row and carries no data. Replaying it deletes the shadow row and copies the
//! original as it is now, so entries can be replayed in any order and any number of times.

mod cascade;
mod refresh;

use std::collections::BTreeSet;

use super::{Rekey, plan::Stream};
use crate::{
    db::{Conn, join},
    error::Result,
};

/// Entries to a transaction.
const BATCH: u64 = 1000;

pub(super) struct Replay<'a> {
    rekey: &'a Rekey<'a>,
    /// The streams that had entries when the work table was last looked at.
    pending: BTreeSet<usize>,
    /// For each member, the last dirty entry whose row [`Self::evict_all`] has deleted.
    evicted_to: Vec<u64>,
}

impl<'a> Replay<'a> {
    pub fn new(rekey: &'a Rekey<'a>) -> Self {
        Self {
            rekey,
            pending: BTreeSet::new(),
            evicted_to: vec![0; rekey.plan.members.len()],
        }
    }

    /// Replays every entry that is visible at the start. Returns whether there was anything to do.
    /// Cascades through several levels leave entries for the next pass.
    pub async fn pass(&mut self, conn: &mut Conn) -> Result<bool> {
        let mut has_worked = self.collect(conn).await?;
        has_worked |= self.expand_cascades(conn).await?;
        for member in &self.rekey.plan.members {
            if self.has(Stream::Dirty(member.number)) {
                self.refresh(conn, member).await?;
                has_worked = true;
            }
        }
        Ok(self.resolve_watches(conn).await? || has_worked)
    }

    pub fn has(&self, stream: Stream) -> bool {
        self.pending.contains(&stream.code())
    }

    pub async fn look(&mut self, conn: &mut Conn) -> Result<()> {
        let sql = format!(
            "SELECT DISTINCT stream FROM {} FORCE INDEX (stream)",
            self.rekey.plan.names.work
        );
        self.pending = conn.rows(&sql).await?.into_iter().collect();
        Ok(())
    }

    /// Moves entries from the log to the work table. The log's order is not commit order, so
    /// exactly the entries read are deleted, and an open transaction's are never waited for.
    async fn collect(&mut self, conn: &mut Conn) -> Result<bool> {
        let plan = self.rekey.plan;
        let (log, work) = (&plan.names.log, &plan.names.work);
        let slots: String = (0..plan.slots.len())
            .map(|slot| format!(", v{slot}"))
            .collect();
        let last: Option<u64> = conn
            .one(&format!("SELECT MAX(seq) FROM {log} WHERE seq > 0"))
            .await?;
        let mut after = 0;
        while let Some(last) = last.filter(|last| after < *last) {
            let sql = format!(
                "SELECT seq FROM {log} WHERE seq > {after} AND seq <= {last} ORDER BY seq LIMIT {BATCH}"
            );
            let read: Vec<u64> = conn.rows(&sql).await?;
            let Some(end) = read.last() else { break };
            after = *end;
            let list = join(&read, ",");
            self.commit(conn, &[
                format!(
                    "INSERT INTO {work} (stream{slots}) SELECT stream{slots} FROM {log} FORCE INDEX (PRIMARY)
                     WHERE seq IN ({list})"
                ),
                format!("DELETE {log} FROM {log} FORCE INDEX (PRIMARY) WHERE seq IN ({list})"),
            ])
            .await?;
        }
        self.look(conn).await.map(|()| last.is_some())
    }

    /// The number of the last entry in the next batch of a stream, among those after `after`.
    async fn batch_end(
        &self,
        conn: &mut Conn,
        stream: Stream,
        after: u64,
        size: u64,
    ) -> Result<Option<u64>> {
        conn.one(&format!(
            "SELECT MAX(seq) FROM (
               SELECT seq FROM {} FORCE INDEX (stream) WHERE stream = {} AND seq > {after} ORDER BY seq LIMIT {size}
             ) batch",
            self.rekey.plan.names.work,
            stream.code()
        ))
        .await
    }

    fn retire_sql(&self, stream: Stream, filter: &str) -> String {
        let work = &self.rekey.plan.names.work;
        format!(
            "DELETE {work} FROM {work} FORCE INDEX (stream) WHERE stream = {} AND {filter}",
            stream.code()
        )
    }

    /// One transaction in one round trip.
    async fn commit(&self, conn: &mut Conn, statements: &[String]) -> Result<()> {
        self.rekey.work.go_on()?;
        let sql = format!("START TRANSACTION; {}; COMMIT", statements.join(";\n"));
        conn.exec(&sql).await.map(drop)
    }
}
