//! The queue, as an application uses it.

use super::{Db, wait_for, wait_until};

impl Db {
    /// Runs `idmill generator add` with these arguments, separated by spaces.
    #[track_caller]
    pub fn add_generator(&self, arguments: &str) {
        let words = ["generator", "add"].into_iter().chain(arguments.split(' '));
        self.idmill(&Vec::from_iter(words)).succeeds();
    }

    /// Adds an allocation job and returns its number.
    #[track_caller]
    pub fn enqueue(&self, generator: &str, count: i64) -> i64 {
        self.insert(format!(
            "INSERT INTO id_jobs (generator, id_count) VALUES ('{generator}', {count})"
        ))
    }

    /// The job's state and any error code, such as `pending` or `failed exhausted`.
    #[track_caller]
    pub fn state(&self, job: i64) -> String {
        self.text(format!(
            "SELECT CONCAT_WS(' ', state, error_code) FROM id_jobs WHERE id = {job}"
        ))
    }

    /// [`Db::state`] once the job is neither pending nor running.
    #[track_caller]
    pub fn outcome(&self, job: i64) -> String {
        wait_for(&format!("job {job}"), || {
            Some(self.state(job)).filter(|state| state != "pending" && state != "running")
        })
    }

    #[track_caller]
    pub fn job_error(&self, job: i64) -> String {
        self.text(format!("SELECT error FROM id_jobs WHERE id = {job}"))
    }

    #[track_caller]
    pub fn ids(&self, job: i64) -> Vec<i64> {
        self.column(format!(
            "SELECT id FROM id_job_ids WHERE job_id = {job} ORDER BY n"
        ))
    }

    /// Waits until no job is pending or running.
    #[track_caller]
    pub fn wait_for_queue(&self) {
        let open = "SELECT 1 FROM id_jobs WHERE state IN ('pending', 'running') LIMIT 1";
        wait_until("an empty queue", || self.rows(open).is_empty());
    }
}
