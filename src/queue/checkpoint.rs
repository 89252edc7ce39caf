//! A table job's stored progress. Only its owner writes it.

use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};

use super::{JobId, ONE_MORE_ATTEMPT, Phase, Stage, State, listed_maps};
use crate::{
    db::{Conn, Text, join, or_null},
    error::{Code, DbError, Failure, Result},
};

pub struct Checkpoint {
    pub state: State,
    pub stage: Stage,
    pub phase: Phase,
    /// As JSON.
    pub plan: String,
    /// While undoing: why the job failed, or `None` if it was cancelled.
    pub failure: Option<Failure>,
}

/// A value as a JSON literal.
pub fn encode(value: &impl Serialize) -> String {
    Text(&serde_json::json!(value).to_string()).to_string()
}

pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T> {
    let unreadable = |error| DbError::Reply(format!("a stored checkpoint is unreadable: {error}"));
    Ok(serde_json::from_str(text).map_err(unreadable)?)
}

/// `None` if the job has none, or ended before it had a plan.
pub async fn load(conn: &mut Conn, id: JobId) -> Result<Option<Checkpoint>> {
    let row: Option<(State, Stage, Phase, String, Option<String>)> = conn
        .first(&format!(
            "SELECT j.state, c.stage, c.phase, c.plan, c.failure
             FROM id_job_checkpoints c JOIN id_jobs j ON j.id = c.job_id
             WHERE c.job_id = {id} AND c.plan IS NOT NULL"
        ))
        .await?;
    let Some((state, stage, phase, plan, failure)) = row else {
        return Ok(None);
    };
    let failure = failure.as_deref().map(decode).transpose()?;
    Ok(Some(Checkpoint {
        state,
        stage,
        phase,
        plan,
        failure,
    }))
}

pub async fn stage(conn: &mut Conn, id: JobId) -> Result<Option<Stage>> {
    conn.first(&format!(
        "SELECT stage FROM id_job_checkpoints WHERE job_id = {id}"
    ))
    .await
}

/// The stage of each of these jobs that has started.
pub async fn stages(conn: &mut Conn, ids: &[JobId]) -> Result<BTreeMap<JobId, Stage>> {
    if ids.is_empty() {
        return Ok(BTreeMap::new());
    }
    let ids = join(ids, ", ");
    let sql = format!("SELECT job_id, stage FROM id_job_checkpoints WHERE job_id IN ({ids})");
    conn.rows(&sql).await.map(BTreeMap::from_iter)
}

/// Commits the transaction that claimed the job and took its tables.
pub async fn begin(
    conn: &mut Conn,
    id: JobId,
    phase: Phase,
    plan: &impl Serialize,
    report: &impl Serialize,
) -> Result<()> {
    conn.exec(&format!(
        "INSERT INTO id_job_checkpoints (job_id, stage, phase, plan)
         VALUES ({id}, 'working', '{phase}', {});
         UPDATE id_jobs SET state = 'running', started_at = NOW(6), attempts = attempts + 1,
                            error = NULL, report = {}
         WHERE id = {id};
         COMMIT",
        encode(plan),
        encode(report)
    ))
    .await
    .map(drop)
}

pub async fn replace_plan(conn: &mut Conn, id: JobId, plan: &impl Serialize) -> Result<()> {
    let sql = format!(
        "UPDATE id_job_checkpoints SET plan = {} WHERE job_id = {id}",
        encode(plan)
    );
    conn.exec(&sql).await.map(drop)
}

pub fn advance_sql(id: JobId, stage: Stage, phase: Phase) -> String {
    format!(
        "UPDATE id_job_checkpoints SET stage = '{stage}', phase = '{phase}' WHERE job_id = {id}"
    )
}

/// Records the point of no return, unless a command to stop has come first.
pub async fn pass_point_of_no_return(conn: &mut Conn, id: JobId, phase: Phase) -> Result<bool> {
    let is_stopped: bool = conn
        .one(&format!(
            "START TRANSACTION;
             SELECT COALESCE(command IN ('pause', 'cancel'), FALSE) FROM id_jobs
             WHERE id = {id} FOR UPDATE"
        ))
        .await?;
    let advance = advance_sql(id, Stage::Irreversible, phase);
    conn.exec(&if is_stopped {
        "ROLLBACK".into()
    } else {
        format!("{advance}; COMMIT")
    })
    .await?;
    Ok(!is_stopped)
}

