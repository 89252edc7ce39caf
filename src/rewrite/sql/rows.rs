//! Some rows of an original or a shadow, for the statements that serve both a sweep and a replay.

use super::{
    Batch,
    lists::{all_of, has_key, key_of, same_key, slots_of},
    log, translate,
};
use crate::{
    db::join,
    rewrite::plan::{Member, Plan},
    table::Chunk,
};

#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Chunk(&'a Member, &'a Chunk<'a>),
    /// Those whose keys the entries hold.
    Logged(&'a Member, &'a Batch),
}

impl<'a> Rows<'a> {
    pub fn member(self) -> &'a Member {
        match self {
            Self::Chunk(member, _) | Self::Logged(member, _) => member,
        }
    }

    /// The original under the alias `row`, after any entries that lead to it, under `entry`.
    pub(super) fn table(self, plan: &Plan, row: &str, entry: &str) -> String {
        match self {
            Self::Chunk(_, chunk) => chunk.table_sql(row),
            Self::Logged(member, batch) => in_order(
                member,
                format!("({}) {entry}", log::distinct(plan, batch)),
                format!("{} {row}", member.name),
                &has_key(member, row, &slots_of(entry, &member.key_slots)),
            ),
        }
    }

    /// True of these rows, among those that [`Self::table`] gives.
    pub(super) fn condition(self, row: &str) -> String {
        match self {
            Self::Chunk(_, chunk) => chunk.range_sql(row),
            Self::Logged(..) => "TRUE".into(),
        }
    }
}

/// A table with no index is read once, and each row is looked up among the entries.
fn in_order(member: &Member, entries: String, table: String, is_named: &str) -> String {
    match member.key.is_indexed() {
        true => format!("{entries} STRAIGHT_JOIN {table} ON {is_named}"),
        false => format!("{table} STRAIGHT_JOIN {entries} ON {is_named}"),
    }
}

/// The shadow under the alias `row`, joined to the keys that `entries` selects, under `entry`.
pub(super) fn shadow_rows(
    plan: &Plan,
    member: &Member,
    entries: &str,
    row: &str,
    entry: &str,
) -> String {
    let (key, old) = (member.key.columns(), slots_of(entry, &member.key_slots));
    let mut new = translate::to_new(plan, member, &member.key.names(), &old, "f");
    let mut entries = format!("({entries}) {entry} {}", new.joins);
    let shadow = format!("{} {row}", member.shadow);
    if key.iter().any(|column| column.is_nullable) || !member.key.is_indexed() {
        // A value that its map lacks is in no shadow row, and must not pass for NULL.
        let pairs = old.iter().zip(&new.values).filter(|(old, new)| old != new);
        let is_mapped = pairs.map(|(old, new)| format!(" AND ({old} IS NULL) = ({new} IS NULL)"));
        let named = (new.values.iter().enumerate()).map(|(n, value)| format!("{value} AS n{n}"));
        // The limit keeps the server from merging this, so that it can give it an index.
        entries = format!(
            "(SELECT {} FROM {entries} WHERE TRUE{} LIMIT {}) {entry}",
            join(old.iter().cloned().chain(named), ", "),
            is_mapped.collect::<String>(),
            i64::MAX
        );
        new.values = (0..key.len()).map(|n| format!("{entry}.n{n}")).collect();
    }
    in_order(member, entries, shadow, &has_key(member, row, &new.values))
}

/// True if no original row has this key, in any of its spellings, and meets `and`, in which it is `s`.
pub(super) fn lacks_original(plan: &Plan, member: &Member, key: &[String], and: &str) -> String {
    let lacks = |key: &Vec<String>| -> String {
        let (original, is_same) = (&member.name, same_key(member, &key_of(member, "s"), key));
        format!("NOT EXISTS (SELECT 1 FROM {original} s WHERE {is_same}{and})")
    };
    all_of(
        translate::spellings(plan, member, &member.key.names(), key)
            .iter()
            .map(lacks),
    )
}
