//! Verification: compares every row with its shadow, column by column, through the maps, and asks
//! each index whose entries are computed for it. What differs becomes a suspect.

use std::cell::Cell;

use typed_index_collections::TiVec;

use super::sweep;
use crate::{
    db::Conn,
    error::{Code, Result},
    rewrite::{
        capture::{Feed, doubts},
        documents,
        map::Extender,
        plan::{MemberId, Plan},
        sql::{self, Rows},
        unchanged::Schedule,
    },
    work::Work,
};

/// The group of verification's cursors.
pub const CURSORS: &str = "verify";

/// Nothing is replayed meanwhile, so the shadows stand still and their rows can be counted.
pub async fn verify<'a>(
    work: &'a Work<'a>,
    conn: &mut Conn,
    plan: &'a Plan,
    schedule: &Schedule,
    feed: &'a Feed<'a>,
) -> Result<()> {
    let extender = Extender::new(work, plan, feed);
    // Once a table is seen to be written to, most chunks will differ somewhere. A list saves reading them twice.
    let is_written: TiVec<MemberId, Cell<bool>> =
        plan.members.iter().map(|_| Cell::new(false)).collect();
    let step = async |conn: &mut Conn, rows: Rows<'_>| -> Result<Option<u64>> {
        documents::stage(conn, plan, &extender, rows).await?;
        let is_written = &is_written[rows.member().id];
        let compare = sql::verify::compare(plan, rows, is_written.get());
        let (paired, different, list): (u64, u64, Option<String>) = conn.one(&compare).await?;
        if different > 0 {
            is_written.set(true);
            let list = list.and_then(|list| sql::verify::whole_list(&list, different));
            conn.exec(&sql::verify::suspect_differing(plan, rows, list.as_deref()))
                .await?;
        }
        Ok(Some(paired))
    };
    let paired = sweep::sweep(work, conn, plan, schedule, feed, CURSORS, step).await?;
    for (member, paired) in plan.members.iter().zip(paired) {
        work.go_on()?;
        // Where no two rows can share a shadow row, equal counts leave no room for a surplus one.
        if sql::copy::has_spellings(plan, member)
            || conn.one::<u64>(&sql::verify::count_shadow(member)).await? != paired
        {
            conn.exec(&sql::verify::suspect_surplus(plan, member))
                .await?;
        }
    }
    check_summaries(work, conn, plan).await?;
    doubts::excuse(work, conn, plan).await
}

/// Rows were compared through these, which holds only if they give what their maps give.
async fn check_summaries(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for map in &plan.maps {
        work.go_on()?;
        if let Some(agrees) = sql::summary::agrees(map)
            && !conn.one::<bool>(&agrees).await?
        {
            return Err(Code::VerificationFailed.because(format!(
                "the map of {} differs from its summary, so someone has written to one of them; \
                 nothing was swapped. Leave the job's tables alone, and retry",
                plan.key_label(map)
            )).into());
        }
    }
    Ok(())
}

/// How many rows of the tables that are swapped it has compared.
pub async fn rows(conn: &mut Conn, plan: &Plan) -> Result<u64> {
    let rows = sweep::sums(conn, plan, CURSORS).await?;
    Ok(plan.swapped().map(|(member, _)| rows[member.id]).sum())
}
