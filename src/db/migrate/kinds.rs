//! The CHECK on `id_jobs.kind`.
//!
//! Both servers drop a CHECK online, but add one only by copying the table while its writers wait. So
//! this is no step: the outdated CHECK always goes, and each run adds the present one if that is quick.
//! The queue does not rely on it.

use super::turn;
use crate::{
    db::{Beside, Conn, LazyConn, Text, join},
    error::{Result, number},
};

/// What the CHECK lets in.
pub const JOB_KINDS: [&str; 6] = ["allocate", "backfill", "rekey", "widen", "remap", "revert"];
/// A refusal shows only the name.
const NAME: &str = "id_jobs_kind_is_allocate_backfill_rekey_widen_remap_or_revert";
const OUTDATED: &str = "id_jobs_kind_is_allocate_backfill_or_rekey";

/// The longest queue that is copied.
const MOST_JOBS: u64 = 5000;
const MOST_BYTES: u64 = 16 << 20;
/// How often to ask for the table when nothing but the new CHECK depends on it.
const ATTEMPTS: u32 = 3;

/// Returns a note if the CHECK is left off.
pub async fn settle(conn: &mut Conn, watcher: &mut LazyConn) -> Result<Option<String>> {
    if !conn.dialect().has_checks() {
        return Ok(None);
    }
    let left_off = |why: String| -> Result<Option<String>> {
        Ok(Some(format!(
            "left the CHECK on id_jobs.kind off, because {why}; each `idmill migrate` tries again, \
             and until then the daemon fails a job of an unknown kind"
        )))
    };
    let mut beside = Beside::new(watcher, turn::lock());
    let mut losses = 0;
    // Each round looks again: the transaction that it lost to may have added any number of jobs.
    loop {
        let names = checks(conn).await?;
        let is_outdated = names.iter().any(|name| name == OUTDATED);
        let has_newer = names.iter().any(|name| name != OUTDATED);
        let drop = format!("{} {OUTDATED}", conn.dialect().drop_check());
        let add = format!("ADD CONSTRAINT {NAME} CHECK ({})", condition());
        let change = match (is_outdated, has_newer) {
            (false, true) => return Ok(None),
            (true, true) => format!("{drop}, LOCK = NONE"),
            (true, false) => match obstacle(conn).await? {
                Some(_) => format!("{drop}, LOCK = NONE"),
                None => format!("{drop}, {add}"),
            },
            (false, false) => match obstacle(conn).await? {
                Some(why) => return left_off(why),
                None if losses >= ATTEMPTS => {
                    return left_off("other sessions keep the table in use".into());
                }
                None => add,
            },
        };
        let sql = format!("ALTER TABLE id_jobs {change}");
        let is_done = match beside.try_once(conn, "id_jobs", None, &sql).await {
            // Such a row has only just come, and the next round sees it.
            Err(error)
                if losses < ATTEMPTS
                    && (error.number()).is_some_and(|n| number::CHECK_FAILED.contains(&n)) =>
            {
                false
            }
            outcome => outcome?,
        };
        losses += u32::from(!is_done);
    }
}

/// The collation ignores accents, so equal lengths are needed to keep them out.
fn condition() -> String {
    let kinds = join(JOB_KINDS.map(Text), ", ");
    format!("kind IN ({kinds}) AND LENGTH(kind) = CHAR_LENGTH(kind)")
}

/// Those of any release. A table that was made before MySQL 8.0.16 has none.
async fn checks(conn: &mut Conn) -> Result<Vec<String>> {
    conn.rows(
        "SELECT constraint_name FROM information_schema.table_constraints
         WHERE table_schema = DATABASE() AND table_name = 'id_jobs' AND constraint_type = 'CHECK'
           AND LEFT(constraint_name, 16) = 'id_jobs_kind_is_'",
    )
    .await
}

/// Why the CHECK cannot be added now, if it cannot.
async fn obstacle(conn: &mut Conn) -> Result<Option<String>> {
    let (jobs, bytes, odd): (u64, u64, Option<i64>) = conn
        .one(&format!(
            "SELECT COUNT(*), COALESCE(SUM(bytes), 0), MIN(odd)
             FROM (SELECT COALESCE(LENGTH(spec), 0) + COALESCE(LENGTH(report), 0)
                            + COALESCE(LENGTH(error), 0) AS bytes,
                          IF({}, NULL, id) AS odd
                   FROM id_jobs LIMIT {}) head",
            condition(),
            MOST_JOBS + 1
        ))
        .await?;
    let waits = "and enqueuers would wait while it is copied";
    Ok(if jobs > MOST_JOBS {
        Some(format!("the queue has over {MOST_JOBS} jobs, {waits}"))
    } else if bytes > MOST_BYTES {
        let most = MOST_BYTES >> 20;
        Some(format!("the queue holds over {most} MiB, {waits}"))
    } else {
        odd.map(|id| format!("job {id} has an unknown kind, and has not been pruned or deleted"))
    })
}
