//! The application's time zone and mode, and how far a statement can follow them.

use serde::{Deserialize, Serialize};

use super::{
    Conn, Dialect, Evaluation, Text,
    session::{
        own_mode,
        variables::{DATE_MODES, INVALID_DATES_MODE, PADDING_MODE, STRICT_MODES, VALUE_MODES},
    },
};
use crate::error::{Code, Result};

/// What the application's connections have. A job keeps these from its plan to its end.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Conventions {
    time_zone: String,
    /// Whether the zone's offset ever changes, as with daylight saving.
    has_clock_changes: bool,
    is_utc: bool,
    sql_mode: String,
}

/// What about a table limits how far a statement on it can follow the [`Conventions`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Hazards {
    pub has_timestamps: bool,
    /// A key such as 2021-00-01 must not be turned into another on its way.
    pub has_date_key: bool,
    pub has_char_key: bool,
    /// Whether a value that does not fit must be an error.
    pub needs_strictness: bool,
}

impl Conventions {
    /// `setting` is `tables.time_zone`. Raises no server error, which would end a transaction.
    pub async fn read(conn: &mut Conn, setting: &str) -> Result<Self> {
        let defaults = conn.server().defaults.clone();
        let time_zone = match setting.trim() {
            "" => defaults.time_zone,
            zone => zone.to_owned(),
        };
        let (offsets, is_utc): (u32, bool) = conn
            .one(&format!(
                "SELECT COUNT(DISTINCT minutes), COALESCE(MIN(minutes = 0), FALSE) FROM (
                   SELECT TIMESTAMPDIFF(MINUTE, utc, CONVERT_TZ(utc, '+00:00', {})) AS minutes
                   FROM (SELECT TIMESTAMP '1970-02-01 00:00:00' + INTERVAL n MONTH AS utc
                         FROM id_numbers WHERE n < 815) months
                 ) offsets",
                Text(&time_zone)
            ))
            .await?;
        if offsets == 0 {
            let message = format!(
                "the server does not know the time zone {time_zone:?}; set tables.time_zone to an \
                 offset such as +08:00, or load the server's time zone tables"
            );
            return Err(Code::InvalidRequest.because(message).into());
        }
        Ok(Self {
            time_zone,
            has_clock_changes: offsets > 1,
            is_utc,
            sql_mode: defaults.sql_mode,
        })
    }

    pub fn time_zone(&self) -> &str {
        &self.time_zone
    }

    pub fn is_utc(&self) -> bool {
        self.is_utc
    }

    fn has(&self, mode: &str) -> bool {
        self.sql_mode.split(',').any(|own| own == mode)
    }

    pub fn is_strict(&self) -> bool {
        STRICT_MODES.iter().any(|mode| self.has(mode))
    }

    /// For an ALTER that computes nothing.
    pub fn for_altering(&self) -> Evaluation {
        self.for_altering_in(&self.time_zone)
    }

    pub fn for_altering_in(&self, time_zone: &str) -> Evaluation {
        Evaluation {
            time_zone: time_zone.into(),
            sql_mode: own_mode(&self.sql_mode),
        }
    }

    pub fn evaluation(&self, dialect: Dialect, hazards: Hazards) -> Evaluation {
        let mut modes = vec!["NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"];
        modes.extend(hazards.needs_strictness.then_some(STRICT_MODES[0]));
        modes.extend(VALUE_MODES.iter().filter(|mode| self.has(mode)));
        if self.has(PADDING_MODE) && !hazards.has_char_key {
            modes.push(PADDING_MODE);
        }
        if !(dialect.copies_timestamps_through_local_time()
            && hazards.has_timestamps
            && self.has_clock_changes)
        {
            // A strict server refuses zero dates, so those in its tables came in without these flags.
            modes.extend(DATE_MODES.iter().filter(|mode| match **mode {
                INVALID_DATES_MODE => self.has(mode),
                _ => {
                    self.has(mode)
                        && !(self.is_strict() || hazards.needs_strictness || hazards.has_date_key)
                }
            }));
        }
        Evaluation {
            time_zone: self.time_zone.clone(),
            sql_mode: modes.join(","),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modes(sql_mode: &str, has_clock_changes: bool, hazards: Hazards) -> String {
        let conventions = Conventions {
            time_zone: "SYSTEM".into(),
            has_clock_changes,
            is_utc: false,
            sql_mode: sql_mode.into(),
        };
        let all = conventions.evaluation(Dialect::default(), hazards).sql_mode;
        all.replace("NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION", "")
    }

    #[test]
    fn only_the_flags_that_change_values_and_are_safe_for_the_table_are_taken() {
        let none = Hazards::default();
        let parsing = "ANSI_QUOTES,NO_BACKSLASH_ESCAPES,NO_UNSIGNED_SUBTRACTION";
        assert_eq!(modes(parsing, false, none), ",NO_UNSIGNED_SUBTRACTION");
        assert_eq!(modes("STRICT_TRANS_TABLES,NO_ZERO_DATE", false, none), "");

        let timestamps = Hazards {
            has_timestamps: true,
            ..none
        };
        assert_eq!(modes("NO_ZERO_DATE", false, timestamps), ",NO_ZERO_DATE");
        assert_eq!(modes("NO_ZERO_DATE", true, timestamps), "");

        let char_key = Hazards {
            has_char_key: true,
            ..none
        };
        assert_eq!(modes(PADDING_MODE, false, none), format!(",{PADDING_MODE}"));
        assert_eq!(modes(PADDING_MODE, false, char_key), "");
    }
}
