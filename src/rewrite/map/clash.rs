//! Old IDs that the generator could issue as new ones. A client holding one would reach the wrong row.

use typed_index_collections::TiVec;

use super::origin;
use crate::{
    db::Conn,
    error::{Code, Failure, Result},
    generator::Generator,
    queue::cursor,
    rewrite::{
        plan::{Map, MapId, Member, Plan},
        sql,
    },
    table::{Column, Family},
};

/// The cursor that holds the least ID that this job can have put into a map.
const FLOOR: &str = "floor";

/// The failure due if the column holds a value that the generator has yet to issue.
pub async fn find(
    conn: &mut Conn,
    generator: &Generator,
    member: &Member,
    column: &Column,
) -> Result<Option<Failure>> {
    let Some(select) = sql::clash::largest(member, column, generator.max_id()) else {
        return Ok(None);
    };
    // The column is read first: the application may be drawing on the same generator.
    let largest: Option<i128> = conn.one(&select).await?;
    let next = generator.frontier(conn).await?;
    Ok((largest.filter(|largest| *largest >= next)).map(|clash| failure(generator, clash)))
}

/// Call before the map gets its first entry.
pub async fn note_floor(
    conn: &mut Conn,
    plan: &Plan,
    map: &Map,
    generator: &Generator,
) -> Result<()> {
    let floor = generator.frontier(conn).await?.to_string();
    cursor::put(conn, plan.job, &map.cursor(FLOOR), &floor).await
}

/// Checks the old keys that arrived during the job. Those that the application drew from the same
/// generator are harmless. A key that passes once stays harmless, and new IDs only rise.
pub struct LateKeys<'a> {
    plan: &'a Plan,
    /// A map's entries up to this new ID hold no old key that clashes.
    checked: TiVec<MapId, Option<i64>>,
}

impl<'a> LateKeys<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let checked = plan.maps.iter().map(|_| None).collect();
        Self { plan, checked }
    }

    pub async fn check(&mut self, conn: &mut Conn) -> Result<()> {
        for (map, checked) in self.plan.maps.iter().zip(&mut self.checked) {
            let floor: Option<String> =
                cursor::get(conn, self.plan.job, &map.cursor(FLOOR)).await?;
            let floor: Option<i128> = floor.and_then(|floor| floor.parse().ok());
            let Some(floor) = floor.filter(|_| sql::clash::holds_numbers(&map.key.column)) else {
                continue;
            };
            let generator = origin::generator(conn, map).await?;
            // Integers are found by a range of the map's key. Text must be read in full, so an entry
            // is read only once.
            let newest = match map.key.column.family() {
                Family::Integer => None,
                _ => conn.one(&sql::clash::newest_id(map)).await?,
            };
            let (issuable, next) = (
                floor..=generator.max_id().into(),
                generator.frontier(conn).await?,
            );
            if let Some(select) = sql::clash::largest_in_map(map, *checked, &issuable, next)
                && let Some(clash) = conn.one(&select).await?
            {
                return Err(failure(&generator, clash).into());
            }
            *checked = newest;
        }
        Ok(())
    }
}

fn failure(generator: &Generator, value: i128) -> Failure {
    Code::InvalidRequest.because(format!(
        "generator {0} could issue {value}, which is in use as an old ID, so a client holding it \
         would reach the wrong row; use another generator, or for a counter run \
         `idmill generator advance {0} --past N` with N well above it",
        generator.name
    ))
}
