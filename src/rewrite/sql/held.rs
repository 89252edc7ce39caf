//! What one rewrite makes of a value that is an ID as a whole: whether it is one, and which.

use std::ops::RangeInclusive;

use super::lists::all_of;
use crate::{
    db::{Ident, join},
    rewrite::plan::{Condition, Form, Map, Plan, Rewrite},
    table::{Column, Family},
};

/// A decimal as a program writes one, and spaces round it. It is matched in hexadecimal, where no
/// collation, character set or line break has a say.
const DECIMAL: &str = "^(20)*(30|(2D)?3[1-9](3[0-9]){0,19})(20)*$";
/// No longer value is searched for an ID.
const MOST_CHARACTERS: u32 = 64;

/// Gives the SQL for a column of one row, or of one entry.
pub type Cells<'a> = &'a dyn Fn(&Ident) -> String;

/// The cells of the alias `row`.
pub fn cells_of(row: &str) -> impl Fn(&Ident) -> String {
    move |column| format!("{row}.{column}")
}

/// True if the row is one of the rewrite's, and otherwise false or NULL.
pub fn is_referring(rewrite: &Rewrite, cells: Cells<'_>) -> String {
    let conditions = rewrite.rows.conditions().iter();
    let terms = conditions.map(|condition| is_met(condition, &cells(&condition.column.name)));
    all_of(terms)
}

/// `value` is one of the condition's column.
pub fn is_met(Condition { column, values }: &Condition, value: &str) -> String {
    let constants = values.iter().flatten().map(|own| column.constant_sql(own));
    let constants = join(constants, ", ");
    let is_listed = (!constants.is_empty()).then(|| format!("{value} IN ({constants})"));
    let is_null = values.contains(&None).then(|| format!("{value} IS NULL"));
    format!("({})", join(is_listed.into_iter().chain(is_null), " OR "))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Original,
    Shadow,
}

/// A rewrite's column in one row, of the original or of its shadow.
pub struct Held<'a> {
    rewrite: &'a Rewrite,
    pub map: &'a Map,
    side: Side,
    pub value: String,
    is_referring: String,
}

impl<'a> Held<'a> {
    pub fn new(plan: &'a Plan, rewrite: &'a Rewrite, side: Side, cells: Cells<'_>) -> Self {
        Self {
            rewrite,
            map: &plan.maps[rewrite.map],
            side,
            value: cells(&rewrite.column.name),
            is_referring: is_referring(rewrite, cells),
        }
    }

    fn key(&self) -> &Column {
        &self.map.key.column
    }

    /// Whether the IDs on this side are integers.
    fn has_integers(&self) -> bool {
        match self.side {
            Side::Original => self.key().family() == Family::Integer,
            Side::Shadow => self.map.gives_integers(),
        }
    }

    /// Whether the value is a string that stands for an integer.
    fn is_decimal(&self) -> bool {
        self.rewrite.form == Form::Text && self.has_integers()
    }

    /// Whether the column and its key are texts that compare in different ways.
    pub fn has_own_collation(&self) -> bool {
        self.key().family() == Family::Text && self.key().collation != self.rewrite.column.collation
    }

    fn range(&self) -> RangeInclusive<i128> {
        match self.side {
            Side::Original => self.map.old_ids(),
            Side::Shadow => self.map.new_ids(),
        }
    }

    fn is_readable(&self) -> String {
        self.is_decimal_within(&self.range())
    }

    /// The value, a string, as an integer. NULL unless it is one within `range`.
    pub fn number(&self, range: &RangeInclusive<i128>) -> String {
        let is_unsigned = *range.end() > i64::MAX.into();
        let integer = if is_unsigned { "UNSIGNED" } else { "SIGNED" };
        let (is_readable, value) = (self.is_decimal_within(range), &self.value);
        format!("IF({is_readable}, CAST(TRIM({value}) AS {integer}), NULL)")
    }

