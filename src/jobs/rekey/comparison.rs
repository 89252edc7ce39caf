//! SQL that compares a member's rows with their shadow rows. Pure text, with the aliases of `rows`.

use super::{
    plan::{Member, Plan, Stream},
    rows::{Selection, all_present, qualified},
};
use crate::{
    db::{Evaluation, Ident, join},
    error::Failure,
    table::computed::miscomputed,
};

impl Member {
    /// Indexes that each agree with their own rows return the same rows.
    fn computed_checks(&self) -> Vec<(Failure, String)> {
        let zone = self.evaluation.as_ref().map_or("", Evaluation::time_zone);
        let fits = (self.fits.iter()).map(|fit| (fit.failure(&self.name), fit.overflows_sql("d")));
        let lookups = self.lookups.iter().map(|lookup| {
            let misses = [(&self.name, "s"), (&self.shadow, "d")]
                .map(|(table, row)| lookup.misses_sql(table, row));
            let part = format!("the index {}", lookup.index.label());
            (miscomputed(&part, &self.name, zone), misses.join(" OR "))
        });
        fits.chain(lookups).collect()
    }
}

impl Plan {
    /// Pairs each row with its shadow row.
    pub(super) fn comparison(&self, member: &Member, rows: &Selection) -> Comparison {
        let key = member.key.names();
        let mut columns = member.compared.clone();
        columns.extend(
            member
                .key
                .columns()
                .into_iter()
                .filter(|column| !member.compared.contains(column)),
        );
        let names: Vec<Ident> = columns.iter().map(|column| column.name.clone()).collect();
        let new = self.to_new(member, &names, &qualified("s", &names), "m");
        let (mut on, mut same, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        for (column, value) in columns.iter().zip(&new.values) {
            let name = &column.name;
            if key.contains(name) {
                on.push(column.equal_sql(&format!("d.{name}"), value));
            }
            let is_same = match member.is_mapped(name) {
                true => {
                    format!("IF(s.{name} IS NULL, d.{name} IS NULL, (d.{name} = {value}) IS TRUE)")
                }
                false => column.same_sql(&format!("s.{name}"), &format!("d.{name}")),
            };
            match member
                .evaluation
                .as_ref()
                .filter(|_| column.expression.is_some())
            {
                Some(evaluation) => computed.push((
                    miscomputed(
                        &format!("the column {}", name.label()),
                        &member.name,
                        evaluation.time_zone(),
                    ),
                    format!("NOT ({is_same})"),
                )),
                None => same.push(is_same),
            }
        }
        computed.extend(member.computed_checks());
        let is_paired = all_present(&qualified("d", &key));
        Comparison {
            tail: format!(
                "FROM {}{} LEFT JOIN {} d ON {} WHERE {}",
                rows.from,
                new.joins,
                member.shadow,
                on.join(" AND "),
                rows.filter
            ),
            is_copied: join([&is_paired].into_iter().chain(&same), " AND "),
            is_paired,
            computed,
        }
    }

    /// Marks as suspect those of `rows` that differ from their shadow rows.
    pub(super) fn suspect_sql(&self, member: &Member, rows: &Selection) -> String {
        let comparison = self.comparison(member, rows);
        let key = qualified("s", &member.key.names());
        member.evaluated(&self.note_sql(
            Stream::Suspect(member.number),
            &member.key_slots,
            &key,
            &format!("{} AND {}", comparison.tail, comparison.differs()),
        ))
    }
}

pub struct Comparison {
    /// From `FROM` to the end of `WHERE`.
    pub tail: String,
    pub is_paired: String,
    /// Whether the row is paired, and every value that was copied is the same.
    pub is_copied: String,
    /// Each column and index that the server computes: the failure due if it is wrong, and whether it is.
    pub computed: Vec<(Failure, String)>,
}

impl Comparison {
    pub fn differs(&self) -> String {
        let computed = self
            .computed
            .iter()
            .map(|(_, differs)| format!(" OR {differs}"));
        // NOT would become IS NULL, which in a WHERE is also true of a zero date.
        format!(
            "(({}) IS NOT TRUE{})",
            self.is_copied,
            computed.collect::<String>()
        )
    }
}
