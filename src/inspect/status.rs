//! The state of the queue and the generators, as the database has it.

use std::collections::BTreeMap;

use crate::{
    attach::survey::{self, Attachment},
    db::Conn,
    error::{Result, Wait},
    generator::{
        Name,
        standing::{self, Standing, Standings},
    },
    queue::{
        Job,
        backlog::{self, Depth},
        presence, recent,
    },
};

/// How many failed table jobs are told of.
const MOST_FAILED: usize = 20;

/// Bounds on a reading that is repeated. The default has none.
#[derive(Default, Clone, Copy)]
pub struct Bounds {
    /// The rows of `auto_id` that it holds in memory.
    pub counters: Option<usize>,
    /// How far it counts pending jobs.
    pub depth: Option<u64>,
}

pub struct Status {
    pub has_daemon: Option<bool>,
    pub queue: Vec<Depth>,
    pub table_jobs: Vec<TableJob>,
    /// Table jobs that have failed, until they are retried or cleaned. A refused dry run is none.
    pub failed_jobs: Vec<Job>,
    pub generators: Standings,
    pub attached: Vec<Attachment>,
}

#[derive(serde::Serialize)]
pub struct TableJob {
    #[serde(flatten)]
    pub job: Job,
    pub gate_closed: bool,
}

impl Status {
    /// Takes no locks.
    pub async fn read(conn: &mut Conn, bounds: Bounds) -> Result<Self> {
        let gates = BTreeMap::from_iter(backlog::started(conn).await?);
        let started = Job::among(conn, &Vec::from_iter(gates.keys().copied())).await?;
        let table_jobs = Vec::from_iter(started.into_iter().rev().map(|job| TableJob {
            gate_closed: gates.get(&job.id) == Some(&true),
            job,
        }));
        let failed = recent::failed_table_jobs(conn, MOST_FAILED).await?;
        Ok(Self {
            has_daemon: presence::has_daemon(conn).await?,
            queue: backlog::depths(conn, bounds.depth).await?,
            table_jobs,
            failed_jobs: Job::among(conn, &failed).await?,
            attached: survey::list(conn).await?,
            generators: standing::survey(conn, bounds.counters).await?,
        })
    }

    /// Tries the state rows of generators with overdue jobs. Each locked one takes a second.
    pub async fn find_locks(&mut self, conn: &mut Conn) -> Result<()> {
        for name in backlog::overdue_generators(conn).await? {
            let entry = name
                .parse::<Name>()
                .ok()
                .and_then(|name| self.generators.get_mut(&name));
            if let Some(Ok(standing @ Standing { wait: None, .. })) = entry
                && standing.generator.is_locked(conn).await?
            {
                standing.wait = Some(Wait::Locked);
            }
        }
        Ok(())
    }
}
