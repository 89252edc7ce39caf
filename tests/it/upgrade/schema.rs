//! Version 1 as its release installed it, and whole schemas as text.

use crate::support::*;

const STANDALONE: &str = "t_snowflake_state auto_id id_generators seq_num seq_num_rows id_headroom
    idmill_fail idmill_check_session idmill_take_snowflake idmill_take_counter snowflake_decode
    snowflake_next_id snowflake_take_segment get_increment_id take_increment_segment";
const QUEUE: &str = "id_migrations id_jobs id_job_checkpoints id_job_cursors id_job_claims
    id_numbers id_numbers_rows id_job_ids id_wait";

/// The procedures that applications call.
pub const PUBLIC: [&str; 6] = [
    "snowflake_decode",
    "snowflake_next_id",
    "snowflake_take_segment",
    "get_increment_id",
    "take_increment_segment",
    "id_wait",
];

fn run_files(url: &str, names: &str) -> Conn {
    let conn = Conn::open(url);
    conn.exec(
        "SET NAMES utf8mb4, sql_mode =
           'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'",
    );
    for name in names.split_whitespace() {
        let path = repository().join(format!("migrations/0001/{name}.sql"));
        conn.exec(std::fs::read_to_string(path).unwrap());
    }
    conn
}

/// What version 1's `idmill sql --worker-id N` left.
pub fn load_version_1(url: &str, worker: u32) {
    run_files(url, STANDALONE).exec(format!(
        "INSERT INTO id_generators
           (name, kind, worker_id, epoch_ms, time_bits, worker_bits, sequence_bits)
           VALUES ('snowflake', 'snowflake', {worker}, 1577808000000, 41, 10, 12);
         INSERT INTO t_snowflake_state VALUES ({worker}, 0, 0)"
    ));
}

/// What version 1's `idmill migrate --worker-id 1` left.
pub fn migrate_to_version_1(url: &str) {
    load_version_1(url, 1);
    run_files(url, QUEUE).exec("INSERT INTO id_migrations (version) VALUES (1)");
}

/// The definition of every table, view and procedure, less its database, counter and definer.
pub fn definitions(db: &Db) -> Vec<String> {
    let mut lines = db.lines(
        "SELECT routine_name, routine_comment, security_type, sql_mode, routine_definition
         FROM information_schema.routines WHERE routine_schema = DATABASE() ORDER BY 1",
    );
    // Some command-line clients leave out a procedure's comments.
    for routine in &mut lines {
        let code = routine.lines().map(str::trim);
        let code = code.filter(|line| !line.is_empty() && !line.starts_with("--"));
        *routine = Vec::from_iter(code).join("\n");
    }
    for table in db.lines("SHOW TABLES") {
        let shown = db.rows(format!("SHOW CREATE TABLE {table}")).remove(0);
        let definition = shown[1].as_deref().unwrap().replace(&db.name, "");
        let words = definition
            .split(' ')
            .filter(|word| !word.starts_with("AUTO_INCREMENT=") && !word.starts_with("DEFINER="));
        lines.push(Vec::from_iter(words).join(" "));
    }
    lines
}

/// [`definitions`], and the rows that are part of the schema.
pub fn whole(db: &Db) -> Vec<String> {
    let rows = db.lines(
        "SELECT version FROM id_migrations ORDER BY 1;
         SELECT COUNT(*) FROM seq_num; SELECT COUNT(*) FROM id_numbers",
    );
    [definitions(db), rows].concat()
}

/// [`whole`] for a new installation on the same server.
pub fn fresh(db: &Db) -> Vec<String> {
    let other = db.server.database();
    other.migrate();
    whole(&other)
}

/// Whether the procedure that version 2 replaces is no longer that of version 1.
pub fn has_replaced_a_procedure(db: &Db) -> bool {
    let security = db.text(
        "SELECT security_type FROM information_schema.routines
         WHERE routine_schema = DATABASE() AND routine_name = 'idmill_fail'",
    );
    security == "INVOKER"
}

/// An account that may call each of `procedures` and has nothing else but `others`.
pub fn caller(db: &Db, procedures: &[&str], others: &[&str]) -> String {
    let home = &db.name;
    let single = |name| format!("EXECUTE ON PROCEDURE {home}.{name}");
    let grants = Vec::from_iter(procedures.iter().map(single));
    let grants = Vec::from_iter(grants.iter().map(String::as_str));
    db.account("app", "secret", &[&grants, others].concat())
}

/// Read from the grant table, since that is what a restart would load.
pub fn procedure_grants(db: &Db) -> Vec<String> {
    db.lines(
        "SELECT user, routine_name, proc_priv FROM mysql.procs_priv
         WHERE db = DATABASE() ORDER BY 1, 2",
    )
}
