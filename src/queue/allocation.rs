//! Claiming allocation jobs and writing their results, all within one transaction.

use std::fmt::Write;

use super::{JobId, ONE_MORE_ATTEMPT, PRIORITIES};
use crate::{
    db::{Conn, Text, join},
    error::{Code, DbError, Failure, Result},
    generator::Name,
    ids::{Segment, Spacing},
};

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

/// Opens a transaction and locks up to `limit` due jobs, or ends it again if there are none.
pub async fn claim(
    conn: &mut Conn,
    scope: &Scope,
    shunned: &[JobId],
    limit: u32,
) -> Result<Vec<Claimed>> {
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
    let rows: Vec<(JobId, String, i64, i64, bool)> = conn
        .rows(&format!(
            "START TRANSACTION;
             SELECT id, generator, id_count,
                    TIMESTAMPDIFF(MICROSECOND, GREATEST(run_at, created_at), NOW(6)), @@read_only
             FROM id_jobs FORCE INDEX ({index})
             WHERE state = 'pending' AND kind = 'allocate' AND {PRIORITIES} AND run_at <= NOW(6)
               AND command IS NULL {filter}
             ORDER BY priority, run_at, id
             LIMIT {limit}
             FOR UPDATE SKIP LOCKED"
        ))
        .await?;
    match rows.first() {
        None => conn.exec("COMMIT").await.map(drop)?,
        // The server would let an account with SUPER go on writing after a demotion.
        Some((.., true)) => {
            conn.hang_up();
            return Err(DbError::Unavailable("the server has become read-only".into()).into());
        }
        Some(_) => {}
    }
    let claimed = rows
        .into_iter()
        .map(|(id, generator, id_count, waited_micros, _)| Claimed {
            id,
            generator,
            id_count,
            waited_micros,
        });
    Ok(claimed.collect())
}

/// The one statement that ends these claimed jobs. Every row exists, since the claim locks it.
pub fn write_back(conn: &Conn, results: &[(JobId, Result<Segment, Failure>)]) -> String {
    const COLUMNS: [&str; 9] = [
        "state",
        "first_id",
        "last_id",
        "id_step",
        "id_span",
        "id_jump",
        "rows_done",
        "error_code",
        "error",
    ];
    let mut values = String::new();
    for (id, result) in results {
        let separator = if values.is_empty() { "" } else { "," };
        let _ = match result {
            Ok(segment) => {
                let spacing = match segment.spacing {
                    Spacing::Step(step) => format!("{step},NULL,NULL"),
                    Spacing::Millis { span, jump } => format!("NULL,{span},{jump}"),
                };
                let (first, last, count) = (segment.first, segment.last(), segment.count);
                write!(
                    values,
                    "{separator}({id},'done',{first},{last},{spacing},{count},NULL,NULL)"
                )
            }
            Err(failure) => write!(
                values,
                "{separator}({id},'failed',NULL,NULL,NULL,NULL,NULL,NULL,'{}',{})",
                failure.code.as_str(),
                Text(&failure.message)
            ),
        };
    }
    format!(
        "INSERT INTO id_jobs (id, {}) VALUES {values} {},
           rows_total = id_jobs.rows_done, attempts = id_jobs.attempts + 1,
           started_at = NOW(6), finished_at = NOW(6)",
        COLUMNS.join(", "),
        conn.server().overwrite(&COLUMNS)
    )
}

/// Counts an unexpected error against a job, and fails it at `max_attempts`.
pub async fn count_attempt(
    conn: &mut Conn,
    id: JobId,
    cause: &str,
    max_attempts: u32,
) -> Result<()> {
    let message = format!("gave up after {max_attempts} attempts: {cause}");
    conn.exec(&format!(
        "UPDATE id_jobs SET {ONE_MORE_ATTEMPT}, error = {}
         WHERE id = {id} AND state = 'pending';
         UPDATE id_jobs SET state = 'failed', error_code = '{}', error = {}, finished_at = NOW(6)
         WHERE id = {id} AND state = 'pending' AND attempts >= {max_attempts}",
        Text(cause),
        Code::DatabaseError.as_str(),
        Text(&message)
    ))
    .await
    .map(drop)
}
