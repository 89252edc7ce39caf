//! Referring values that no parent row has: which may stay as they are, and the refusal of the rest.

use std::ops::RangeInclusive;

use super::{
    plan::{Member, Plan},
    spec::Orphans,
};
use crate::{
    db::{Conn, join},
    error::{Code, Failure, Result},
    table::{Column, Family},
};

/// How many values a refusal names.
const SHOWN: usize = 5;

/// The orphans of one column.
pub enum Found {
    None,
    Kept,
    Refused(Failure),
}

impl Plan {
    pub(super) fn keeps_orphans(&self) -> bool {
        self.spec.orphans == Orphans::Keep && self.key.family() == Family::Integer
    }

    /// A kept orphan is mapped to itself, so it must fit both columns of the map.
    fn keepable(&self) -> RangeInclusive<i64> {
        match self.key.is_unsigned_bigint() {
            true => 0..=i64::MAX,
            false => i64::MIN..=i64::MAX,
        }
    }

    pub(super) async fn find_orphans(
        &self,
        conn: &mut Conn,
        member: &Member,
        column: &Column,
    ) -> Result<Found> {
        let (root, key, name) = (&self.root().name, &self.key.name, &column.name);
        let examples = |filter: &str| -> String {
            format!(
                "SELECT DISTINCT {} FROM {} s LEFT JOIN {root} p ON p.{key} = s.{name}
                 WHERE s.{name} {filter} AND p.{key} IS NULL LIMIT {}",
                column.display_sql(&format!("s.{name}")),
                member.name,
                SHOWN + 1
            )
        };
        let mut values: Vec<String> = conn.rows(&examples("IS NOT NULL")).await?;
        if values.is_empty() {
            return Ok(Found::None);
        }
        if self.keeps_orphans() {
            let (least, most) = self.keepable().into_inner();
            let outside = format!("NOT BETWEEN {least} AND {most}");
            values = conn.rows(&examples(&outside)).await?;
        }
        let refusal = self.refuse_orphans(member, column, &values);
        Ok(refusal.map_or(Found::Kept, Found::Refused))
    }

    /// The failure due, unless all of these orphans may be kept.
    pub(super) fn refuse_orphans(
        &self,
        member: &Member,
        column: &Column,
        values: &[String],
    ) -> Option<Failure> {
        let range = self.keepable();
        let is_kept = |value: &str| -> bool {
            self.keeps_orphans() && value.parse().is_ok_and(|number| range.contains(&number))
        };
        let refused: Vec<&String> = values.iter().filter(|value| !is_kept(value)).collect();
        if refused.is_empty() {
            return None;
        }
        let cure = match (self.keeps_orphans(), self.key.family()) {
            (true, _) => format!(
                "since only {} to {} can be kept",
                range.start(),
                range.end()
            ),
            (false, Family::Integer) => "or set orphans to keep".into(),
            (false, _) => "since only integers can be kept in a BIGINT column".into(),
        };
        Some(Code::Orphans.because(format!(
            "{} holds values that no row of {} has: {}{}; repair those rows, {cure}",
            member.name.column_label(&column.name),
            self.root().name.label(),
            join(refused.iter().take(SHOWN), ", "),
            if refused.len() > SHOWN {
                " and more"
            } else {
                ""
            }
        )))
    }
}
