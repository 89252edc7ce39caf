//! The copy: every row, through the maps, into its shadow.

use super::sweep::sweep;
use crate::{
    db::Conn,
    error::{Error, Result, number},
    rewrite::{
        map::Extender,
        plan::Plan,
        shadow,
        sql::{self, Rows},
        unchanged::Schedule,
    },
    work::Work,
};

/// The group of the copy's cursors.
pub const CURSORS: &str = "copy";

pub async fn copy(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    schedule: &Schedule,
) -> Result<()> {
    let extender = Extender::new(work, plan);
    let step = async |conn: &mut Conn, rows: Rows<'_>| -> Result<Option<u64>> {
        let insert = format!("START TRANSACTION; {}", sql::copy::insert(plan, rows));
        for _ in 0..2 {
            match conn.exec(&insert).await {
                Ok(copied) => return Ok(Some(copied)),
                Err(error) => recover(conn, plan, &extender, rows, error).await?,
            }
        }
        // New values keep arriving between mapping and copying. A smaller chunk is quicker.
        Ok(None)
    };
    sweep(work, conn, plan, schedule, CURSORS, step)
        .await
        .map(drop)
}

/// Answers a failed copy of `rows`. `Ok` means that the maps have grown, so try again.
pub(super) async fn recover(
    conn: &mut Conn,
    plan: &Plan,
    extender: &Extender<'_>,
    rows: Rows<'_>,
    error: Error,
) -> Result<()> {
    // The user's own generated columns can overflow too; only the guard names this number.
    let is_guard = error.number() == Some(number::ARITHMETIC_OVERFLOW)
        && error.to_string().contains(&i64::MAX.to_string());
    match is_guard {
        true => extender.map_rows(conn, rows).await,
        false => Err(shadow::cannot_build(plan, rows.member(), error)),
    }
}
