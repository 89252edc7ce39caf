//! Rows into a shadow, and out of it again.

use super::{
    Batch, Rows,
    lists::{columns_of, equal, holds, names, slots_of},
    log, translate,
};
use crate::{
    db::{Ident, join},
    rewrite::plan::{Member, Plan, Stream},
};

/// Fails with [`translate::UNMAPPED`] if a map lacks a value.
pub fn insert(plan: &Plan, rows: Rows<'_>) -> String {
    let member = rows.member();
    let columns = names(&member.copied);
    let new = translate::to_new(plan, member, &columns, &columns_of("s", &columns), "m");
    let value = |(column, new): (&Ident, &String)| -> String {
        match member.rewrite(column) {
            Some(rewrite) => translate::written(rewrite, "s", new),
            None => new.clone(),
        }
    };
    member.evaluated(&format!(
        "INSERT INTO {shadow} ({columns})
         SELECT {values}
         FROM {original} {maps}
         WHERE {is_chosen}",
        shadow = member.shadow,
        values = join(columns.iter().zip(&new.values).map(value), ", "),
        columns = join(&columns, ", "),
        original = rows.table(plan, "s", "b"),
        maps = new.joins,
        is_chosen = rows.condition("s")
    ))
}

/// Deletes the shadow rows whose keys are in the batch. The server computes a row's entries in
/// indexes to find and delete them.
pub fn evict(plan: &Plan, member: &Member, batch: &Batch) -> String {
    let key = member.key.names();
    let new = translate::to_new(plan, member, &key, &slots_of("b", &member.key_slots), "f");
    member.evaluated(&format!(
        "DELETE d FROM ({entries}) b {maps} STRAIGHT_JOIN {shadow} d ON {is_named}",
        entries = log::distinct(plan, batch),
        maps = new.joins,
        shadow = member.shadow,
        is_named = holds(member, "d", &key, &new.values)
    ))
}

/// A logged change explains a row that was seen to differ.
pub fn clear_suspects(plan: &Plan, member: &Member, batch: &Batch) -> String {
    format!(
        "DELETE x FROM {work} x FORCE INDEX (stream) STRAIGHT_JOIN ({entries}) b ON {is_same_row}
         WHERE x.stream = {suspect}",
        work = plan.names.work,
        entries = log::distinct(plan, batch),
        is_same_row = equal(
            &slots_of("x", &member.key_slots),
            &slots_of("b", &member.key_slots)
        ),
        suspect = Stream::Suspect(member.id).code()
    )
}
