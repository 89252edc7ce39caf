//! A table's row key, and conditions on ranges of it. `row` is the table's alias.

use serde::{Deserialize, Serialize};

use super::Column;
use crate::db::{Ident, join};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Key {
    pub index: Ident,
    /// The leading columns of `index`, of which only the first can be NULL. With none, there is no
    /// index, and the table is read whole.
    pub parts: Vec<Part>,
    /// Further columns that say which rows are meant, and have no part in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Column>,
    /// Whether one value of it can stand for several rows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_duplicates: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    pub column: Column,
    pub is_descending: bool,
}

/// One row's key, as an SQL literal for each part.
pub type Bound = Vec<String>;

impl Key {
    /// For a table that is read whole.
    pub fn none() -> Self {
        Self {
            index: Ident::new(""),
            parts: Vec::new(),
            beside: Vec::new(),
            has_duplicates: true,
        }
    }

    pub fn columns(&self) -> Vec<Column> {
        let parts = self.parts.iter().map(|part| &part.column);
        parts.chain(&self.beside).cloned().collect()
    }

    pub fn names(&self) -> Vec<Ident> {
        let columns = self.columns().into_iter();
        columns.map(|column| column.name).collect()
    }

    pub fn indexed_names(&self) -> Vec<Ident> {
        let parts = self.parts.iter();
        parts.map(|part| part.column.name.clone()).collect()
    }

    pub fn has(&self, column: &Ident) -> bool {
        self.names().iter().any(|own| own.matches(column))
    }

    pub fn is_indexed(&self) -> bool {
        !self.parts.is_empty()
    }

    /// The first part, if it can be NULL. Those rows come first, and are never a bound.
    pub(super) fn nullable_part(&self, row: &str) -> Option<String> {
        let first = self.parts.first().filter(|part| part.column.is_nullable)?;
        Some(format!("{row}.{}", first.column.name))
    }

    pub fn order_sql(&self, row: &str, is_reversed: bool) -> String {
        let term = |part: &Part| -> String {
            let direction = if part.is_descending != is_reversed {
                " DESC"
            } else {
                ""
            };
            format!("{row}.{}{direction}", part.column.name)
        };
        join(self.parts.iter().map(term), ", ")
    }

    /// The select list that reads a [`Bound`].
    pub(super) fn bound_sql(&self, row: &str) -> String {
        let literal = |Part { column, .. }: &Part| -> String {
            let literal = column.literal_sql(&format!("{row}.{}", column.name));
            match column.is_nullable {
                true => format!("COALESCE({literal}, 'NULL')"),
                false => literal,
            }
        };
        join(self.parts.iter().map(literal), ", ")
    }

    /// Rows after `after`, up to and including `upto`.
    pub(super) fn range_sql(&self, row: &str, after: Option<&Bound>, upto: &Bound) -> String {
        if !self.is_indexed() {
            return "TRUE".into();
        }
        let upto = self.beyond_sql(row, upto, false, true);
        match (after, self.nullable_part(row)) {
            (Some(after), _) => format!("{} AND {upto}", self.beyond_sql(row, after, true, false)),
            (None, Some(first)) => format!("({first} IS NULL OR {upto})"),
            (None, None) => upto,
        }
    }

    /// Written out part by part, because the servers use no index for `(a, b) > (x, y)`.
    pub(super) fn beyond_sql(
        &self,
        row: &str,
        bound: &Bound,
        is_later: bool,
        is_inclusive: bool,
    ) -> String {
        let mut cases = Vec::new();
        let mut equal = String::new();
        for (number, (part, value)) in self.parts.iter().zip(bound).enumerate() {
            let is_inclusive = is_inclusive && number + 1 == self.parts.len();
            let is_greater = is_later != part.is_descending;
            cases.push(format!(
                "{equal}{}",
                part.compare_sql(row, value, is_greater, is_inclusive)
            ));
            equal += &format!("{} AND ", part.equal_sql(row, value));
        }
        format!("({})", cases.join(" OR "))
    }
}

