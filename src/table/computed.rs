//! What the server computes from a table's rows, and the settings under which a job must let it.

use serde::{Deserialize, Serialize};

use super::{Column, Definition, Family, Table, tokens::qualify};
use crate::{
    db::{Conventions, Hazards, Ident, TableName},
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
    fn of(column: &Column, definition: &Definition) -> Option<Self> {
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

impl Table {
    /// For a job that finds rows by the columns `joined`, and writes new IDs into `changed`. Either
    /// the hazards call for strictness, or the fits guard all that is computed from those IDs.
    pub fn hazards(
        &self,
        conventions: &Conventions,
        definition: &Definition,
        joined: &[Column],
        changed: &[Column],
    ) -> (Hazards, Vec<Fit>) {
        let has = |columns: &[Column], types: &[&str]| -> bool {
            (columns.iter()).any(|column| types.contains(&column.data_type.as_str()))
        };
        let uses_changed = |text: &str| changed.iter().any(|column| column.is_named_in(text));
        let fits: Option<Vec<Fit>> = (self.derived_from(changed).into_iter())
            .map(|column| Fit::of(column, definition).filter(|_| !conventions.is_strict()))
            .collect();
        let fits = fits.filter(|_| !definition.indexed_expressions().any(uses_changed));
        let hazards = Hazards {
            has_timestamps: self.columns.iter().any(Column::is_timestamp),
            has_date_key: has(joined, &["date", "datetime"]),
            has_char_key: has(joined, &["char"]),
            needs_strictness: fits.is_none(),
        };
        (hazards, fits.unwrap_or_default())
    }

    /// Whether writing a row makes the server evaluate anything but triggers.
    pub fn computes(&self, definition: &Definition) -> bool {
        (self.columns.iter()).any(|column| column.expression.is_some())
            || definition.indexed_expressions().next().is_some()
            || definition.has_checks()
    }

    /// The generated columns that depend on the time zone.
    pub fn local_columns(&self) -> Vec<Column> {
        let is_source = |column: &&Column| match &column.expression {
            Some(text) if uses_local_function(text) => true,
            _ => column.is_timestamp(),
        };
        let sources: Vec<Column> = self.columns.iter().filter(is_source).cloned().collect();
        let local = sources.iter().chain(self.derived_from(&sources));
        local
            .filter(|column| column.expression.is_some())
            .cloned()
            .collect()
    }

    /// Whether a generated column or an indexed expression depends on the time zone.
    pub fn computes_local_times(&self, definition: &Definition) -> bool {
        let is_local = |text: &str| -> bool {
            let mut columns = self.columns.iter();
            uses_local_function(text)
                || columns.any(|column| column.is_timestamp() && column.is_named_in(text))
        };
        !self.local_columns().is_empty() || definition.indexed_expressions().any(is_local)
    }
}

fn uses_local_function(expression: &str) -> bool {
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
