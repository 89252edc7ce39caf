//! A resumable pass over every member. Large tables are cut into lanes, which workers share.

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use typed_index_collections::TiVec;

use crate::{
    db::Conn,
    error::Result,
    queue::cursor,
    rewrite::{
        capture::Feed,
        plan::{MemberId, Plan},
        sql::Rows,
        unchanged::Schedule,
    },
    table::Walk,
    work::{Work, pacing, sharing},
};

/// From this size a chunk of integer keys may end at a guess, which saves reading it twice.
const GUESSED_ROWS: u64 = 5000;
/// Where keys have been further apart than this, a guess could take too many rows.
const WIDEST_STRIDE: f64 = 4.0;

/// Stored as the cursor `name`.
#[derive(Clone, Serialize, Deserialize)]
struct Lane {
    name: String,
    member: MemberId,
    rest: Option<Walk>,
    rows: u64,
}

/// Calls `step` on each chunk, and returns for each member the sum of what it answered.
///
/// A transaction that `step` leaves open commits with the lane's position. `None` asks for a
/// smaller chunk. `group` names the lanes' cursors.
pub async fn sweep(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    schedule: &Schedule,
    feed: &Feed<'_>,
    group: &str,
    step: impl AsyncFn(&mut Conn, Rows<'_>) -> Result<Option<u64>>,
) -> Result<TiVec<MemberId, u64>> {
    let mut lanes = read_lanes(conn, plan, group).await?;
    if lanes.is_empty() {
        lanes = lay_lanes(work, conn, plan, group).await?;
    }
    let done: u64 = lanes.iter().map(|lane| lane.rows).sum();
    let expected: u64 = plan
        .members
        .iter()
        .map(|member| member.estimated_rows)
        .sum();
    work.progress.set(Some((done, expected.max(done))));

    lanes.retain(|lane| lane.rest.is_some());
    lanes.sort_by_key(|lane| std::cmp::Reverse(plan.members[lane.member].estimated_rows));
    let walk_lane = async |conn: &mut Conn, mut lane: Lane| -> Result<()> {
        let member = &plan.members[lane.member];
        let (name, key) = (&member.name, &member.key);
        // How far apart the keys of the last chunk were.
        let (mut sizer, stride) = (pacing::sizer(work), Cell::new(None::<f64>));
        while let Some(walk) = &lane.rest {
            schedule.check_if_due(conn, plan).await?;
            feed.keep_up(conn).await?;
            let advance = async |conn: &mut Conn, size: u64| -> Result<Option<Lane>> {
                // A guess can take more rows than the cap has admitted.
                let is_capped = work.context.settings().tables.max_rows_per_second.0 > 0;
                let may_guess = size >= GUESSED_ROWS && !is_capped;
                let near = (stride.get()).filter(|own| *own <= WIDEST_STRIDE && may_guess);
                let width = near.map(|stride| (stride * size as f64) as u64);
                let chunk = match width.and_then(|width| walk.next_of_width(name, key, width)) {
                    Some(chunk) => chunk,
                    None => walk.next(conn, name, key, size).await?,
                };
                let Some(rows) = step(conn, Rows::Chunk(member, &chunk)).await? else {
                    return Ok(None);
                };
                stride.set((chunk.bounds.width(key)).map(|width| width as f64 / rows as f64));
                let next = Lane {
                    rest: chunk.rest,
                    rows: lane.rows + rows,
                    ..lane.clone()
                };
                let put = cursor::put_sql(plan.job, &lane.name, &next);
                conn.exec(&format!("{put}; COMMIT")).await?;
                work.add_progress(rows);
                Ok(Some(next))
            };
            lane = pacing::chunk(work, conn, &mut sizer, advance).await?;
        }
        Ok(())
    };
    sharing::share_out(work, conn, lanes, walk_lane).await?;
    sums(conn, plan, group).await
}

/// What [`sweep`] has counted so far.
pub async fn sums(conn: &mut Conn, plan: &Plan, group: &str) -> Result<TiVec<MemberId, u64>> {
    let mut sums: TiVec<MemberId, u64> = plan.members.iter().map(|_| 0).collect();
    for lane in read_lanes(conn, plan, group).await? {
        sums[lane.member] += lane.rows;
    }
    Ok(sums)
}

async fn read_lanes(conn: &mut Conn, plan: &Plan, group: &str) -> Result<Vec<Lane>> {
    let mut lanes: Vec<Lane> = cursor::group(conn, plan.job, group).await?;
    lanes.retain(|lane| plan.members.get(lane.member).is_some());
    Ok(lanes)
}

/// Rows beyond the largest key present now are new, and so in the log.
async fn lay_lanes(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    group: &str,
) -> Result<Vec<Lane>> {
    let mut lanes = Vec::new();
    for member in &plan.members {
        let parts = sharing::parts(work, member.estimated_rows);
        let mut rest = Walk::whole(conn, &member.name, &member.key).await?;
        for part in 1..=parts {
            let Some(mut walk) = rest.take() else { break };
            if part < parts {
                let rows = member.estimated_rows / parts;
                let head = walk.next(conn, &member.name, &member.key, rows).await?;
                (walk, rest) = (head.bounds, head.rest);
            }
            lanes.push(Lane {
                name: format!("{group}:{}:{part}", member.id),
                member: member.id,
                rest: Some(walk),
                rows: 0,
            });
        }
    }
    let puts = (lanes.iter()).map(|lane| cursor::put_sql(plan.job, &lane.name, lane) + ";");
    let puts: String = puts.collect();
    conn.exec(&format!("START TRANSACTION; {puts} COMMIT"))
        .await?;
    Ok(lanes)
}
