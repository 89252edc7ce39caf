//! The verify phase: compares every row with its shadow, column by column, through the map,
//! and asks each index whose entries are computed for it.
//!
//! The application keeps writing, so a difference is at first only a suspect. Replaying the row
//! clears it; one that no log entry explains fails the job.

use super::{
    Phase, Rekey,
    plan::{Member, Stream},
    rows::{Selection, all_present, equal, qualified, slot_names},
};
use crate::{
    db::{Conn, join},
    error::{Code, Failure, Result},
    queue::{Stage, checkpoint, cursor},
};

pub const GROUP: &str = "verify";

impl Rekey<'_> {
    /// Nothing is replayed meanwhile, so the shadows stand still and their rows can be counted.
    pub(super) async fn verify(&self, conn: &mut Conn) -> Result<()> {
        let plan = self.plan;
        let step =
            async |conn: &mut Conn, member: &Member, rows: &Selection| -> Result<Option<u64>> {
                let comparison = plan.comparison(member, rows);
                let sql = format!(
                    "SELECT COALESCE(SUM({}), 0), COALESCE(SUM({}), 0) {}",
                    comparison.is_paired,
                    comparison.differs(),
                    comparison.tail
                );
                let (paired, different): (u64, u64) = conn.one(&member.evaluated(&sql)).await?;
                if different > 0 {
                    conn.exec(&plan.suspect_sql(member, rows)).await?;
                }
                Ok(Some(paired))
            };
        let paired = self.sweep(conn, GROUP, step).await?;
        for (member, paired) in plan.members.iter().zip(paired) {
            self.work.go_on()?;
            // No two rows share a shadow row, so equal counts leave no room for a surplus one.
            if conn
                .one::<u64>(&format!("SELECT COUNT(*) FROM {}", member.shadow))
                .await?
                != paired
            {
                self.suspect_surplus(conn, member).await?;
            }
        }
        Ok(())
    }

    async fn suspect_surplus(&self, conn: &mut Conn, member: &Member) -> Result<()> {
        let key = member.key.names();
        let old = self.plan.to_old(member, &key, "r");
        let tail = format!(
            "FROM {} d{} LEFT JOIN {} s ON {} WHERE s.{} <=> NULL",
            member.shadow,
            old.joins,
            member.name,
            equal(&qualified("s", &key), &old.values),
            key[0]
        );
        let sql = self.plan.note_sql(
            Stream::Suspect(member.number),
            &member.key_slots,
            &old.values,
            &tail,
        );
        conn.exec(&sql).await.map(drop)
    }

    /// After a write to a shadow by someone else, everything must be compared again.
    pub(super) async fn forget_verification(&self, conn: &mut Conn) -> Result<()> {
        let plan = self.plan;
        tracing::warn!(job = %plan.job, "another session wrote to a shadow table; verifying again");
        conn.exec(&format!(
            "START TRANSACTION; {}; {}; DELETE FROM {} WHERE stream = {}; COMMIT",
            cursor::forget_group_sql(plan.job, GROUP),
            checkpoint::advance_sql(plan.job, Stage::Working, Phase::Verify),
            plan.names.work,
            Stream::Tamper.code()
        ))
        .await
        .map(drop)
    }

    /// The numbers of the oldest and the newest suspect.
    pub(super) async fn suspects(&self, conn: &mut Conn) -> Result<Option<(u64, u64)>> {
        let streams = self
            .plan
            .members
            .iter()
            .map(|member| Stream::Suspect(member.number).code());
        let sql = format!(
            "SELECT MIN(seq), MAX(seq) FROM {} FORCE INDEX (stream) WHERE stream IN ({})",
            self.plan.names.work,
            join(streams, ", ")
        );
        let (oldest, newest): (Option<u64>, Option<u64>) = conn.one(&sql).await?;
        Ok(oldest.zip(newest))
    }

    /// Cascades can move a row to a key and away again, and neither step logs that key.
    async fn acquit_absent(&self, conn: &mut Conn, member: &Member) -> Result<()> {
        let (key, work) = (member.key.names(), &self.plan.names.work);
        let slots = qualified("b", &slot_names(&member.key_slots));
        let new = self.plan.to_new(member, &key, &slots, "f");
        let absent: Vec<u64> = conn
            .rows(&format!(
                "SELECT b.seq FROM {work} b{} WHERE b.stream = {} AND {}
                   AND NOT EXISTS (SELECT 1 FROM {} s WHERE {})
                   AND NOT EXISTS (SELECT 1 FROM {} d WHERE {})",
                new.joins,
                Stream::Suspect(member.number).code(),
                all_present(&slots),
                member.name,
                equal(&qualified("s", &key), &slots),
                member.shadow,
                equal(&qualified("d", &key), &new.values)
            ))
            .await?;
        for numbers in absent.chunks(1000) {
            conn.exec(&format!(
                "DELETE FROM {work} WHERE seq IN ({})",
                join(numbers, ",")
            ))
            .await?;
        }
        Ok(())
    }

    /// The failure due if a row of `batch` differs only in what the server computes.
    async fn miscomputed_part(
        &self,
        conn: &mut Conn,
        member: &Member,
        batch: &str,
    ) -> Result<Option<Failure>> {
        let rows = self.plan.originals(member, batch);
        let comparison = self.plan.comparison(member, &rows);
        for (failure, differs) in comparison.computed {
            let (tail, is_copied) = (&comparison.tail, &comparison.is_copied);
            let sql = format!("SELECT 1 {tail} AND {is_copied} AND ({differs}) LIMIT 1");
            if conn.first::<bool>(&member.evaluated(&sql)).await?.is_some() {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// Fails the job, naming the rows, if a suspect numbered up to `last` remains.
    pub(super) async fn convict(&self, conn: &mut Conn, last: u64) -> Result<()> {
        for member in &self.plan.members {
            self.acquit_absent(conn, member).await?;
            let slots = qualified("b", &slot_names(&member.key_slots));
            let shown = member
                .key
                .columns()
                .into_iter()
                .zip(slots)
                .map(|(column, slot)| {
                    format!("COALESCE({}, 'unknown')", column.display_sql(&slot))
                });
            let batch = self.plan.batch(
                Stream::Suspect(member.number),
                &member.key_slots,
                &format!("seq <= {last}"),
            );
            let keys: Vec<String> = conn
                .rows(&format!(
                    "SELECT CONCAT_WS(', ', {}) FROM {batch} LIMIT 5",
                    join(shown, ", ")
                ))
                .await?;
            if !keys.is_empty() {
                let rows = format!(
                    "({}) = ({})",
                    join(member.key.names().iter().map(|name| name.label()), ", "),
                    keys.join("), (")
                );
                let failure = match self.miscomputed_part(conn, member, &batch).await? {
                    Some(Failure { code, message }) => {
                        code.because(format!("{message}. Nothing was swapped; see the rows at {rows}"))
                    }
                    None => Code::VerificationFailed.because(format!(
                        "the copy of {} differs from the original at {rows}, and no logged change \
                         explains it; nothing was swapped. Rule out writes that bypass triggers, such \
                         as replication into this server, and retry",
                        member.name.label()
                    )),
                };
                return Err(failure.into());
            }
        }
        Ok(())
    }
}
