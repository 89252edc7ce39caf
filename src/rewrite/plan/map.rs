//! A map: a table that gives the new ID of each value of one key.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{MapId, MemberId, Newer, Origin, Seed, SlotId};
use crate::{
    db::TableName,
    table::{Column, Family, Key},
};

#[derive(Serialize, Deserialize)]
pub struct Map {
    pub id: MapId,
    pub table: TableName,
    pub origin: Origin,
    pub key: MapKey,
    pub orphans: Orphans,
    /// Values from this one up stay. While the job runs they are mapped to themselves, so that the
    /// map's unique index keeps them apart from the new IDs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub below: Option<i64>,
    /// A helper that makes lookups in a large map quicker. `sql/summary.rs` says how.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<TableName>,
}

/// The column whose values are a map's old IDs. It need not be its table's row key.
#[derive(Serialize, Deserialize)]
pub struct MapKey {
    /// `None` for a partial map, whose key is its seed's `old_id`.
    pub member: Option<MemberId>,
    pub column: Column,
    /// An index that starts with the column.
    pub index: Key,
    /// Where the member's entries in the log hold the column's value.
    pub slot: Option<SlotId>,
}

/// What becomes of a referring value that the key has never had.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Orphans {
    #[default]
    Fail,
    Keep,
}

impl Map {
    /// The generator of the IDs that it does not get from its seed.
    pub fn generator(&self) -> Option<&str> {
        match &self.origin {
            Origin::Generated { generator } | Origin::Supplied { generator, .. } => Some(generator),
            Origin::Inverted { .. } | Origin::Partial { .. } => None,
        }
    }

    pub fn seed(&self) -> Option<&Seed> {
        match &self.origin {
            Origin::Generated { .. } => None,
            Origin::Supplied { seed, .. }
            | Origin::Inverted { seed, .. }
            | Origin::Partial { seed } => Some(seed),
        }
    }

    pub fn newer(&self) -> Option<Newer> {
        match self.origin {
            Origin::Inverted { newer, .. } => Some(newer),
            _ => None,
        }
    }

    pub fn is_partial(&self) -> bool {
        matches!(self.origin, Origin::Partial { .. })
    }

    /// A column of the new IDs' type, unless they are BIGINTs.
    pub fn new_column(&self) -> Option<&Column> {
        match &self.origin {
            Origin::Inverted { column, .. } => Some(column),
            _ => None,
        }
    }

    pub fn gives_integers(&self) -> bool {
        (self.new_column()).is_none_or(|column| column.family() == Family::Integer)
    }

    pub fn has_integers_on_both_sides(&self) -> bool {
        self.key.column.family() == Family::Integer && self.gives_integers()
    }

    /// The type of `new_id`.
    pub fn new_id_type(&self) -> String {
        let Some(column) = self.new_column() else {
            return "BIGINT".into();
        };
        // A trigger's variable can have a collation only with its character set.
        let holder = column.holder_type(column.length.unwrap_or(1));
        match &column.charset {
            Some(charset) => {
                holder.replacen(" COLLATE", &format!(" CHARACTER SET {charset} COLLATE"), 1)
            }
            None => holder,
        }
    }

    /// Keeping one takes an entry in the map.
    pub fn keeps_orphans(&self) -> bool {
        self.orphans == Orphans::Keep
            && self.has_integers_on_both_sides()
            && self.orphans_are_below() != Some(i64::MIN)
            && !self.is_partial()
    }

    /// Whether a text that is no ID stays as it is.
    pub fn keeps_other_texts(&self) -> bool {
        self.is_partial()
            || (self.orphans == Orphans::Keep && self.key.column.family() == Family::Integer)
    }

    /// From this value up, one with no parent is no orphan: `below` spares it, or a revert takes it
    /// for the ID of a row that has been deleted since the rekey.
    pub fn orphans_are_below(&self) -> Option<i64> {
        match self.newer() {
            Some(Newer::Counted { rekeyed_from, .. }) => Some(rekeyed_from),
            Some(_) => Some(i64::MIN),
            None => self.below,
        }
    }

    /// Whether an old ID, given as its literal, gets an entry like a key's even if no row has it.
    pub fn needs_no_parent(&self, literal: &str) -> bool {
        (self.orphans_are_below())
            .is_some_and(|least| literal.parse().is_ok_and(|id: i128| id >= least.into()))
    }

    /// Whether an old ID, given as its literal, is one that `below` leaves as it is.
    pub fn spares(&self, literal: &str) -> bool {
        (self.below).is_some_and(|below| literal.parse().is_ok_and(|id: i128| id >= below.into()))
    }

    /// The values that `old_id` can hold, if the key is an integer.
    pub fn old_ids(&self) -> RangeInclusive<i128> {
        match self.key.column.is_unsigned_bigint() {
            true => 0..=u64::MAX.into(),
            false => i64::MIN.into()..=i64::MAX.into(),
        }
    }

    /// The values that `new_id` can be given, if it is an integer.
    pub fn new_ids(&self) -> RangeInclusive<i128> {
        match self.new_column().is_some_and(Column::is_unsigned_bigint) {
            true => 0..=u64::MAX.into(),
            false => (*self.keepable().start()).into()..=i64::MAX.into(),
        }
    }

    /// A kept orphan is mapped to itself, so it must fit both columns of the map.
    pub fn keepable(&self) -> RangeInclusive<i64> {
        let mut columns = self.new_column().into_iter().chain([&self.key.column]);
        match columns.any(Column::is_unsigned_bigint) {
            true => 0..=i64::MAX,
            false => i64::MIN..=i64::MAX,
        }
    }

    /// The name of one of this map's cursors. The first map's are as version 1 stored them.
    pub fn cursor(&self, name: &str) -> String {
        match usize::from(self.id) {
            0 => name.to_owned(),
            number => format!("{name}_{number}"),
        }
    }
}
