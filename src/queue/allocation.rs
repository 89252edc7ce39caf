//! Claiming allocation jobs and writing their results, all within one transaction.

use std::time::Instant;

use super::{
    JobId, ONE_MORE_ATTEMPT, PRIORITIES,
    bookmark::{Bookmark, Place},
    unknown_kind::{self, IS_ACCENTED},
};
use crate::{
    db::{Conn, Server, Text, join, or_null},
    error::{Code, DbError, Failure, Result},
    generator::Name,
    ids::Segment,
};

/// A claim that is full, and at least this large, shows a backlog.
const BACKLOG: u32 = 100;

/// Which of the due jobs a claim may take.
#[derive(Debug, Clone)]
pub enum Scope {
    Except(Vec<Name>),
    Only(Name),
    Job(JobId),
}

#[derive(Debug)]
pub struct Claimed {
    pub id: JobId,
    pub generator: String,
    pub id_count: i64,
    /// How long the job had been due when it was claimed.
    pub waited_micros: i64,
}

/// The fields of [`Claimed`], the rest of a [`Place`], whether the kind has an accent, and whether the
/// server is read-only.
type ClaimedRow = (JobId, String, i64, i64, u8, String, bool, bool);

/// Opens a transaction and locks up to `limit` due jobs, or ends it again if there are none.
pub async fn claim(
    conn: &mut Conn,
    scope: &Scope,
    shunned: &[JobId],
    limit: u32,
    bookmark: &Bookmark,
) -> Result<Vec<Claimed>> {
    let bookmark = Some(bookmark).filter(|_| matches!(scope, Scope::Except(_)) && limit >= BACKLOG);
    let (index, mut filter) = match scope {
        Scope::Except(names) if names.is_empty() => ("claim", String::new()),
        Scope::Except(names) => {
            let names = join(names.iter().map(Name::text), ", ");
            ("claim", format!("AND generator NOT IN ({names})"))
        }
        Scope::Only(name) => ("claim", format!("AND generator = {}", name.text())),
        Scope::Job(id) => ("PRIMARY", format!("AND id = {id}")),
    };
    if !shunned.is_empty() {
        filter += &format!(" AND id NOT IN ({})", join(shunned, ", "));
    }
    // Without the index hint a small or skewed table is sorted, which locks every candidate.
    let due = format!(
        "FROM id_jobs FORCE INDEX ({index})
         WHERE state = 'pending' AND kind = 'allocate' AND {PRIORITIES} AND run_at <= NOW(6)
           AND command IS NULL {filter}"
    );
    // Filled jobs stay at the head of the index until InnoDB purges them. A plain read passes over
    // them many times faster than a locking one, so it finds the place where the claim starts.
    let reading = bookmark.map(|bookmark| bookmark.read(Instant::now()));
    let unread = reading.as_ref().and_then(|own| own.unread_sql.as_ref());
    let unread = unread.map_or(String::new(), |unread| format!(" AND {unread}"));
    let head: Option<(u8, String, JobId)> = conn
        .first(&format!(
            "SELECT priority, CONCAT(run_at), id {due}{unread} ORDER BY priority, run_at, id LIMIT 1"
        ))
        .await?;
    let Some((priority, run_at, id)) = head else {
        bookmark.inspect(|bookmark| bookmark.clear());
        if let Scope::Job(id) = scope {
            unknown_kind::fail_if_waiting(conn, *id).await?;
        }
        return Ok(Vec::new());
    };
    let onwards = Place {
        priority,
        run_at,
        id,
    }
    .onwards_sql();
    let mut rows: Vec<ClaimedRow> = conn
        .rows(&format!(
            "START TRANSACTION;
             SELECT id, generator, id_count,
                    TIMESTAMPDIFF(MICROSECOND, GREATEST(run_at, created_at), NOW(6)),
                    priority, CONCAT(run_at), {IS_ACCENTED}, @@read_only
             {due} AND {onwards}
             ORDER BY priority, run_at, id
             LIMIT {limit}
             FOR UPDATE SKIP LOCKED"
        ))
        .await?;
    // The server would let an account with SUPER go on writing after a demotion.
    if let Some((.., true)) = rows.first() {
        conn.hang_up();
        return Err(DbError::Unavailable("the server has become read-only".into()).into());
    }
    if let Some((bookmark, reading)) = bookmark.zip(reading) {
        let last = rows.last().filter(|_| rows.len() >= limit as usize);
        let last = last.map(|(id, _, _, _, priority, run_at, ..)| Place {
            priority: *priority,
            run_at: run_at.clone(),
            id: *id,
        });
        bookmark.advance(&reading, last);
    }
    let accented = rows.extract_if(.., |(.., is_accented, _)| *is_accented);
    let accented = Vec::from_iter(accented.map(|(id, ..)| id));
    unknown_kind::fail_claimed(conn, &accented).await?;
    if rows.is_empty() {
        conn.exec("COMMIT").await?;
    }
    let claimed = rows
        .into_iter()
        .map(|(id, generator, id_count, waited_micros, ..)| Claimed {
            id,
            generator,
            id_count,
            waited_micros,
        });
    Ok(claimed.collect())
}

