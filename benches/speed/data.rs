//! Values as real tables have them: keys with gaps, and indexed columns in no relation to the key.

use crate::measure::settle;
use crate::support::Db;

/// SQL for the key of row number `n`. Neighbours are 1 to 3 apart, and 5,000 values are missing
/// after every 10,000 rows, so two values in five are in use.
pub fn key(n: &str) -> String {
    format!("(({n}) * 2 + CRC32({n}) MOD 2 + ({n}) DIV 10000 * 5000 + 1)")
}

/// SQL for the number of one of `rows` rows, picked by the value `seed`.
pub fn pick(seed: &str, rows: u64) -> String {
    format!("(CRC32({seed}) MOD {rows})")
}

/// SQL for the unique e-mail address of row number `n`.
pub fn email(n: &str) -> String {
    format!("CONCAT(LEFT(MD5({n}), 16), '@example.com')")
}

/// Runs statements that fill `schema`. They are not logged, and foreign keys are not checked.
pub fn load(db: &Db, schema: &str, statements: &str) {
    let conn = db.connect();
    conn.exec(format!(
        "USE {schema}; SET sql_log_bin = 0, foreign_key_checks = 0; {statements}"
    ));
    let tables: Vec<String> = conn.column("SHOW TABLES");
    // The export writes their pages at once, which the server would otherwise do at its leisure.
    conn.exec(format!(
        "ANALYZE TABLE {0}; FLUSH TABLES {0} FOR EXPORT; UNLOCK TABLES",
        tables.join(", ")
    ));
    settle(db);
}
