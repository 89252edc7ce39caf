//! The gate's lock and flag. `cutover/gate.rs` says when each closes it.

use crate::{db::lock::Lock, rewrite::plan::Plan};

/// A statement that began at most this many seconds before the gate opened is turned away. An earlier
/// start is a session's `SET timestamp`.
const LONGEST_WAIT: u32 = 3600;

fn lock(plan: &Plan) -> Lock {
    Lock::server_wide(&format!("gate:{}", plan.names.tag))
}

/// Selects whether this connection has it now. A lock counts how often it is taken, so this takes it once.
pub fn take(plan: &Plan) -> String {
    let lock = lock(plan);
    format!("SELECT IF(IS_USED_LOCK({lock}) <=> CONNECTION_ID(), 1, GET_LOCK({lock}, 0) <=> 1)")
}

pub fn release(plan: &Plan) -> String {
    format!("DO RELEASE_LOCK({})", lock(plan))
}

pub fn create_flag(plan: &Plan) -> String {
    let flag = &plan.names.gate;
    format!(
        "CREATE TABLE IF NOT EXISTS {flag} (
           id INT PRIMARY KEY, is_shut BOOL NOT NULL, opened_at DOUBLE NULL
         ) ENGINE = InnoDB COMMENT = 'idmill: stops writes while a rekey swaps tables';
         INSERT IGNORE INTO {flag} (id, is_shut) VALUES (1, FALSE)"
    )
}

/// A job that version 1 took past its point of no return keeps that version's flag.
fn has_opening_time(plan: &Plan) -> bool {
    plan.conventions.is_some()
}

pub fn set_flag(plan: &Plan, is_shut: bool) -> String {
    let value = if is_shut { "TRUE" } else { "FALSE" };
    format!("UPDATE {} SET is_shut = {value}", plan.names.gate)
}

pub fn is_shut(plan: &Plan) -> String {
    format!("SELECT is_shut FROM {}", plan.names.gate)
}

/// Lets in the statements that begin from now on.
pub fn open_after_swap(plan: &Plan) -> String {
    match has_opening_time(plan) {
        true => set_flag(plan, false) + ", opened_at = UNIX_TIMESTAMP(NOW(6))",
        false => set_flag(plan, false),
    }
}

/// Waits for the transactions that the gate has let through, each of which has a lock on the flag.
pub fn wait_for_writers(plan: &Plan) -> String {
    let flag = &plan.names.gate;
    format!("SELECT id FROM {flag} WHERE id = 1 FOR UPDATE")
}

/// A trigger's statement that fails the write with an error that clients retry. Some know that error
/// only by the server's own words.
pub(super) fn turn_away(plan: &Plan, why: &str) -> String {
    format!(
        "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205, MESSAGE_TEXT =
           'Lock wait timeout exceeded; try restarting transaction (idmill job {} {why})';",
        plan.job
    )
}

/// A trigger's statements. A plain read of the flag could come from an old snapshot. The named
/// lock is tried first, so that a writer who is turned away keeps no lock on the flag, and again, so
/// that whoever passes had that lock before the gate closed.
/// MariaDB would add a `SELECT … INTO` to the rows that a procedure has affected.
pub(super) fn check(plan: &Plan) -> String {
    let signal = turn_away(plan, "is swapping tables");
    let is_shut = match has_opening_time(plan) && !plan.maps.is_empty() {
        true => format!("f.is_shut OR f.opened_at - @@timestamp BETWEEN 0 AND {LONGEST_WAIT}"),
        false => "f.is_shut".into(),
    };
    let try_lock = format!(
        "IF IS_USED_LOCK({}) IS NOT NULL THEN {signal} END IF;",
        lock(plan)
    );
    format!(
        "{try_lock}
         IF (SELECT {is_shut} FROM {flag} f WHERE f.id = 1 LOCK IN SHARE MODE) THEN {signal} END IF;
         {try_lock}",
        flag = plan.names.gate
    )
}

/// A trigger's statement that never runs. `LOCK TABLES` also locks what the tables' triggers may write,
/// so with this the cut-over can set the flag, and needs no grant to lock it by name.
pub(super) fn include_flag_in_locks(plan: &Plan) -> String {
    format!("IF FALSE THEN {}; END IF;", set_flag(plan, false))
}
