//! Rows into a shadow, and out of it again.

use super::{
    Batch, Rows,
    lists::{key_of, names, same_key, slots_of},
    log,
    rows::shadow_rows,
    staged, translate,
};
use crate::{
    db::{Ident, join},
    rewrite::plan::{Member, Plan, Rewrite, Stream},
};

/// Fails with [`translate::UNMAPPED`] if a map lacks a value. The rows' documents must be staged.
/// A group may be too large for a second try to do better, so there such a row is left out instead.
pub fn insert(plan: &Plan, rows: Rows<'_>) -> String {
    let member = rows.member();
    let columns = names(&member.copied);
    let is_chunk = matches!(rows, Rows::Chunk(..));
    let new = translate::row_to_new(plan, member, &columns, "s", "m", &|_| is_chunk);
    let value = |(column, new): (&Ident, &String)| translate::written(member, column, "s", new);
    let is_mapped = |(own, new): (&Ident, &String)| -> Option<String> {
        (member.rewrite(own)).map(|_| format!(" AND (s.{own} <=> NULL OR {new} IS NOT NULL)"))
    };
    let is_ready = match member.key.has_duplicates {
        true => columns
            .iter()
            .zip(&new.values)
            .filter_map(is_mapped)
            .collect(),
        false => staged::and_is_staged(plan, member, "s"),
    };
    // The walk can meet a row twice, under its old ID and then its new. The log leads to such a row.
    let once = match (rows, member.key.names().first()) {
        (Rows::Chunk(..), Some(any)) if has_spellings(plan, member) => {
            format!(
                " ON DUPLICATE KEY UPDATE {0}.{any} = {0}.{any}",
                member.shadow
            )
        }
        _ => String::new(),
    };
    member.evaluated(&format!(
        "INSERT INTO {shadow} ({columns})
         SELECT {values}
         FROM {original} {maps}
         WHERE {is_chosen}{is_ready}{once}",
        shadow = member.shadow,
        values = join(columns.iter().zip(&new.values).map(value), ", "),
        columns = join(&columns, ", "),
        original = rows.table(plan, "s", "b"),
        maps = new.joins,
        is_chosen = rows.condition("s")
    ))
}

/// Whether two values of the member's key can have one copy.
pub fn has_spellings(plan: &Plan, member: &Member) -> bool {
    (member.rewrites.iter())
        .any(|own| plan.maps[own.map].is_partial() && member.key.has(&own.column.name))
}

/// The key of one of `rows`, for people to read, that another row has in another spelling.
pub fn find_twin(plan: &Plan, rows: Rows<'_>) -> Option<String> {
    let member = rows.member();
    let (names, other) = (member.key.names(), key_of(member, "t"));
    let own = key_of(member, "s");
    let has_twin = |spelling: &Vec<String>| -> String {
        format!(
            "(SELECT 1 FROM {} t WHERE {} AND NOT ({}) LIMIT 1)",
            member.name,
            same_key(member, &other, spelling),
            same_key(member, &other, &own)
        )
    };
    let spellings = translate::spellings(plan, member, &names, &own);
    let shown = (member.key.columns().into_iter().zip(&own))
        .map(|(column, value)| column.display_sql(value));
    has_spellings(plan, member).then(|| {
        member.evaluated(&format!(
            "SELECT CONCAT_WS(', ', {}) FROM {} WHERE {} AND ({}) LIMIT 1",
            join(shown, ", "),
            rows.table(plan, "s", "b"),
            rows.condition("s"),
            join(spellings.iter().skip(1).map(has_twin), " OR ")
        ))
    })
}

/// Deletes the shadow rows whose keys are in the batch. The server computes a row's entries in
/// indexes to find and delete them.
pub fn evict(plan: &Plan, member: &Member, batch: &Batch) -> String {
    // Two spellings that the column's collation takes for one can then have different new values.
    let is_spelled = |rewrite: &Rewrite| -> bool {
        let Rewrite { column, map, .. } = rewrite;
        let is_alike =
            rewrite.is_plain() && column.collation == plan.maps[*map].key.column.collation;
        column.collation.is_some() && !is_alike && member.key.has(&column.name)
    };
    let entries = match member.rewrites.iter().any(is_spelled) {
        true => log::all(plan, batch),
        false => log::distinct(plan, batch),
    };
    let rows = shadow_rows(plan, member, &entries, "d", "b");
    member.evaluated(&format!("DELETE d FROM {rows}"))
}

/// A logged change explains a row that was seen to differ.
pub fn clear_suspects(plan: &Plan, member: &Member, batch: &Batch) -> String {
    format!(
        "DELETE x FROM {work} x FORCE INDEX (stream) STRAIGHT_JOIN ({entries}) b ON {is_same_row}
         WHERE x.stream = {suspect}",
        work = plan.names.work,
        entries = log::distinct(plan, batch),
        is_same_row = same_key(
            member,
            &slots_of("x", &member.key_slots),
            &slots_of("b", &member.key_slots)
        ),
        suspect = Stream::Suspect(member.id).code()
    )
}
