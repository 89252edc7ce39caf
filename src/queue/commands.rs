//! The `command` column: setting it, and carrying it out under the job's row lock.

use super::{
    Command, JobId, Kind, State, checkpoint,
    effect::{Effect, IGNORED, effect},
};
use crate::{
    db::{Conn, Text},
    error::Result,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The job's owner, with its work stopped and its gate open.
    RestingOwner,
    Anyone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handled {
    Yes,
    /// The command stops a started table job, which only its owner can do.
    NeedsOwner,
    /// There was no command, or someone else holds the row.
    No,
}

/// Returns false if the job still has another command in hand.
pub async fn send(conn: &mut Conn, id: JobId, command: Command) -> Result<bool> {
    let sql = format!(
        "UPDATE id_jobs SET command = '{command}'
         WHERE id = {id} AND (command IS NULL OR command = '{command}' OR '{command}' = 'cancel')"
    );
    Ok(conn.exec(&sql).await? == 1)
}

/// Why `command` does not apply to the job as it stands, if it does not.
pub async fn objection(conn: &mut Conn, id: JobId, command: Command) -> Result<Option<String>> {
    let (kind, state, stage) = conn
        .one(&format!(
            "SELECT j.kind, j.state, c.stage
             FROM id_jobs j LEFT JOIN id_job_checkpoints c ON c.job_id = j.id WHERE j.id = {id}"
        ))
        .await?;
    Ok(effect(command, kind, state, stage).err())
}

/// Jobs with a command, after the job `after`.
pub async fn waiting(conn: &mut Conn, after: JobId) -> Result<Vec<JobId>> {
    conn.rows(&format!(
        "SELECT id FROM id_jobs FORCE INDEX (command)
         WHERE command IS NOT NULL AND id > {after} ORDER BY id LIMIT 200"
    ))
    .await
}

/// Carries out any command for the resting owner, outlasting others who only glance at the row.
pub async fn apply_as_owner(conn: &mut Conn, id: JobId) -> Result<()> {
    let has_command = format!("SELECT COUNT(command) FROM id_jobs WHERE id = {id}");
    for _ in 0..20 {
        if !conn.one(&has_command).await?
            || apply(conn, id, Caller::RestingOwner).await? == Handled::Yes
        {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    Ok(())
}

pub async fn apply(conn: &mut Conn, id: JobId, caller: Caller) -> Result<Handled> {
    let job: Option<(String, Kind, State, Option<String>)> = conn
        .first(&format!(
            "START TRANSACTION;
             SELECT command, kind, state, error FROM id_jobs
             WHERE id = {id} AND command IS NOT NULL FOR UPDATE SKIP LOCKED"
        ))
        .await?;
    let Some((word, kind, state, error)) = job else {
        return conn.exec("COMMIT").await.map(|_| Handled::No);
    };
    // Read under the row lock, which the point of no return is also recorded under.
    let stage = checkpoint::stage(conn, id).await?;
    let effect = word
        .trim_end()
        .parse()
        .and_then(|command| effect(command, kind, state, stage));
    let stops_work = matches!(effect, Ok(Effect::Undo | Effect::Enter(State::Paused)));
    if stops_work && stage.is_some() && caller != Caller::RestingOwner {
        return conn.exec("COMMIT").await.map(|_| Handled::NeedsOwner);
    }
    let (changes, also) = match &effect {
        Ok(Effect::Enter(State::Cancelled)) => (
            ", state = 'cancelled', error = NULL, finished_at = NOW(6)".into(),
            String::new(),
        ),
        Ok(Effect::Enter(state)) => (format!(", state = '{state}', error = NULL"), String::new()),
        Ok(Effect::Retry) => (
            ", state = 'pending', error_code = NULL, error = NULL, attempts = 0, report = NULL,
               rows_done = NULL, rows_total = NULL, started_at = NULL, finished_at = NULL,
               cutover_requested_at = NULL"
                .into(),
            format!("DELETE FROM id_job_checkpoints WHERE job_id = {id};"),
        ),
        Ok(Effect::RememberCutover) => (", cutover_requested_at = NOW(6)".into(), String::new()),
        Ok(Effect::Undo) => (
            ", state = 'running'".into(),
            format!("UPDATE id_job_checkpoints SET stage = 'undoing' WHERE job_id = {id};"),
        ),
        Ok(Effect::Nothing) => (String::new(), String::new()),
        Err(why) => {
            let earlier = error
                .as_deref()
                .and_then(|error| error.split(IGNORED).next());
            let note = format!(
                "{} {IGNORED}{word}: {why}]",
                earlier.unwrap_or("").trim_end()
            );
            (
                format!(", error = {}", Text(note.trim_start())),
                String::new(),
            )
        }
    };
    conn.exec(&format!(
        "UPDATE id_jobs SET command = NULL{changes} WHERE id = {id} AND command = {}; {also} COMMIT",
        Text(&word)
    ))
    .await?;
    match effect {
        Ok(_) => tracing::info!(job = %id, "carried out the command {word}"),
        Err(why) => tracing::warn!(job = %id, "ignored the command {word}: {why}"),
    }
    Ok(Handled::Yes)
}
