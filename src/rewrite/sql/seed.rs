//! A map's seed: what must hold of it, and copying it.

use super::held::{Held, Side, cells_of};
use crate::{
    db::{TableName, join},
    rewrite::plan::{Map, Member, Plan, Rewrite, Seed},
    table::{Chunk, Family},
};

/// The entries of a seed that the job uses, under the alias `e`.
pub struct Entries<'a> {
    map: &'a Map,
    table: &'a TableName,
    /// The ID that the job replaces, as its map would hold it.
    pub(super) old: String,
    pub(super) new: &'static str,
    is_used: String,
}

impl<'a> Entries<'a> {
    pub fn new(map: &'a Map, seed: &'a Seed) -> Self {
        let (old, new) = match map.newer() {
            Some(_) => ("e.new_id", "e.old_id"),
            None => ("e.old_id", "e.new_id"),
        };
        // One that the key cannot hold is of no use, and would not fit.
        let (key, range) = (&map.key.column, map.old_ids());
        let is_used = match (key.family(), key.length) {
            (Family::Integer, _) => {
                let most = map
                    .below
                    .map_or(*range.end(), |below| i128::from(below) - 1);
                format!("{old} BETWEEN {} AND {most}", range.start())
            }
            (_, Some(length)) => format!("CHAR_LENGTH({old}) <= {length}"),
            _ => "TRUE".into(),
        };
        Self {
            map,
            table: &seed.table,
            old: match key.family() {
                Family::Text => key.string_sql(old),
                _ => old.to_owned(),
            },
            new,
            is_used,
        }
    }

    /// `and` is a further condition, or empty.
    pub(super) fn select(&self, what: &str, and: &str) -> String {
        let (table, is_used) = (self.table, &self.is_used);
        format!("SELECT {what} FROM {table} e WHERE {is_used}{and}")
    }

    pub fn copy(&self, chunk: &Chunk<'_>) -> String {
        format!(
            "INSERT INTO {} (old_id, new_id) SELECT {}, {} FROM {} WHERE {} AND {}",
            self.map.table,
            self.old,
            self.new,
            chunk.table_sql("e"),
            chunk.range_sql("e"),
            self.is_used
        )
    }

    /// Each of the `find` statements selects a value for people to read, if there is any.
    pub fn find_null(&self) -> String {
        format!(
            "SELECT IF(old_id IS NULL, 'old_id', 'new_id') FROM {}
             WHERE old_id IS NULL OR new_id IS NULL LIMIT 1",
            self.table
        )
    }

    pub fn find_repeated_old(&self) -> String {
        let groups = self.select(
            &format!("{} AS v", self.old),
            " GROUP BY v HAVING COUNT(*) > 1",
        );
        let shown = self.map.key.column.display_sql("v");
        format!("SELECT {shown} FROM ({groups} LIMIT 1) repeated")
    }

    pub fn find_repeated_new(&self) -> String {
        let groups = format!(" GROUP BY {} HAVING COUNT(*) > 1 LIMIT 1", self.new);
        self.select(&format!("CONCAT({})", self.new), &groups)
    }

    pub fn find_out_of_range(&self) -> String {
        let (new, range) = (self.new, self.map.new_ids());
        let is_out = format!(
            " AND {new} NOT BETWEEN {} AND {} LIMIT 1",
            range.start(),
            range.end()
        );
        self.select(&format!("CONCAT({new})"), &is_out)
    }

    pub fn find_unchanged(&self) -> String {
        self.select("CONCAT(e.old_id)", " AND e.old_id = e.new_id LIMIT 1")
    }

    /// The new IDs of the entries that change anything.
    fn changed(&self) -> String {
        self.select(self.new, " AND e.old_id <> e.new_id")
    }

    /// An ID that is old in one entry, and new in another.
    pub fn find_ambiguous(&self) -> String {
        let is_new = format!(" AND {} IN ({}) LIMIT 1", self.old, self.changed());
        self.select(&format!("CONCAT({})", self.old), &is_new)
    }

    /// One of the values that a rewrite keeps, if it is a new ID.
    pub fn find_among(&self, values: &[i128]) -> String {
        let is_among = format!(" AND {} IN ({}) LIMIT 1", self.new, join(values, ", "));
        let is_changed = match self.map.has_integers_on_both_sides() {
            true => " AND e.old_id <> e.new_id",
            false => "",
        };
        self.select(
            &format!("CONCAT({})", self.new),
            &format!("{is_changed}{is_among}"),
        )
    }

    /// A new ID that the rewrite's column holds now. With `stays`, only one that the job would leave.
    pub fn find_held(
        &self,
        plan: &Plan,
        (member, rewrite): (&Member, &Rewrite),
        stays: bool,
    ) -> String {
        let (map, id) = (
            self.map,
            Held::new(plan, rewrite, Side::Original, &cells_of("s")).id(),
        );
        let mut reasons = Vec::from_iter(map.below.map(|below| format!("{id} >= {below}")));
        reasons.extend(map.keeps_orphans().then(|| {
            format!(
                "{id} <= {} AND {id} NOT IN ({}) AND NOT EXISTS (SELECT 1 FROM {} p WHERE p.{} = {id})",
                map.orphans_are_below().map_or(i128::from(u64::MAX), |least| i128::from(least) - 1),
                self.select(&self.old, ""),
                plan.key_table(map),
                map.key.column.name
            )
        }));
        reasons.push(if stays { "FALSE" } else { "TRUE" }.into());
        let select = format!(
            "SELECT CONCAT({id}) FROM {} s WHERE {id} IN ({}) AND ({}) LIMIT 1",
            member.name,
            self.changed(),
            reasons.join(" OR ")
        );
        member.choosing(rewrite, &select)
    }

    /// The largest new ID, up to `most`.
    pub fn largest_new(&self, most: i64) -> String {
        self.select(
            &format!("MAX({})", self.new),
            &format!(" AND {} <= {most}", self.new),
        )
    }
}