    fn is_decimal_within(&self, range: &RangeInclusive<i128>) -> String {
        let (value, bytes) = (&self.value, self.rewrite.column.bytes_sql(&self.value));
        // In a strict statement, a cast of what is no number would be an error.
        format!(
            "IF(IF(CHAR_LENGTH({value}) <= {MOST_CHARACTERS}, HEX({bytes}), '') REGEXP '{DECIMAL}', \
             CAST(TRIM({value}) AS DECIMAL(20)) BETWEEN {} AND {}, FALSE)",
            range.start(),
            range.end()
        )
    }

    /// True if the value must go through the map. Any other stays as it is.
    pub fn is_claimed(&self) -> String {
        let (Rewrite { column, keep, .. }, value) = (self.rewrite, &self.value);
        let is_text = self.rewrite.form == Form::Text;
        let bare = match is_text {
            true => format!("TRIM({value})"),
            false => value.clone(),
        };
        let mut terms = vec![self.is_referring.clone(), format!("{value} IS NOT NULL")];
        terms.extend(is_text.then(|| format!("CHAR_LENGTH({bare}) > 0")));
        let kept = join(keep.iter().map(|own| column.constant_sql(own)), ", ");
        terms.extend((!kept.is_empty()).then(|| format!("{bare} NOT IN ({kept})")));
        let keeps_others = self.is_decimal() && self.map.keeps_other_texts();
        terms.extend(keeps_others.then(|| self.is_readable()));
        format!("({})", terms.join(" AND "))
    }

    /// The ID as the map holds it. NULL if the value is not claimed, or cannot be read.
    pub fn id(&self) -> String {
        let value = &self.value;
        let new_text = self.map.new_column().filter(|new| new.is_string());
        let id = match (self.side, new_text) {
            _ if self.is_decimal() => self.number(&self.range()),
            (Side::Original, _) if self.has_own_collation() => self.key().string_sql(value),
            (Side::Shadow, Some(new)) => new.string_sql(value),
            _ => value.clone(),
        };
        match self.rewrite.is_plain() {
            true => id,
            false => format!("IF({}, {id}, NULL)", self.is_claimed()),
        }
    }

    /// True if the key `old_id` equals the value by the column's own collation too.
    pub fn agrees_with(&self, old_id: &str) -> String {
        format!(
            "{} = {}",
            self.rewrite.column.string_sql(old_id),
            self.value
        )
    }

    /// True of the row of the map, under the alias `map`, that translates the value.
    pub fn is_entry(&self, map: &str) -> String {
        match self.side {
            Side::Shadow => format!("{map}.new_id = {}", self.id()),
            Side::Original if self.has_own_collation() => {
                let old_id = format!("{map}.old_id");
                format!("{old_id} = {} AND {}", self.id(), self.agrees_with(&old_id))
            }
            Side::Original => format!("{map}.old_id = {}", self.id()),
        }
    }

    /// The value on the other side, where `other` is the ID there.
    pub fn holding(&self, other: &str) -> String {
        let (column, value) = (&self.rewrite.column, &self.value);
        match (&self.rewrite.form, self.key().family()) {
            (Form::Text, Family::Integer) => {
                format!(
                    "REPLACE({value}, TRIM({value}), {})",
                    column.string_sql(other)
                )
            }
            (Form::Text, _) => column.string_sql(other),
            _ if self.side == Side::Shadow && self.has_own_collation() => column.string_sql(other),
            _ => match (self.side, &self.rewrite.new_column) {
                (Side::Original, Some(new)) if new.is_string() => new.string_sql(other),
                _ => other.to_owned(),
            },
        }
    }

    /// The value itself on the other side, for when a partial map leaves it. NULL if it cannot be there.
    pub fn staying(&self) -> String {
        match (&self.rewrite.form, self.key().family(), self.side) {
            (Form::Text, ..) | (_, Family::Integer, _) => self.value.clone(),
            (_, Family::Text, Side::Original) => self.number(&self.map.new_ids()),
            (_, Family::Text, Side::Shadow) => self.rewrite.column.string_sql(&self.value),
            _ => "NULL".into(),
        }
    }

    /// True if the value is claimed and is no ID. `None` if every value is one.
    pub fn is_unreadable(&self) -> Option<String> {
        (self.is_decimal() && !self.map.keeps_other_texts())
            .then(|| format!("{} AND NOT {}", self.is_claimed(), self.is_readable()))
    }
}