/// Moves between `running` and `ready`.
pub async fn show_state(conn: &mut Conn, id: JobId, state: State) -> Result<()> {
    let sql = format!(
        "UPDATE id_jobs SET state = '{state}' WHERE id = {id} AND state IN ('running', 'ready')"
    );
    conn.exec(&sql).await.map(drop)
}

/// Has the job undone and then failed. Returns false if it can no longer be undone.
pub async fn fail(conn: &mut Conn, id: JobId, failure: &Failure) -> Result<bool> {
    let sql = format!(
        "UPDATE id_job_checkpoints SET stage = 'undoing', failure = {}
         WHERE job_id = {id} AND stage IN ('working', 'gated')",
        encode(failure)
    );
    let is_undoing = conn.exec(&sql).await? == 1;
    show_state(conn, id, State::Running)
        .await
        .map(|()| is_undoing)
}

/// Counts an unexpected error. Returns the failure once the attempts are used up.
pub async fn count_attempt(
    conn: &mut Conn,
    id: JobId,
    cause: &str,
    most: u32,
) -> Result<Option<Failure>> {
    let attempts: Option<u32> = conn
        .first(&format!("SELECT attempts FROM id_jobs WHERE id = {id}"))
        .await?;
    if attempts.is_some_and(|attempts| attempts >= most) {
        return Ok(Some(
            Code::DatabaseError.because(format!("gave up after {most} attempts: {cause}")),
        ));
    }
    let sql = format!(
        "UPDATE id_jobs SET {ONE_MORE_ATTEMPT}, error = {} WHERE id = {id}",
        Text(cause)
    );
    conn.exec(&sql).await.map(|_| None)
}

pub enum Ending<'a> {
    /// With what the user must put right all the same.
    Done {
        rows: u64,
        complaint: Option<String>,
    },
    Failed(&'a Failure),
    Cancelled,
}

/// Ends the job, frees its tables and commits the caller's transaction. The checkpoint stays, and so keeps the job until `job clean`.
pub async fn end(
    conn: &mut Conn,
    id: JobId,
    ending: &Ending<'_>,
    report: Option<&impl Serialize>,
) -> Result<()> {
    listed_maps::refresh_job(conn, id).await?;
    let outcome = match ending {
        Ending::Done { rows, complaint } => format!(
            "state = 'done', rows_done = {rows}, rows_total = {rows},
             error = COALESCE(LEFT({1}, 15000),
                              IF(error LIKE '%{0}%', SUBSTRING(error, LOCATE('{0}', error)), NULL))",
            super::effect::IGNORED,
            or_null(complaint.as_deref().map(Text))
        ),
        Ending::Cancelled => "state = 'cancelled', error = NULL".into(),
        Ending::Failed(failure) => {
            let message: String = failure.message.chars().take(15_000).collect();
            format!(
                "state = 'failed', error_code = '{}', error = {}",
                failure.code.as_str(),
                Text(&message)
            )
        }
    };
    conn.exec(&format!(
        "UPDATE id_jobs SET {outcome}, report = COALESCE({}, report), finished_at = NOW(6),
                            attempts = GREATEST(attempts, 1)
         WHERE id = {id};
         INSERT INTO id_job_checkpoints (job_id, stage, phase) VALUES ({id}, 'ended', '{}')
           ON DUPLICATE KEY UPDATE stage = 'ended', waiting_for = NULL;
         DELETE FROM id_job_cursors WHERE job_id = {id};
         DELETE FROM id_job_claims WHERE job_id = {id};
         COMMIT",
        or_null(report.map(encode)),
        Phase::Plan
    ))
    .await
    .map(drop)
}

/// Lets an ended job be pruned or deleted.
pub async fn forget(conn: &mut Conn, id: JobId) -> Result<()> {
    listed_maps::refresh_job(conn, id).await?;
    let sql = format!("DELETE FROM id_job_checkpoints WHERE job_id = {id} AND stage = 'ended'");
    conn.exec(&sql).await.map(drop)
}
