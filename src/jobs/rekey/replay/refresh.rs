//! Replays dirty rows: deletes them from the shadow, copies them again and verifies them.

use super::{BATCH, Replay, cascade::End};
use crate::{
    db::{Conn, join},
    error::{Code, Result, number},
    jobs::rekey::{
        plan::{Member, Stream},
        rows::{Selection, equal, qualified, slot_names},
    },
};

impl Replay<'_> {
    /// Replays the member's dirty entries, up to the last that exists now.
    pub(super) async fn refresh(&mut self, conn: &mut Conn, member: &Member) -> Result<()> {
        let (rekey, stream) = (self.rekey, Stream::Dirty(member.number));
        let sql = format!(
            "SELECT COALESCE(MAX(seq), 0) FROM {} WHERE stream = {}",
            rekey.plan.names.work,
            stream.code()
        );
        let last: u64 = conn.one(&sql).await?;
        let (mut after, mut size) = (0, BATCH);
        while after < last {
            // A backlog is bulk work. The usual trickle is not held back, or it would become one.
            if after > 0 {
                crate::work::pacing::throttle(rekey.work, conn, size).await?;
            }
            let Some(end) = self.batch_end(conn, stream, after, size).await? else {
                break;
            };
            if self
                .refresh_batch(conn, member, &format!("seq > {after} AND seq <= {end}"))
                .await?
            {
                (after, size) = (end, (size * 2).min(BATCH));
            } else {
                size = (size / 2).max(1);
            }
        }
        Ok(())
    }

    /// Returns false if the batch must be tried again.
    async fn refresh_batch(
        &mut self,
        conn: &mut Conn,
        member: &Member,
        filter: &str,
    ) -> Result<bool> {
        let (rekey, plan, stream) = (self.rekey, self.rekey.plan, Stream::Dirty(member.number));
        let batch = plan.batch(stream, &member.key_slots, filter);
        let rows = plan.originals(member, &batch);
        if member.number == 0 {
            self.adopt_orphans(conn, &rows).await?;
            rekey.map_missing(conn, member, &rows).await?;
            rekey.map_logged(conn, &plan.names.work, filter).await?;
        }
        let mut statements = self.evict_sql(member, &batch);
        statements.push(plan.copy_sql(member, &rows));
        statements.extend(self.watch_batch_sql(member, &batch, End::Child));
        statements.push(plan.suspect_sql(member, &rows));
        statements.push(self.retire_sql(stream, filter));

        // A unique value may still sit in a stale row. That row is dirty, or about to be.
        let mut is_last_try = false;
        loop {
            match self.commit(conn, &statements).await {
                Ok(()) => return Ok(true),
                Err(error) if error.number() == Some(number::DUPLICATE_KEY) => {
                    if self.evict_all(conn).await? {
                        return Ok(false);
                    }
                    if is_last_try {
                        let message = format!(
                            "the copy of {} holds a row that its original does not: {error}",
                            member.name.label()
                        );
                        return Err(Code::VerificationFailed.because(message).into());
                    }
                    is_last_try = true;
                }
                Err(error) => {
                    return rekey
                        .recover(conn, member, &rows, error)
                        .await
                        .map(|()| false);
                }
            }
        }
    }

    fn evict_sql(&self, member: &Member, batch: &str) -> Vec<String> {
        let plan = self.rekey.plan;
        let shadows = plan.join_shadow(member, &member.key.names(), &member.key_slots);
        let slots = slot_names(&member.key_slots);
        let mut statements = self.watch_batch_sql(member, batch, End::Parent);
        // The server computes a row's entries in indexes to find and delete them.
        statements.push(member.evaluated(&format!("DELETE d FROM {batch}{shadows}")));
        statements.push(format!(
            "DELETE x FROM {} x FORCE INDEX (stream) STRAIGHT_JOIN {batch} ON {} WHERE x.stream = {}",
            plan.names.work,
            equal(&qualified("x", &slots), &qualified("b", &slots)),
            Stream::Suspect(member.number).code()
        ));
        statements
    }

    /// Deletes from the shadows every row known to be stale, and leaves its entry to be replayed.
    /// Returns whether it found any new ones.
    pub async fn evict_all(&mut self, conn: &mut Conn) -> Result<bool> {
        let plan = self.rekey.plan;
        self.collect(conn).await?;
        let mut has_evicted = false;
        loop {
            self.expand_cascades(conn).await?;
            for member in &plan.members {
                let stream = Stream::Dirty(member.number);
                while let Some(end) = self
                    .batch_end(conn, stream, self.evicted_to[member.number], BATCH)
                    .await?
                {
                    let filter =
                        format!("seq > {} AND seq <= {end}", self.evicted_to[member.number]);
                    let batch = plan.batch(stream, &member.key_slots, &filter);
                    self.commit(conn, &self.evict_sql(member, &batch)).await?;
                    (self.evicted_to[member.number], has_evicted) = (end, true);
                }
            }
            if !self.resolve_watches(conn).await? {
                return Ok(has_evicted);
            }
        }
    }

    /// A parent has appeared for a value that was kept as an orphan. Every shadow row that holds
    /// the value goes, and then its entry in the map, so that all of them get the parent's new ID.
    async fn adopt_orphans(&mut self, conn: &mut Conn, parents: &Selection) -> Result<()> {
        let plan = self.rekey.plan;
        if !plan.keeps_orphans() {
            return Ok(());
        }
        let map = &plan.names.map;
        let sql = format!(
            "SELECT m.old_id FROM {} STRAIGHT_JOIN {map} m ON m.old_id = s.{} WHERE m.new_id = m.old_id",
            parents.from, plan.key.name
        );
        let adopted = join(conn.rows::<i128>(&sql).await?, ", ");
        if adopted.is_empty() {
            return Ok(());
        }
        let soil = |member: &Member| -> String {
            let holds = member
                .mapped
                .iter()
                .map(|column| format!("d.{} IN ({adopted})", column.name));
            plan.soil_shadow_sql(
                member,
                &format!("{} d", member.shadow),
                &join(holds, " OR "),
            )
        };
        self.commit(
            conn,
            &Vec::from_iter(plan.swapped().map(|(member, _)| soil(member))),
        )
        .await?;
        self.evict_all(conn).await?;
        conn.exec(&format!("DELETE FROM {map} WHERE old_id IN ({adopted})"))
            .await
            .map(drop)
    }
}
