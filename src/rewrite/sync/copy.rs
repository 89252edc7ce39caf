//! The copy: every row, through the maps, into its shadow.

use super::sweep::sweep;
use crate::{
    db::Conn,
    error::{Code, Error, Result},
    rewrite::{
        capture::Feed,
        documents,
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

pub async fn copy<'a>(
    work: &'a Work<'a>,
    conn: &mut Conn,
    plan: &'a Plan,
    schedule: &Schedule,
    feed: &'a Feed<'a>,
) -> Result<()> {
    let extender = Extender::new(work, plan, feed);
    let step = async |conn: &mut Conn, rows: Rows<'_>| -> Result<Option<u64>> {
        prepare(conn, plan, &extender, rows).await?;
        refuse_twins(conn, plan, rows).await?;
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
    sweep(work, conn, plan, schedule, feed, CURSORS, step)
        .await
        .map(drop)
}

/// The copy of a chunk would take two rows that a remap makes one for a row that has moved. A pair that
/// comes about later is in the log, and fails its replay.
async fn refuse_twins(conn: &mut Conn, plan: &Plan, rows: Rows<'_>) -> Result<()> {
    let Some(find) = sql::copy::find_twin(plan, rows) else {
        return Ok(());
    };
    let Some(key) = conn.first::<String>(&find).await? else {
        return Ok(());
    };
    Err(Code::UnsupportedTable.because(format!(
        "{} has the row ({key}) both under an old ID and under its new one, which would be a duplicate; \
         delete one of each such pair, and retry",
        rows.member().name.label()
    )).into())
}

/// Call before each copy of `rows`. Any row that it then leaves out was written after this, and so
/// the log leads to it.
pub(super) async fn prepare(
    conn: &mut Conn,
    plan: &Plan,
    extender: &Extender<'_>,
    rows: Rows<'_>,
) -> Result<()> {
    if rows.member().key.has_duplicates {
        extender.map_rows(conn, rows).await?;
    }
    documents::stage(conn, plan, extender, rows).await
}

/// Answers a failed copy of `rows`. `Ok` means that the maps have grown, so try again.
pub(super) async fn recover(
    conn: &mut Conn,
    plan: &Plan,
    extender: &Extender<'_>,
    rows: Rows<'_>,
    error: Error,
) -> Result<()> {
    match error.number() == Some(sql::UNMAPPED) {
        true => extender.map_rows(conn, rows).await,
        false => Err(shadow::cannot_build(plan, rows.member(), error)),
    }
}
