//! Creates a map, and enters its seed and then the keys that are present, in their order.

use super::{present::Filler, seed};
use crate::{
    db::Conn,
    error::{Code, Result},
    rewrite::{
        capture::Feed,
        plan::{Map, Plan, names},
        sql,
        unchanged::Schedule,
    },
    work::Work,
};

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
    let filler = Filler {
        work,
        plan,
        map,
        parent,
        schedule,
        feed,
    };
    filler.fill(conn, seeded).await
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