impl Part {
    /// Such as February 31 or the zero date, which MySQL reads only in some modes.
    fn is_odd_date(&self, value: &str) -> bool {
        let day = value.get(1..11).unwrap_or_default();
        matches!(self.column.data_type.as_str(), "date" | "datetime")
            && day.parse::<jiff::civil::Date>().is_err()
    }

    fn equal_sql(&self, row: &str, value: &str) -> String {
        if !self.column.is_timestamp() && !self.is_odd_date(value) {
            return format!("{row}.{} = {value}", self.column.name);
        }
        let [from, upto] =
            [true, false].map(|is_greater| self.compare_sql(row, value, is_greater, true));
        format!("{from} AND {upto}")
    }

    fn compare_sql(&self, row: &str, value: &str, is_greater: bool, is_inclusive: bool) -> String {
        let name = &self.column.name;
        if let ("enum", Ok(index)) = (self.column.data_type.as_str(), value.parse::<usize>()) {
            // An ENUM sorts by its members' numbers, and an index serves only equality on it.
            let members = self.column.column_type.matches("','").count() + 1;
            let wanted = |other: &usize| -> bool {
                if *other == index {
                    is_inclusive
                } else {
                    (*other > index) == is_greater
                }
            };
            return match join((0..=members).filter(wanted), ", ") {
                list if list.is_empty() => "FALSE".into(),
                list => format!("{row}.{name} IN ({list})"),
            };
        }
        let operator = format!(
            "{}{}",
            if is_greater { ">" } else { "<" },
            if is_inclusive { "=" } else { "" }
        );
        match self.column.is_timestamp() {
            true => compare_instant_sql(&format!("{row}.{name}"), &operator, value),
            false if self.is_odd_date(value) => {
                compare_odd_date_sql(&format!("{row}.{name}"), &operator, value)
            }
            false => format!("{row}.{name} {operator} {value}"),
        }
    }
}

/// The text decides, and the last day before its month, or the first after it, lets the index serve.
fn compare_odd_date_sql(column: &str, operator: &str, literal: &str) -> String {
    let exact = format!("CONCAT({column}) {operator} {literal}");
    let month =
        format!("{}-01", literal.get(1..8).unwrap_or_default()).parse::<jiff::civil::Date>();
    let loose = month
        .ok()
        .filter(|month| month.year() > 1)
        .and_then(|month| {
            Some(match operator.starts_with('>') {
                true => format!("{column} > '{}'", month.yesterday().ok()?),
                false => format!("{column} < '{}'", month.last_of_month().tomorrow().ok()?),
            })
        });
    loose.map_or(exact.clone(), |loose| format!("({loose} AND {exact})"))
}

/// Compares a TIMESTAMP with a literal in UTC, exactly, whatever the session's time zone.
///
/// The seconds since 1970 decide, and a local time lets the index serve. Near a change of the clock
/// a local time may be ambiguous, so it then leaves some hours to spare.
fn compare_instant_sql(column: &str, operator: &str, literal: &str) -> String {
    const NEAR: i64 = 3 * 3600;
    // Only the zero timestamp does not parse.
    let instant = format!("{}Z", literal.trim_matches('\''))
        .parse()
        .unwrap_or(jiff::Timestamp::UNIX_EPOCH);
    let (second, micros) = (instant.as_second(), instant.subsec_microsecond());
    let exact = format!("COALESCE(UNIX_TIMESTAMP({column}), 0) {operator} {second}.{micros:06}");
    if !(2 * NEAR..i64::from(i32::MAX) - 2 * NEAR).contains(&second) {
        return exact;
    }
    let (loose, sign) = match operator.starts_with('>') {
        true => (">=", '-'),
        false => ("<=", '+'),
    };
    let spare = format!(
        "IF(TIMESTAMPDIFF(SECOND, FROM_UNIXTIME({}), FROM_UNIXTIME({})) = {span}, 0, {span})",
        second - NEAR,
        second + NEAR,
        span = 2 * NEAR
    );
    format!("({column} {loose} FROM_UNIXTIME({second}.{micros:06} {sign} {spare}) AND {exact})")
}
