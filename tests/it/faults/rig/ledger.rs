//! What clients were told.

use std::collections::BTreeMap;

use super::Source;
use crate::support::{Conn, Row, SqlError};

/// The columns of a job that make up its [`Outcome`], after its key.
const OUTCOMES: &str = "SELECT request_key, state, id, first_id, last_id, id_step FROM id_jobs";

/// A job's request key.
pub type Key = u64;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub source: Source,
    pub count: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub state: String,
    pub job: i64,
    pub first: i64,
    pub last: i64,
    pub step: Option<i64>,
}

#[derive(Clone, Default)]
pub struct Ledger {
    /// The jobs whose INSERT was acknowledged.
    pub accepted: BTreeMap<Key, Request>,
    /// Each job as it was first seen after it had ended.
    pub told: BTreeMap<Key, Outcome>,
    /// IDs that callers took from a state row themselves.
    pub taken: Vec<(Source, i64)>,
}

impl Ledger {
    /// Enqueues the requests, for a test that needs no [`super::Clients`].
    pub fn enqueue(&mut self, conn: &Conn, requests: impl IntoIterator<Item = (Source, i64)>) {
        let requests = requests.into_iter();
        let jobs: Vec<_> = (self.next_key()..)
            .zip(requests.map(|(source, count)| Request { source, count }))
            .collect();
        conn.exec(insert(&jobs));
        self.accepted.extend(jobs);
    }

    /// Notes the jobs that have ended. Returns how many have not.
    pub fn collect(&mut self, conn: &Conn) -> usize {
        let ended = outcomes(conn, "WHERE state <> 'pending'").unwrap();
        for (key, outcome) in ended {
            self.told.entry(key).or_insert(outcome);
        }
        self.accepted.len() - self.told.len()
    }

    pub fn next_key(&self) -> Key {
        self.accepted.last_key_value().map_or(0, |(key, _)| key + 1)
    }

    pub fn id_count(&self) -> i64 {
        let filled = self.told.keys().map(|key| self.accepted[key].count);
        filled.sum::<i64>() + self.taken.len() as i64
    }
}

/// Safe to repeat when its reply is lost.
pub fn insert(jobs: &[(Key, Request)]) -> String {
    let values: Vec<String> = jobs
        .iter()
        .map(|(key, job)| format!("('{key}', '{}', {})", job.source.name(), job.count))
        .collect();
    format!(
        "INSERT INTO id_jobs (request_key, generator, id_count) VALUES {}
         ON DUPLICATE KEY UPDATE id = id",
        values.join(",")
    )
}

pub fn outcomes(conn: &Conn, filter: &str) -> Result<Vec<(Key, Outcome)>, SqlError> {
    let read = |row: Row| -> Option<(Key, Outcome)> {
        let number = |column: usize| row[column].as_ref().map(|text| text.parse().unwrap());
        let outcome = Outcome {
            state: row[1].clone()?,
            job: number(2)?,
            first: number(3).unwrap_or(0),
            last: number(4).unwrap_or(0),
            step: number(5),
        };
        // A job with no such key is not a client's.
        Some((row[0].as_ref()?.parse().ok()?, outcome))
    };
    let rows = conn.try_rows(format!("{OUTCOMES} {filter}"))?;
    Ok(rows.into_iter().filter_map(read).collect())
}
