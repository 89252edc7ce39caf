//! A resumable pass over every member. Large tables are cut into lanes, which workers share.

use serde::{Deserialize, Serialize};

use super::{Rekey, plan::Member, rows::Selection};
use crate::{
    db::{Conn, TableName},
    error::Result,
    queue::cursor,
    table::Walk,
};

/// A lane is worth a connection of its own from about this many rows.
const LANE_ROWS: u64 = 20_000;

#[derive(Clone, Serialize, Deserialize)]
struct Lane {
    name: String,
    member: usize,
    rest: Option<Walk>,
    rows: u64,
}

impl Rekey<'_> {
    /// Calls `step` on each chunk, and returns for each member the sum of what it answered.
    ///
    /// A transaction that `step` leaves open commits with the lane's position. `None` asks for a
    /// smaller chunk.
    pub(super) async fn sweep(
        &self,
        conn: &mut Conn,
        group: &str,
        step: impl AsyncFn(&mut Conn, &Member, &Selection) -> Result<Option<u64>>,
    ) -> Result<Vec<u64>> {
        let (work, plan) = (self.work, self.plan);
        let mut lanes: Vec<Lane> = cursor::group(conn, plan.job, group).await?;
        if lanes.is_empty() {
            lanes = self.lay_lanes(conn, group).await?;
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
            let mut sizer = crate::work::pacing::sizer(work);
            while let Some(walk) = &lane.rest {
                self.check_schema_if_due(conn).await?;
                let chunk = async |conn: &mut Conn, rows: u64| -> Result<Option<Lane>> {
                    let chunk = walk.next(conn, &member.name, &member.key, rows).await?;
                    let selection = Selection {
                        from: chunk.table_sql("s"),
                        filter: chunk.range_sql("s"),
                    };
                    let Some(rows) = step(conn, member, &selection).await? else {
                        return Ok(None);
                    };
                    let next = Lane {
                        rest: chunk.rest,
                        rows: lane.rows + rows,
                        ..lane.clone()
                    };
                    conn.exec(&format!(
                        "{}; COMMIT",
                        cursor::put_sql(plan.job, &lane.name, &next)
                    ))
                    .await?;
                    work.add_progress(rows);
                    Ok(Some(next))
                };
                lane = crate::work::pacing::chunk(work, conn, &mut sizer, chunk).await?;
            }
            Ok(())
        };
        crate::work::sharing::share_out(work, conn, lanes, walk_lane).await?;
        self.swept(conn, group).await
    }

    pub(super) async fn swept(&self, conn: &mut Conn, group: &str) -> Result<Vec<u64>> {
        let mut sums = vec![0; self.plan.members.len()];
        for lane in cursor::group::<Lane>(conn, self.plan.job, group).await? {
            sums[lane.member] += lane.rows;
        }
        Ok(sums)
    }

    /// Rows beyond the largest key present now are new, and so in the log.
    async fn lay_lanes(&self, conn: &mut Conn, group: &str) -> Result<Vec<Lane>> {
        let workers = u64::from(self.work.context.settings().tables.workers.0);
        let mut lanes = Vec::new();
        for member in &self.plan.members {
            let table: &TableName = &member.name;
            let parts = (member.estimated_rows / LANE_ROWS).clamp(1, workers);
            let mut rest = Walk::whole(conn, table, &member.key).await?;
            for part in 1..=parts {
                let Some(walk) = rest.take() else { break };
                let head;
                (head, rest) = match part == parts {
                    true => (walk, None),
                    false => {
                        let c = walk
                            .next(conn, table, &member.key, member.estimated_rows / parts)
                            .await?;
                        (c.bounds, c.rest)
                    }
                };
                let name = format!("{group}:{}:{part}", member.number);
                lanes.push(Lane {
                    name,
                    member: member.number,
                    rest: Some(head),
                    rows: 0,
                });
            }
        }
        let puts = lanes
            .iter()
            .map(|lane| cursor::put_sql(self.plan.job, &lane.name, lane) + ";");
        conn.exec(&format!(
            "START TRANSACTION; {} COMMIT",
            puts.collect::<String>()
        ))
        .await?;
        Ok(lanes)
    }
}
