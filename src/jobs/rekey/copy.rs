//! The copy phase: every row, through the map, into its shadow.

use std::time::{Duration, Instant};

use super::{Rekey, plan::Member, rows::Selection};
use crate::{
    db::Conn,
    error::{Error, Result, number},
};

pub const GROUP: &str = "copy";

/// An application without foreign keys may write a child a moment before its parent.
const ORPHAN_GRACE: Duration = Duration::from_secs(2);

impl Rekey<'_> {
    pub(super) async fn copy(&self, conn: &mut Conn) -> Result<()> {
        let step =
            async |conn: &mut Conn, member: &Member, rows: &Selection| -> Result<Option<u64>> {
                let sql = format!("START TRANSACTION; {}", self.plan.copy_sql(member, rows));
                for _ in 0..2 {
                    match conn.exec(&sql).await {
                        Ok(copied) => return Ok(Some(copied)),
                        Err(error) => self.recover(conn, member, rows, error).await?,
                    }
                }
                // New values keep arriving between mapping and copying. A smaller chunk is quicker.
                Ok(None)
            };
        self.sweep(conn, GROUP, step).await.map(drop)
    }

    /// Answers a failed copy of `rows`. `Ok` means that the map has grown, so try again.
    pub(super) async fn recover(
        &self,
        conn: &mut Conn,
        member: &Member,
        rows: &Selection,
        error: Error,
    ) -> Result<()> {
        // The user's own generated columns can overflow too; only the guard names this number.
        let is_guard = error.number() == Some(number::ARITHMETIC_OVERFLOW)
            && error.to_string().contains(&i64::MAX.to_string());
        if !is_guard {
            return Err(member.cannot_build(error));
        }
        self.map_missing(conn, member, rows).await
    }

    pub(super) async fn map_missing(
        &self,
        conn: &mut Conn,
        member: &Member,
        rows: &Selection,
    ) -> Result<()> {
        let started = Instant::now();
        while let Some(failure) = self.extend_map(conn, member, rows).await? {
            if started.elapsed() > ORPHAN_GRACE {
                return Err(failure.into());
            }
            self.work.rest(conn, Duration::from_millis(50)).await?;
        }
        Ok(())
    }
}
