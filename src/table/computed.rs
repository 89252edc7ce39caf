//! What the server computes from a table's rows, and the settings under which a job must let it.

use super::{Column, Definition, Table};
use crate::db::{Conventions, Hazards, TableName};

impl Table {
    /// For a job that finds rows by the columns `joined`, and writes new IDs into `changed`.
    /// Only strictness shows that an ID does not fit a value that is computed from it.
    pub fn hazards(
        &self,
        definition: &Definition,
        joined: &[Column],
        changed: &[Column],
    ) -> Hazards {
        let has = |columns: &[Column], types: &[&str]| -> bool {
            columns
                .iter()
                .any(|column| types.contains(&column.data_type.as_str()))
        };
        let uses_changed = |text: &str| changed.iter().any(|column| column.is_named_in(text));
        Hazards {
            has_timestamps: has(&self.columns, &["timestamp"]),
            has_date_key: has(joined, &["date", "datetime"]),
            has_char_key: has(joined, &["char"]),
            needs_strictness: !self.derived_from(changed).is_empty()
                || definition.indexed_expressions().any(uses_changed),
        }
    }

    /// Whether writing a row makes the server evaluate anything but triggers.
    pub fn computes(&self, definition: &Definition) -> bool {
        self.columns
            .iter()
            .any(|column| column.expression.is_some())
            || definition.indexed_expressions().next().is_some()
            || definition.has_checks()
    }

    /// Whether a generated column or an indexed expression uses a TIMESTAMP, and so the time zone.
    pub fn computes_local_times(&self, definition: &Definition) -> bool {
        let timestamps = self.timestamps();
        !self.derived_from(&timestamps).is_empty()
            || (definition.indexed_expressions())
                .any(|text| timestamps.iter().any(|column| column.is_named_in(text)))
    }

    pub fn timestamps(&self) -> Vec<Column> {
        let timestamps = self.columns.iter().filter(|column| column.is_timestamp());
        timestamps.cloned().collect()
    }
}

/// The reason for a failure, where a row holds another `value` than the job computes for it.
pub fn miscomputed(value: &str, time_zone: &str) -> String {
    format!(
        "{value} holds another value than the server computes in the time zone {time_zone} and its \
         default mode. If the application sets a zone of its own, name it in tables.time_zone; if \
         rows were written under mixed settings, compute them afresh as the manual's page on \
         upgrading shows. Then retry"
    )
}

pub fn time_zone_warning(table: &TableName, conventions: &Conventions) -> String {
    let zone = match conventions.time_zone() {
        "SYSTEM" => "of the server's host",
        zone => zone,
    };
    format!(
        "Values that {} computes from TIMESTAMPs are computed in the time zone {zone}. If the \
         application's connections set another, name it in tables.time_zone, or the job fails.",
        table.label()
    )
}
