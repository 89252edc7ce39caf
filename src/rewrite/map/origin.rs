//! Where the IDs come from that a map's seed does not give.

use crate::{
    db::Conn,
    error::{Code, Failure, Result},
    generator::Generator,
    ids::{Segment, Spacing},
    queue::cursor,
    rewrite::{
        plan::{Map, Newer, Plan},
        sql::{self, map::Fresh},
    },
    work::{Work, reserving},
};

/// The cursor that holds the least ID that this job can have given to a key.
pub(super) const FLOOR: &str = "floor";
/// The most IDs to a statement, where no generator sets a limit.
const MOST: u64 = 1_000_000;

/// The map's generator as it is defined now, if it has one.
pub async fn generator(conn: &mut Conn, map: &Map) -> Result<Option<Generator>> {
    match map.generator() {
        Some(name) => reserving::generator(conn, name).await.map(Some),
        None => Ok(None),
    }
}

pub(super) async fn floor(conn: &mut Conn, plan: &Plan, map: &Map) -> Result<Option<i128>> {
    let floor: Option<String> = cursor::get(conn, plan.job, &map.cursor(FLOOR)).await?;
    Ok(floor.and_then(|floor| floor.parse().ok()))
}

/// Call before the map gets its first entry.
pub async fn note_floor(conn: &mut Conn, plan: &Plan, map: &Map, floor: i128) -> Result<()> {
    cursor::put(conn, plan.job, &map.cursor(FLOOR), &floor.to_string()).await
}

/// The first of a counter's values that is no less than `least`.
pub(super) fn counted_from(first: i64, step: i64, least: i128) -> i128 {
    let (first, step) = (i128::from(first), i128::from(step.max(1)));
    first + ((least - first).max(0) + step - 1) / step * step
}

/// For a revert that counts: what the old counter is to give next, as the map stands.
pub async fn next_counted(conn: &mut Conn, map: &Map) -> Result<Option<i128>> {
    let Some(Newer::Counted { first, step, .. }) = map.newer() else {
        return Ok(None);
    };
    let last: Option<i128> = conn.first(&sql::map::last_given(map)).await?;
    Ok(Some(counted_from(
        first,
        step,
        last.map_or(i128::MIN / 2, |last| last + 1),
    )))
}

/// The failure due if a revert cannot count as far as `last`.
pub(super) fn overflow(plan: &Plan, map: &Map, last: i128) -> Option<Failure> {
    let old = map.new_column()?;
    let most = old.exact_up_to()?.min(i64::MAX.into());
    (last > most).then(|| {
        Code::UnsupportedTable.because(format!(
            "the rows that {} has got since the rekey need keys up to {last}, which do not fit into {}; \
             delete some of them, or keep the new IDs",
            plan.key_label(map),
            old.column_type
        ))
    })
}

/// Only one may take IDs for a map at a time. Without a generator, it must enter them before more are taken.
pub(super) struct Supply<'a> {
    plan: &'a Plan,
    map: &'a Map,
    generator: Option<Generator>,
}

impl<'a> Supply<'a> {
    pub async fn read(conn: &mut Conn, plan: &'a Plan, map: &'a Map) -> Result<Self> {
        let generator = generator(conn, map).await?;
        Ok(Self {
            plan,
            map,
            generator,
        })
    }

    /// The most to take at once.
    pub fn limit(&self) -> u64 {
        self.generator.as_ref().map_or(MOST, reserving::limit)
    }

    pub async fn take(&self, work: &Work<'_>, conn: &mut Conn, count: u64) -> Result<Fresh> {
        let (plan, map) = (self.plan, self.map);
        if let Some(generator) = &self.generator {
            return (reserving::reserve(work, conn, generator, count).await).map(Fresh::Reserved);
        }
        let count = u32::try_from(count).unwrap_or(u32::MAX);
        let Some(Newer::Counted { step, .. }) = map.newer() else {
            return Ok(Fresh::Made(count));
        };
        let next = next_counted(conn, map)
            .await?
            .max(floor(conn, plan, map).await?);
        let first = next.unwrap_or_default();
        match overflow(
            plan,
            map,
            first + (i128::from(count) - 1) * i128::from(step),
        ) {
            Some(failure) => Err(failure.into()),
            None => Ok(Fresh::Reserved(Segment {
                first: i64::try_from(first).unwrap_or(i64::MAX),
                count,
                spacing: Spacing::Step(step),
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_keeps_to_the_step() {
        let from = [-5, 41, 42, 43, 44].map(|least| counted_from(41, 2, least));
        assert_eq!(from, [41, 41, 43, 43, 45]);
    }
}
