//! A rekey's map as a revert reads it, and what the rows that it lacks are to get.

use super::{change::Earlier, survey::Target};
use crate::{
    attach,
    db::{Conn, TableName},
    error::Result,
    jobs::{maps, preflight},
    rewrite::plan::{Map, Newer, Origin, Seed},
    table::{Column, Definition, Family, Table},
};

/// The keys that are read to see what they are like.
const SAMPLE: u32 = 1000;

/// `map` is one of the rekey's.
pub async fn invert(conn: &mut Conn, earlier: &Earlier, map: &Map, now: &Target) -> Result<Origin> {
    let gone = || preflight::invalid(format!("the map {} has been dropped", map.table.label()));
    let table = Table::read(conn, &map.table).await?.ok_or_else(gone)?;
    if !has_new_ids(conn, map, now).await? {
        return Err(preflight::invalid(format!(
            "{} does not have the IDs of job {}; it seems to have been restored or made again since",
            now.table.column_label(&now.column.name),
            earlier.rekey.job
        )).into());
    }
    let key = &map.key.column;
    let newer = match key.family() {
        Family::Integer => count_on(conn, earlier, map).await?,
        _ => like_old_texts(conn, &map.table, key).await?,
    };
    Ok(Origin::Inverted {
        seed: Seed::of(&table),
        column: Box::new(key.clone()),
        newer,
    })
}

/// False if the key is not as the rekey left it, or if its last rows have old IDs and no new ones.
async fn has_new_ids(
    conn: &mut Conn,
    map: &Map,
    Target { table, column, .. }: &Target,
) -> Result<bool> {
    if column.data_type != "bigint" || map.key.column.family() != Family::Integer {
        return Ok(column.data_type == "bigint");
    }
    let has = |side: &str| -> String {
        format!(
            "EXISTS (SELECT 1 FROM (SELECT {0} AS id FROM {table} ORDER BY {0} DESC LIMIT {SAMPLE}) few
                     STRAIGHT_JOIN {1} m ON m.{side} = few.id)",
            column.name, map.table
        )
    };
    conn.one(&format!(
        "SELECT {} OR NOT {}",
        has("new_id"),
        has("old_id")
    ))
    .await
}

/// A key that held a generator's IDs before the rekey has no counter to go back to.
async fn count_on(conn: &mut Conn, earlier: &Earlier, map: &Map) -> Result<Newer> {
    let (rekey, is_counter) = (&earlier.rekey, map.key.column.is_auto_increment());
    let swap = rekey
        .parent(map)
        .and_then(|member| member.swap.as_ref())
        .filter(|_| is_counter);
    let was_attached = swap.is_some_and(|swap| attach::source_among(&swap.triggers).is_some());
    if was_attached || map.below.is_some() || maps::has_forerunner(conn, &map.table).await? {
        return Ok(Newer::Same);
    }
    let (largest, rekeyed_from, step, offset): (Option<i128>, Option<i64>, i64, i64) = conn
        .one(&format!(
            "SELECT MAX(old_id), MIN(new_id), @@global.auto_increment_increment, @@global.auto_increment_offset
             FROM {}",
            map.table
        ))
        .await?;
    let mut next = largest.map_or(1, |largest| largest.max(0) + 1);
    if let Some(swap) = swap {
        let at_cut_over = match Table::exists(conn, &swap.kept).await? {
            true => Definition::read(conn, &swap.kept).await?.auto_increment,
            false => None,
        };
        next = next.max(
            at_cut_over
                .max(swap.definition.auto_increment)
                .unwrap_or(1)
                .into(),
        );
    }
    let step = if is_counter { step.max(1) } else { 1 };
    let first = i64::try_from(next + (i128::from(offset) - next).rem_euclid(step.into()));
    Ok(first.map_or(Newer::Same, |first| Newer::Counted {
        first,
        step,
        rekeyed_from: rekeyed_from.unwrap_or(first),
    }))
}

async fn like_old_texts(conn: &mut Conn, map: &TableName, key: &Column) -> Result<Newer> {
    if key.data_type == "uuid" {
        return Ok(Newer::Uuid);
    }
    let (shortest, longest, are_digits): (Option<u64>, Option<u64>, Option<bool>) = conn
        .one(&format!(
            "SELECT MIN(CHAR_LENGTH(old_id)), MAX(CHAR_LENGTH(old_id)),
                    MIN(HEX({}) REGEXP '^(2D|3[0-9]|[46][1-6])+$')
             FROM (SELECT old_id FROM {map} LIMIT {SAMPLE}) few",
            key.bytes_sql("old_id")
        ))
        .await?;
    let length = longest.or(key.length).filter(|_| shortest == longest);
    Ok(match (length, are_digits.unwrap_or(true)) {
        (Some(36), true) => Newer::Uuid,
        (Some(32), true) => Newer::HexUuid,
        (Some(16), _) if key.family() == Family::Binary => Newer::BinaryUuid,
        _ => Newer::Same,
    })
}
