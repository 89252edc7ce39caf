//! idmill's own time zone and mode.

use super::variables::{LASTING_MODE, SQL_MODE, TIME_ZONE};

/// Puts back idmill's own time zone and mode, as at the end of an evaluation.
pub fn own_mode_sql() -> String {
    format!("SET time_zone = '{TIME_ZONE}', sql_mode = @idmill_mode")
}

/// idmill's own mode, on a server whose default is `default`.
pub fn own_mode(default: &str) -> String {
    match default.split(',').any(|mode| mode == LASTING_MODE) {
        true => format!("{SQL_MODE},{LASTING_MODE}"),
        false => SQL_MODE.into(),
    }
}
