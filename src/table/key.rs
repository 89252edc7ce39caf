//! A table's row key, and conditions on ranges of it. The table's alias is always `s`.

use serde::{Deserialize, Serialize};

use super::Column;
use crate::db::{Ident, join};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Key {
    pub index: Ident,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    pub column: Column,
    pub is_descending: bool,
}

/// One row's key, as an SQL literal for each part.
pub type Bound = Vec<String>;

impl Key {
    pub fn columns(&self) -> Vec<Column> {
        self.parts.iter().map(|part| part.column.clone()).collect()
    }

    pub fn names(&self) -> Vec<Ident> {
        self.parts
            .iter()
            .map(|part| part.column.name.clone())
            .collect()
    }

    pub fn order_sql(&self, is_reversed: bool) -> String {
        let term = |part: &Part| -> String {
            let direction = if part.is_descending != is_reversed {
                " DESC"
            } else {
                ""
            };
            format!("s.{}{direction}", part.column.name)
        };
        join(self.parts.iter().map(term), ", ")
    }

    /// The select list that reads a [`Bound`].
    pub(super) fn bound_sql(&self) -> String {
        let literal = |part: &Part| part.column.literal_sql(&format!("s.{}", part.column.name));
        join(self.parts.iter().map(literal), ", ")
    }

    /// Rows after `after`, up to and including `upto`.
    pub(super) fn range_sql(&self, after: Option<&Bound>, upto: &Bound) -> String {
        let upto = self.beyond_sql(upto, false, true);
        match after {
            Some(after) => format!("{} AND {upto}", self.beyond_sql(after, true, false)),
            None => upto,
        }
    }

    /// Written out part by part, because the servers use no index for `(a, b) > (x, y)`.
    pub(super) fn beyond_sql(&self, bound: &Bound, is_later: bool, is_inclusive: bool) -> String {
        let mut cases = Vec::new();
        let mut equal = String::new();
        for (number, (part, value)) in self.parts.iter().zip(bound).enumerate() {
            let is_inclusive = is_inclusive && number + 1 == self.parts.len();
            let is_greater = is_later != part.is_descending;
            cases.push(format!(
                "{equal}{}",
                part.compare_sql(value, is_greater, is_inclusive)
            ));
            equal += &format!("s.{} = {value} AND ", part.column.name);
        }
        format!("({})", cases.join(" OR "))
    }
}

impl Part {
    fn compare_sql(&self, value: &str, is_greater: bool, is_inclusive: bool) -> String {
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
                list => format!("s.{name} IN ({list})"),
            };
        }
        let operator = if is_greater { ">" } else { "<" };
        format!(
            "s.{name} {operator}{} {value}",
            if is_inclusive { "=" } else { "" }
        )
    }
}