type Outcome = (JobId, Result<Segment, Failure>);

/// The one statement that ends these claimed jobs, which are in job order.
///
/// Each column picks its value from a list by the row's place in the batch. That costs little more
/// than an UPDATE with constants, where `INSERT … ON DUPLICATE KEY UPDATE` costs half as much again.
pub fn write_back(server: &Server, results: &[Outcome]) -> String {
    let ids = Vec::from_iter(results.iter().map(|(id, _)| id.0));
    let (is_chosen, place) = rows_and_place(server, &ids);
    let column = |value: &dyn Fn(&Result<Segment, Failure>) -> String| -> String {
        let values: Vec<String> = results.iter().map(|(_, result)| value(result)).collect();
        match &values[..] {
            [only, rest @ ..] if rest.iter().all(|other| other == only) => only.clone(),
            _ => format!("ELT({place},{})", values.join(",")),
        }
    };
    let filled = |value: fn(&Segment) -> Option<i64>| -> String {
        column(&|result| or_null(result.as_ref().ok().and_then(value)))
    };
    let failed = |value: fn(&Failure) -> &str| -> String {
        column(&|result| or_null(result.as_ref().err().map(|failure| Text(value(failure)))))
    };
    // A list gives strings, so a sum with one would be a floating-point number.
    let mut reaches = (results.iter().flat_map(|(_, result)| result))
        .map(|segment| segment.last().checked_sub(segment.first));
    let last_id = match reaches.next().flatten() {
        Some(reach) if reaches.all(|other| other == Some(reach)) => format!("first_id + {reach}"),
        _ => filled(|segment| Some(segment.last())),
    };
    format!(
        "UPDATE id_jobs FORCE INDEX (PRIMARY)
         SET state = {}, first_id = {}, last_id = {last_id}, id_step = {}, id_span = {}, id_jump = {},
             rows_done = {}, rows_total = rows_done, error_code = {}, error = {},
             attempts = attempts + 1, started_at = NOW(6), finished_at = NOW(6)
         WHERE {is_chosen}",
        column(&|result| if result.is_ok() { "'done'" } else { "'failed'" }.into()),
        filled(|segment| Some(segment.first)),
        filled(|segment| segment.spacing.columns().0),
        filled(|segment| segment.spacing.columns().1),
        filled(|segment| segment.spacing.columns().2),
        filled(|segment| Some(segment.count.into())),
        failed(|failure| failure.code.as_str()),
        failed(|failure| &failure.message),
    )
}

/// For rising job numbers: what follows `WHERE` to find their rows, and a row's place among them, from 1.
fn rows_and_place(server: &Server, ids: &[i64]) -> (String, String) {
    let first = ids.first().copied().unwrap_or_default();
    let offsets = ids.iter().map(|id| id.abs_diff(first));
    // A server that logs statements would warn of each LIMIT.
    if let [_, .., last] = ids
        && !server.logs_statements
        && offsets.clone().eq(0..ids.len() as u64)
    {
        // The limit keeps the scan from the next row, which another session may have locked.
        let range = format!("id BETWEEN {first} AND {last} LIMIT {}", ids.len());
        return (range, format!("id - {first} + 1"));
    }
    let listed = join(ids, ",");
    // INTERVAL is a binary search, but on floating-point numbers. FIELD is exact and linear.
    let place = match offsets.clone().all(|offset| offset < 1 << 53) {
        true => format!("INTERVAL(id - {first},{})", join(offsets, ",")),
        false => format!("FIELD(id,{listed})"),
    };
    (format!("id IN ({listed})"), place)
}

/// Counts an unexpected error against a job, and fails it at `max_attempts`. That is one
/// transaction, or another worker could claim the job in between.
pub async fn count_attempt(
    conn: &mut Conn,
    id: JobId,
    cause: &str,
    max_attempts: u32,
) -> Result<()> {
    let message = format!("gave up after {max_attempts} attempts: {cause}");
    conn.exec(&format!(
        "START TRANSACTION;
         UPDATE id_jobs SET {ONE_MORE_ATTEMPT}, error = {}
         WHERE id = {id} AND state = 'pending';
         UPDATE id_jobs SET state = 'failed', error_code = '{}', error = {}, finished_at = NOW(6)
         WHERE id = {id} AND state = 'pending' AND attempts >= {max_attempts};
         COMMIT",
        Text(cause),
        Code::DatabaseError.as_str(),
        Text(&message)
    ))
    .await
    .map(drop)
}
