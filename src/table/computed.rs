//! What the server computes from a table's rows, and what a job says when that goes wrong.

use serde::{Deserialize, Serialize};

use super::{Column, Definition, Family, tokens::qualify};
use crate::{
    db::{Conventions, Ident, TableName},
    error::{Code, Failure},
};

/// These use the time zone even where no column is a TIMESTAMP.
const LOCAL_FUNCTIONS: [&str; 3] = ["from_unixtime(", "unix_timestamp(", "convert_tz("];

/// Shows whether a generated column holds the whole of what is computed for it from new IDs, which
/// a server that is not strict would cut short with only a warning.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fit {
    column: Ident,
    /// True if it does not.
    overflows: String,
}

impl Fit {
    /// `None` for a type that only strictness can guard.
    pub(super) fn of(column: &Column, definition: &Definition) -> Option<Self> {
        let words = definition.column(&column.name)?.words();
        let expression = words.iter().skip_while(|word| **word != "AS").nth(1)?;
        let overflows = match column.family() {
            Family::Text => format!("CHAR_LENGTH({expression}) > {}", column.length?),
            Family::Binary => format!("LENGTH({expression}) > {}", column.length?),
            Family::Integer | Family::Decimal => {
                format!("ABS({expression} + 0e0 - {}) >= 1", column.name)
            }
            _ => return None,
        };
        Some(Self {
            column: column.name.clone(),
            overflows,
        })
    }

    /// `row` is the table's alias.
    pub fn overflows_sql(&self, row: &str) -> String {
        format!("({}) IS TRUE", qualify(&self.overflows, row))
    }

    pub fn failure(&self, table: &TableName) -> Failure {
        Code::UnsupportedTable.because(format!(
            "{} is too narrow for what it computes from the new IDs; widen it, and retry",
            table.column_label(&self.column)
        ))
    }
}

pub(super) fn uses_local_function(expression: &str) -> bool {
    let expression = expression.to_lowercase();
    LOCAL_FUNCTIONS.iter().any(|name| expression.contains(name))
}

/// For a `part` of a table, such as `the index by_day`, that holds other values than the job computes.
pub fn miscomputed(part: &str, table: &TableName, time_zone: &str) -> Failure {
    Code::VerificationFailed.because(format!(
        "{part} of {} holds another value than the server computes in the time zone {time_zone} \
         and its default mode, and was left as it is. If the application sets a zone of its own, \
         name it in tables.time_zone; if rows were written under mixed settings, rebuild the table \
         as the manual's page on upgrading shows. Then retry",
        table.label()
    ))
}

pub fn time_zone_warning(table: &TableName, conventions: &Conventions) -> String {
    let zone = match conventions.time_zone() {
        "SYSTEM" => "of the server's host",
        zone => zone,
    };
    format!(
        "{} has generated values that depend on the time zone, and they are computed in the zone \
         {zone}. If the application's connections set another, name it in tables.time_zone.",
        table.label()
    )
}
