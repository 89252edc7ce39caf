//! Creates a map, and enters its seed and then the keys that are present, in their order.

use super::{clash, origin::Supply, seed};
use crate::{
    db::Conn,
    error::{Code, Result},
    queue::cursor,
    rewrite::{
        capture::Feed,
        plan::{Map, Plan, names},
        sql,
        unchanged::Schedule,
    },
    table::Walk,
    work::{Work, pacing},
};

const CURSOR: &str = "map";

/// What is left to walk, and how many keys are done.
type Position = (Option<Walk>, u64);

/// It can be repeated.
pub async fn create(work: &Work<'_>, conn: &mut Conn, plan: &Plan, map: &Map) -> Result<()> {
    if is_anothers(conn, plan, map).await? {
        let why = format!(
            "someone has created {} since the job was planned; give another map_name",
            map.table.label()
        );
        return Err(Code::InvalidRequest.because(why).into());
    }
    work.ddl(conn, &sql::map::create(map)).await
}

/// Returns how many keys there were.
pub async fn fill(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    map: &Map,
    schedule: &Schedule,
    feed: &Feed<'_>,
) -> Result<u64> {
    create(work, conn, plan, map).await?;
    let seeded = match map.seed() {
        Some(seed) => seed::copy(work, conn, plan, (map, seed), feed).await?,
        None => 0,
    };
    let Some(parent) = plan.parent(map) else {
        return Ok(seeded);
    };
    let (mut rest, mut done): Position =
        match cursor::get(conn, plan.job, &map.cursor(CURSOR)).await? {
            Some(position) => position,
            None => (
                Walk::whole(conn, &parent.name, &map.key.index).await?,
                seeded,
            ),
        };
    let mut sizer = pacing::sizer(work);
    while let Some(walk) = &rest {
        schedule.check_if_due(conn, plan).await?;
        feed.keep_up(conn).await?;
        work.progress
            .set(Some((done, parent.estimated_rows.max(done))));
        let step = async |conn: &mut Conn, rows: u64| -> Result<Option<Position>> {
            fill_chunk(work, conn, plan, map, (walk, done), rows)
                .await
                .map(Some)
        };
        (rest, done) = pacing::chunk(work, conn, &mut sizer, step).await?;
    }
    Ok(done)
}

pub async fn drop(work: &Work<'_>, conn: &mut Conn, plan: &Plan, map: &Map) -> Result<()> {
    match is_anothers(conn, plan, map).await? {
        true => Ok(()),
        false => work.ddl(conn, &sql::objects::drop_table(&map.table)).await,
    }
}

/// Whether a table that is no map has the name that the user chose for this one.
async fn is_anothers(conn: &mut Conn, plan: &Plan, map: &Map) -> Result<bool> {
    match map.table == names::map_table(&map.table.schema, plan.job, map.id) {
        true => Ok(false),
        false => conn.one(&sql::map::is_anothers(map)).await,
    }
}

/// The entries commit with the position after them.
async fn fill_chunk(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    map: &Map,
    (walk, done): (&Walk, u64),
    rows: u64,
) -> Result<Position> {
    let (parent, index) = (plan.key_table(map), &map.key.index);
    let supply = Supply::read(conn, plan, map).await?;
    let most = supply.limit();
    let chunk = walk.next(conn, parent, index, rows.min(most)).await?;
    let count = conn
        .one::<u64>(&sql::map::count_keys(map, &chunk))
        .await?
        .min(most);
    let (mut rest, mut mapped) = (chunk.rest.clone(), 0);
    let mut begin = "START TRANSACTION; ";
    if count > 0 {
        let ids = supply.take(work, conn, count).await?;
        let insert = sql::map::fill(map, &chunk, &ids);
        mapped = clash::add(conn, map, &format!("{begin}{insert}")).await?;
        begin = "";
    }
    // Only a copy needs them.
    let spared = sql::map::fill_spared(map, &chunk).filter(|_| plan.swapped().next().is_some());
    if let Some(insert) = spared {
        clash::add(conn, map, &format!("{begin}{insert}")).await?;
    }
    // Rows that arrived since the count may have pushed others out of this chunk. Among a seed's
    // entries the place cannot be found again, and the copy maps those.
    if count > 0 && mapped == count && map.seed().is_none() {
        rest = walk.beyond_last(conn, &map.table, "old_id", index).await?;
    }
    let position = (rest, done + mapped);
    let put = cursor::put_sql(plan.job, &map.cursor(CURSOR), &position);
    conn.exec(&format!("{put}; COMMIT")).await.map(|_| position)
}
