//! The gate's lock and flag. `cutover/gate.rs` says when each closes it.

use crate::{
    db::{TableName, join, lock::Lock},
    rewrite::plan::Plan,
};

pub fn lock(plan: &Plan) -> Lock {
    Lock::server_wide(&format!("gate:{}", plan.names.tag))
}

/// The lock counts how often it was taken, which is twice if one tenure closes and swaps.
pub fn release(plan: &Plan) -> String {
    let lock = lock(plan);
    format!("DO RELEASE_LOCK({lock}), RELEASE_LOCK({lock})")
}

pub fn create_flag(plan: &Plan) -> String {
    let flag = &plan.names.gate;
    format!(
        "CREATE TABLE IF NOT EXISTS {flag} (id INT PRIMARY KEY, is_shut BOOL NOT NULL)
           ENGINE = InnoDB COMMENT = 'idmill: stops writes while a rekey swaps tables';
         INSERT IGNORE INTO {flag} VALUES (1, FALSE)"
    )
}

pub fn set_flag(plan: &Plan, is_shut: bool) -> String {
    let value = if is_shut { "TRUE" } else { "FALSE" };
    format!("UPDATE {} SET is_shut = {value}", plan.names.gate)
}

/// A trigger's statements. A plain read of the flag could come from an old snapshot. The named
/// lock is tried first, so that a writer who is turned away keeps no lock on the flag.
/// MariaDB would add a `SELECT … INTO` to the rows that a procedure has affected.
pub(super) fn check(plan: &Plan) -> String {
    let signal = format!(
        "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205, MESSAGE_TEXT =
           'idmill job {} is swapping tables; roll back and try the transaction again';",
        plan.job
    );
    format!(
        "IF IS_USED_LOCK({lock}) IS NOT NULL THEN {signal} END IF;
         IF (SELECT f.is_shut FROM {flag} f WHERE f.id = 1 LOCK IN SHARE MODE) THEN {signal} END IF;",
        lock = lock(plan),
        flag = plan.names.gate
    )
}

/// Waits for the transactions that have written to the table.
pub fn lock_out_writers(table: &TableName) -> String {
    format!("LOCK TABLES {table} READ")
}

/// Waits for every transaction that has used one of the job's tables.
pub fn lock_out_everyone(plan: &Plan) -> String {
    let locks = plan
        .tables()
        .into_iter()
        .map(|table| format!("{table} WRITE"));
    format!("LOCK TABLES {}", join(locks, ", "))
}
