//! Values as real tables have them: keys with gaps, and indexed columns in no relation to the key.

use crate::measure::settle;
use crate::support::{Conn, Db};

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

/// Runs each script on a connection of its own, all at once, and gives what `read` makes of it.
pub fn together<T: Send>(db: &Db, scripts: &[String], read: fn(&Conn, &str) -> T) -> Vec<T> {
    std::thread::scope(|scope| {
        let start = |script| {
            let conn = db.connect();
            scope.spawn(move || read(&conn, script))
        };
        let threads = Vec::from_iter(scripts.iter().map(String::as_str).map(start));
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    })
}

/// Runs scripts that fill `schema`. They are not logged, and foreign keys are not checked.
pub fn load(db: &Db, schema: &str, scripts: &[String]) {
    let unlogged =
        |script| format!("USE {schema}; SET sql_log_bin = 0, foreign_key_checks = 0; {script}");
    let scripts = Vec::from_iter(scripts.iter().map(unlogged));
    together(db, &scripts, |conn, script| conn.exec(script));
    let conn = db.connect();
    conn.exec(format!("USE {schema}"));
    let tables: Vec<String> = conn.column("SHOW TABLES");
    // The export writes their pages at once, which the server would otherwise do at its leisure.
    conn.exec(format!(
        "ANALYZE TABLE {0}; FLUSH TABLES {0} FOR EXPORT; UNLOCK TABLES",
        tables.join(", ")
    ));
    settle(db);
}
