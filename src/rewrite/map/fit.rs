//! Refuses a revert whose rows do not fit the old types.

use typed_index_collections::TiVec;

use super::origin;
use crate::{
    db::{Bytes, Conn, Text},
    error::{Code, Failure, Result},
    rewrite::{
        plan::{Map, MapId, Member, Newer, Plan, Rewrite},
        sql::{self, seed::Entries},
    },
};

/// Counting starts above any orphan or old-style key that it would soon run into. One that is further
/// off, such as a type's largest value, is no reason to give up the keys below it.
const SOON: i128 = 100_000;

/// Returns the failures due. It notes where each map is to start counting.
pub async fn check(conn: &mut Conn, plan: &Plan) -> Result<Vec<Failure>> {
    let (mut failures, mut lasts) = (Vec::new(), TiVec::<MapId, i128>::new());
    for map in &plan.maps {
        let last = count_ahead(conn, plan, map).await?;
        failures.extend(last.and_then(|last| origin::overflow(plan, map, last)));
        lasts.push(last.unwrap_or_default());
    }
    if !failures.is_empty() {
        return Ok(failures);
    }
    for member in &plan.members {
        for rewrite in member.first_rewrites() {
            let Some(find) = sql::fit::find_misfit(plan, member, rewrite, |map| lasts[map.id])
            else {
                continue;
            };
            if let Some(Bytes(value)) = conn.first(&find).await? {
                failures.push(refusal(member, rewrite, &value));
            }
        }
    }
    Ok(failures)
}

/// `start` is that of a value in the rewrite's column.
pub fn refusal(member: &Member, rewrite: &Rewrite, start: &[u8]) -> Failure {
    Code::UnsupportedTable.because(format!(
        "{} holds {}, which after the revert would not fit into {}; change or delete such rows",
        member.name.column_label(&rewrite.column.name),
        Text(&String::from_utf8_lossy(start)),
        rewrite.new_type
    ))
}

/// The highest key that the newer rows of now will get, if there are any and they are counted.
async fn count_ahead(conn: &mut Conn, plan: &Plan, map: &Map) -> Result<Option<i128>> {
    let (
        Some(seed),
        Some(Newer::Counted {
            first,
            step,
            rekeyed_from,
        }),
    ) = (map.seed(), map.newer())
    else {
        return Ok(None);
    };
    let newer: i128 = conn
        .one(&sql::fit::count_newer(plan, map, &Entries::new(map, seed)))
        .await?;
    let reach = i128::from(first) + (2 * newer + SOON) * i128::from(step);
    let mut floor = i128::from(first);
    for member in &plan.members {
        let own = member.rewrites.iter().filter(|own| own.map == map.id);
        for rewrite in own.filter(|own| !own.form.is_document()) {
            let select =
                sql::fit::largest_under(plan, member, rewrite, reach.min(rekeyed_from.into()));
            if let Some(largest) = conn.one::<Option<i128>>(&select).await? {
                floor = floor.max(origin::counted_from(first, step, largest + 1));
            }
        }
    }
    origin::note_floor(conn, plan, map, floor).await?;
    Ok((newer > 0).then(|| floor + (newer - 1) * i128::from(step)))
}
