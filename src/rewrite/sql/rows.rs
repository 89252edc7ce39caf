//! Some rows of an original, for the statements that serve both a sweep and a replay.

use super::{
    Batch,
    lists::{holds, slots_of},
    log,
};
use crate::{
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
            Self::Logged(member, batch) => format!(
                "({entries}) {entry} STRAIGHT_JOIN {original} {row} ON {is_named}",
                entries = log::distinct(plan, batch),
                original = member.name,
                is_named = holds(
                    member,
                    row,
                    &member.key.names(),
                    &slots_of(entry, &member.key_slots)
                )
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
