//! SQL on a member's rows. Pure text.
//!
//! `s` is the original, `d` its shadow and `b` a batch of log entries. Entries hold old values, so
//! reaching a shadow goes through the map, and coming from one goes back through it.
//!
//! An original is only ever read by `SELECT` or `INSERT … SELECT`, which take no row locks under
//! READ COMMITTED. Joining one into an `UPDATE` or `DELETE` would lock the application's rows.

use super::plan::{Member, Plan, Stream};
use crate::db::{Ident, join};

/// Some rows of an original, as `s`.
#[derive(Debug, Clone)]
pub struct Selection {
    pub from: String,
    pub filter: String,
}

/// Joins to the map, and the values that they yield.
pub struct Translated {
    pub joins: String,
    pub values: Vec<String>,
}

pub fn qualified(alias: &str, columns: &[Ident]) -> Vec<String> {
    columns
        .iter()
        .map(|column| format!("{alias}.{column}"))
        .collect()
}

pub fn slot_names(slots: &[usize]) -> Vec<Ident> {
    slots
        .iter()
        .map(|slot| Ident::new(format!("v{slot}")))
        .collect()
}

pub fn equal(left: &[String], right: &[String]) -> String {
    join(
        left.iter()
            .zip(right)
            .map(|(left, right)| format!("{left} = {right}")),
        " AND ",
    )
}

pub fn all_present(values: &[String]) -> String {
    join(
        values.iter().map(|value| format!("{value} IS NOT NULL")),
        " AND ",
    )
}

impl Member {
    /// Like [`equal`] for values of `columns`, and exact for a row key in any time zone.
    fn equal(&self, columns: &[Ident], left: &[String], right: &[String]) -> String {
        let key = self.key.columns();
        let term = |(name, (left, right)): (&Ident, (&String, &String))| -> String {
            match key.iter().find(|column| column.name == *name) {
                Some(column) => column.equal_sql(left, right),
                None => format!("{left} = {right}"),
            }
        };
        join(
            columns.iter().zip(left.iter().zip(right)).map(term),
            " AND ",
        )
    }
}

impl Plan {
    /// New values for `values`, which are old values of the member's `columns`.
    pub(super) fn to_new(
        &self,
        member: &Member,
        columns: &[Ident],
        values: &[String],
        alias: &str,
    ) -> Translated {
        self.translate(member, columns, values, alias, ("old_id", "new_id"))
    }

    /// Old values of these columns of `d`.
    pub(super) fn to_old(&self, member: &Member, columns: &[Ident], alias: &str) -> Translated {
        self.translate(
            member,
            columns,
            &qualified("d", columns),
            alias,
            ("new_id", "old_id"),
        )
    }

    fn translate(
        &self,
        member: &Member,
        columns: &[Ident],
        values: &[String],
        alias: &str,
        (from, to): (&str, &str),
    ) -> Translated {
        let mut translated = Translated {
            joins: String::new(),
            values: values.to_vec(),
        };
        for (number, (column, value)) in columns.iter().zip(&mut translated.values).enumerate() {
            if member.is_mapped(column) {
                let alias = format!("{alias}{number}");
                translated.joins += &format!(
                    " LEFT JOIN {} {alias} ON {alias}.{from} = {value}",
                    self.names.map
                );
                *value = format!("{alias}.{to}");
            }
        }
        translated
    }

    /// The distinct entries of a stream that meet `filter`, as `b`.
    pub(super) fn batch(&self, stream: Stream, slots: &[usize], filter: &str) -> String {
        format!(
            "(SELECT DISTINCT depth, {} FROM {} FORCE INDEX (stream) WHERE stream = {} AND {filter}) b",
            join(slot_names(slots), ", "),
            self.names.work,
            stream.code()
        )
    }

    /// Joins the shadow rows whose `columns` hold the values in `b`, as `d`.
    pub(super) fn join_shadow(
        &self,
        member: &Member,
        columns: &[Ident],
        slots: &[usize],
    ) -> String {
        let new = self.to_new(member, columns, &qualified("b", &slot_names(slots)), "f");
        format!(
            "{} STRAIGHT_JOIN {} d ON {}",
            new.joins,
            member.shadow,
            member.equal(columns, &qualified("d", columns), &new.values)
        )
    }

    /// Joins the original rows whose `columns` hold the values in `b`, as `s`.
    pub(super) fn join_original(
        &self,
        member: &Member,
        columns: &[Ident],
        slots: &[usize],
    ) -> String {
        let on = member.equal(
            columns,
            &qualified("s", columns),
            &qualified("b", &slot_names(slots)),
        );
        format!(" STRAIGHT_JOIN {} s ON {on}", member.name)
    }

    /// The original rows whose keys are in `batch`.
    pub(super) fn originals(&self, member: &Member, batch: &str) -> Selection {
        let originals = self.join_original(member, &member.key.names(), &member.key_slots);
        Selection {
            from: format!("{batch}{originals}"),
            filter: "TRUE".into(),
        }
    }

    /// Adds an entry for each row that `tail`, from `FROM` on, selects.
    pub(super) fn note_sql(
        &self,
        stream: Stream,
        slots: &[usize],
        values: &[String],
        tail: &str,
    ) -> String {
        format!(
            "INSERT INTO {} (stream, {}) SELECT {}, {} {tail}",
            self.names.work,
            join(slot_names(slots), ", "),
            stream.code(),
            values.join(", ")
        )
    }

    /// Marks as dirty the shadow rows `d` that `from` and `filter` select.
    pub(super) fn soil_shadow_sql(&self, member: &Member, from: &str, filter: &str) -> String {
        let old = self.to_old(member, &member.key.names(), "r");
        let tail = format!("FROM {from}{} WHERE {filter}", old.joins);
        self.note_sql(
            Stream::Dirty(member.number),
            &member.key_slots,
            &old.values,
            &tail,
        )
    }

    /// Copies rows into the shadow. A value that the map lacks overflows on purpose: the statement
    /// then fails whole, where otherwise it would write NULL.
    pub(super) fn copy_sql(&self, member: &Member, rows: &Selection) -> String {
        let names: Vec<Ident> = member
            .copied
            .iter()
            .map(|column| column.name.clone())
            .collect();
        let new = self.to_new(member, &names, &qualified("s", &names), "m");
        let value = |(name, value): (&Ident, &String)| -> String {
            match member.is_mapped(name) {
                true => format!(
                    "IF(s.{name} IS NULL, NULL, COALESCE({value}, {} + ({value} IS NULL)))",
                    i64::MAX
                ),
                false => value.clone(),
            }
        };
        member.evaluated(&format!(
            "INSERT INTO {} ({}) SELECT {} FROM {}{} WHERE {}",
            member.shadow,
            join(&names, ", "),
            join(names.iter().zip(&new.values).map(value), ", "),
            rows.from,
            new.joins,
            rows.filter
        ))
    }
}
