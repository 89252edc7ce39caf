//! Old IDs that the generator could issue as new ones. A client holding one would reach the wrong row.

use typed_index_collections::TiVec;

use super::origin;
use crate::{
    db::Conn,
    error::{Code, Failure, Result, number},
    generator::Generator,
    rewrite::{
        plan::{Map, MapId, Member, Plan, Rewrite},
        sql,
    },
    table::Family,
};

/// The failure due if the column holds an ID that the generator has yet to issue.
pub async fn find(
    conn: &mut Conn,
    generator: &Generator,
    plan: &Plan,
    (member, rewrite): (&Member, &Rewrite),
) -> Result<Option<Failure>> {
    let Some(select) = sql::clash::largest_held(plan, member, rewrite, generator.max_id()) else {
        return Ok(None);
    };
    // The column is read first: the application may be drawing on the same generator.
    let largest: Option<i128> = conn.one(&select).await?;
    find_among(conn, generator, largest).await
}

/// The same for values that stay as they are.
pub async fn find_among(
    conn: &mut Conn,
    generator: &Generator,
    values: impl IntoIterator<Item = i128>,
) -> Result<Option<Failure>> {
    let values = values.into_iter();
    let largest = values
        .filter(|value| *value <= generator.max_id().into())
        .max();
    let next = generator.frontier(conn).await?;
    Ok((largest.filter(|largest| *largest >= next)).map(|clash| failure(generator, clash)))
}

/// The failure due if a column under a foreign key keeps a value whose parent gets a new ID.
pub async fn find_kept_parent(conn: &mut Conn, plan: &Plan) -> Result<Option<Failure>> {
    for member in &plan.members {
        let keeps = |own: &&Rewrite| !own.keep.is_empty() && plan.maps[own.map].gives_integers();
        for rewrite in member.rewrites.iter().filter(keeps) {
            let name = &rewrite.column.name;
            let mut keys = (plan.foreign_keys.iter()).filter(|key| key.child == member.name);
            if let Some(key) = keys.find(|key| key.columns.iter().any(|own| own.matches(name)))
                && let Some(id) = (conn.first::<i128>(&sql::clash::kept_key(plan, rewrite))).await?
            {
                return Ok(Some(Code::InvalidRequest.because(format!(
                    "keep would leave {id} in {}, but a parent row has that key and gets a new ID, \
                     which would break {}; take {id} out of keep",
                    member.name.column_label(name),
                    key.label()
                ))));
            }
        }
    }
    Ok(None)
}

/// Runs a statement that adds entries to a map, and returns how many.
pub async fn add(conn: &mut Conn, map: &Map, insert: &str) -> Result<u64> {
    conn.exec(insert).await.map_err(|error| {
        let has_stayers = map.below.is_some() || map.keeps_orphans();
        match error.number().filter(|_| has_stayers || map.seed().is_some()) {
            Some(number::DUPLICATE_KEY | number::TOO_LONG) if map.newer().is_some() => {
                Code::UnsupportedTable.because(format!(
                    "a newer row or an orphan cannot be given an old-style key: {error}; if a reference \
                     holds an ID from before the rekey, mend it with `idmill remap`, and retry"
                )).into()
            }
            Some(number::DUPLICATE_KEY) => Code::InvalidRequest.because(format!(
                "an old ID that is to stay is also one of the new IDs, so a client holding it would \
                 reach the wrong row: {error}; use another generator, or advance this one well past it"
            )).into(),
            Some(number::OUT_OF_RANGE) => Code::UnsupportedTable.because(format!(
                "an old ID that is to stay is above 2^63 - 1, and a BIGINT cannot hold it: {error}"
            )).into(),
            _ => error,
        }
    })
}

/// Checks the old keys that arrived during the job. Those that the application drew from the same
/// generator are harmless. A key that passes once stays harmless, and new IDs only rise.
pub struct LateKeys<'a> {
    plan: &'a Plan,
    /// A map's entries up to this new ID hold no old key that clashes.
    checked: TiVec<MapId, Option<i64>>,
    /// Those up to this one hold none that the seed has for a new ID.
    unambiguous: TiVec<MapId, Option<i128>>,
}

impl<'a> LateKeys<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            checked: plan.maps.iter().map(|_| None).collect(),
            unambiguous: plan.maps.iter().map(|_| None).collect(),
        }
    }

    /// The seed's own entries were checked in `inspect`.
    async fn check_beside_seeds(&mut self, conn: &mut Conn) -> Result<()> {
        let plan = self.plan;
        for (map, checked) in plan.maps.iter().zip(&mut self.unambiguous) {
            if plan.names.stale.is_none()
                || map.seed().is_none()
                || !map.has_integers_on_both_sides()
            {
                continue;
            }
            let Some(least) = checked.or(origin::floor(conn, plan, map).await?) else {
                continue;
            };
            let most = (origin::generator(conn, map).await?).map_or(i64::MAX, |own| own.max_id());
            let find = sql::stale::find_ambiguous(map, &(least..=most.into()));
            let (newest, ambiguous): (_, Option<i128>) = conn.one(&find).await?;
            if let Some(id) = ambiguous {
                return Err(Code::InvalidRequest.because(format!(
                    "{id} has become both an old ID of {} and a new one, so an insert that names it \
                     could not be translated; nothing was swapped",
                    plan.key_label(map)
                )).into());
            }
            *checked = newest;
        }
        Ok(())
    }

    pub async fn check(&mut self, conn: &mut Conn) -> Result<()> {
        self.check_beside_seeds(conn).await?;
        for (map, checked) in self.plan.maps.iter().zip(&mut self.checked) {
            let floor = origin::floor(conn, self.plan, map).await?;
            let Some(floor) = floor.filter(|_| sql::clash::holds_numbers(&map.key.column)) else {
                continue;
            };
            let Some(generator) = origin::generator(conn, map).await? else {
                continue;
            };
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
        (find_kept_parent(conn, self.plan).await?).map_or(Ok(()), |failure| Err(failure.into()))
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
