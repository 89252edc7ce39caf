//! Verifying a member that has no key. Its rows are compared a group at a time, and two groups are
//! the same if they have each row equally often.

use super::{
    Rows,
    lists::{columns_of, key_of, names, same_key, slot_list, slots_of},
    log,
    rows::shadow_rows,
    translate,
};
use crate::{
    db::join,
    rewrite::plan::{Form, Member, Plan, Rewrite, Stream},
    table::Column,
};

/// The key's columns of the alias `row`, under the names of their slots.
fn as_slots(member: &Member, row: &str) -> String {
    let pairs = key_of(member, row).into_iter();
    let pairs = pairs.zip(&member.key_slots);
    join(
        pairs.map(|(value, slot)| format!("{value} AS {slot}")),
        ", ",
    )
}

/// A digest of the row `row`, with `values` in its compared columns. One that is NULL only there, as
/// for an ID that a map lacks, equals nothing that a row can hold.
fn digest(member: &Member, row: &str, values: &[String], flaws: &[String]) -> String {
    let mark = |(column, value): (&Column, &String)| -> String {
        let mark = match member.rewrite(&column.name) {
            Some(Rewrite {
                new_column: Some(new),
                ..
            }) => new.mark_sql(value),
            Some(rewrite) if rewrite.form == Form::Integer => format!("CONCAT({value} + 0)"),
            _ => column.mark_sql(value),
        };
        format!(
            "IF({row}.{} IS NULL, '-', COALESCE({mark}, '?'))",
            column.name
        )
    };
    let marks = member.compared.iter().zip(values).map(mark);
    let flaws = flaws.iter().map(|flaw| format!("IF({flaw}, '!', NULL)"));
    let marks = join(marks.chain(flaws), ", ");
    format!("UNHEX(SHA2(CONCAT_WS(',', {marks}), 256))")
}

/// For each different row of the groups: its key in slots, `copies` in the shadow, and the `lack` of them.
fn tally(plan: &Plan, rows: Rows<'_>) -> String {
    let member = rows.member();
    let (compared, slots) = (names(&member.compared), slot_list(&member.key_slots));
    let new = translate::row_to_new(plan, member, &compared, "s", "m", &|_| false);
    let (original, is_chosen) = (rows.table(plan, "s", "b"), rows.condition("s"));
    let groups = match rows {
        Rows::Logged(_, batch) => log::distinct(plan, batch),
        Rows::Chunk(..) => {
            let key = as_slots(member, "s");
            format!("SELECT DISTINCT {key} FROM {original} WHERE {is_chosen}")
        }
    };
    let overflows = Vec::from_iter(member.fits.iter().map(|fit| fit.overflows_sql("d")));
    format!(
        "SELECT {slots}, SUM(side < 0) AS copies, SUM(side) AS lack FROM (
           SELECT {key}, {expected} AS digest, 1 AS side FROM {original} {maps} WHERE {is_chosen}
           UNION ALL
           SELECT {group}, {found}, -1 FROM {shadow}
         ) both_sides GROUP BY digest, {slots}",
        key = as_slots(member, "s"),
        expected = digest(member, "s", &new.values, &[]),
        maps = new.joins,
        group = slots_of("b", &member.key_slots).join(", "),
        found = digest(member, "d", &columns_of("d", &compared), &overflows),
        shadow = shadow_rows(plan, member, &groups, "d", "b")
    )
}

/// How many shadow rows the groups have, how many kinds of row they have too few or too many of, and no list.
pub fn compare(plan: &Plan, rows: Rows<'_>) -> String {
    rows.member().evaluated(&format!(
        "SELECT COALESCE(SUM(copies), 0), COALESCE(SUM(lack <> 0), 0), NULL FROM ({}) tally",
        tally(plan, rows)
    ))
}

pub fn suspect_differing(plan: &Plan, rows: Rows<'_>) -> String {
    let member = rows.member();
    member.evaluated(&format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT DISTINCT {suspect}, {slots} FROM ({tally}) tally WHERE lack <> 0",
        work = plan.names.work,
        slots = slot_list(&member.key_slots),
        suspect = Stream::Suspect(member.id).code(),
        tally = tally(plan, rows)
    ))
}

/// A join and a `WHERE` for the shadow rows, whose old key this is, of groups that the original lacks.
pub fn is_surplus(member: &Member, old_key: &[String]) -> String {
    format!(
        "LEFT JOIN (SELECT DISTINCT 1 AS is_there, {key} FROM {original} s) b ON {is_counterpart}
         WHERE b.is_there IS NULL",
        key = as_slots(member, "s"),
        original = member.name,
        is_counterpart = same_key(member, &slots_of("b", &member.key_slots), old_key)
    )
}
