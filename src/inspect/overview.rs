//! The status, with what more the status page shows: failures, and each table job in full.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    outline::Outline,
    request,
    status::{Bounds, Status},
};
use crate::{
    db::{Conn, TableName},
    error::Result,
    jobs::stored,
    queue::{Job, JobId, Phase, Stage, checkpoint, recent},
    work::Report,
};

const MOST_FAILED_ALLOCATIONS: usize = 20;
const MOST_WAITING: usize = 10;
const MOST_ENDED: usize = 5;

pub struct Overview {
    pub server: String,
    /// The database's clock, as it writes the times of a job.
    pub now: String,
    pub status: Status,
    pub failed_allocations: Vec<Job>,
    /// Those that have started, then those that wait to, and then those that ended lately.
    pub table_jobs: Vec<Entry>,
}

pub struct Entry {
    pub job: Job,
    /// `None` until it has started.
    pub stage: Option<Stage>,
    /// For a job that has ended, the last that it reached.
    pub phase: Option<Phase>,
    pub gate_closed: bool,
    pub outline: Arc<Outline>,
}

/// A plan can take megabytes, so it is read only when its job has started or ended.
#[derive(Default)]
pub struct Plans(BTreeMap<Run, (Option<Phase>, Arc<Outline>)>);

/// A job, with when it started and ended.
type Run = (JobId, Option<String>, Option<String>);

fn run_of(job: &Job) -> Run {
    (job.id, job.started_at.clone(), job.finished_at.clone())
}

impl Overview {
    pub async fn read(conn: &mut Conn, bounds: Bounds, plans: &mut Plans) -> Result<Self> {
        // In the order in which a job passes through them, so that one that moves on meanwhile is still seen.
        let mut ids = recent::waiting_table_jobs(conn, MOST_WAITING).await?;
        let status = Status::read(conn, bounds).await?;
        ids.extend(status.table_jobs.iter().map(|started| started.job.id));
        ids.extend(recent::ended_table_jobs(conn, MOST_ENDED).await?);

        let jobs = Job::among(conn, &ids).await?;
        let stages = checkpoint::stages(conn, &ids).await?;
        let runs = Vec::from_iter(jobs.iter().map(run_of));
        plans.0.retain(|run, _| runs.contains(run));
        let mut table_jobs = Vec::new();
        for (job, run) in jobs.into_iter().zip(runs) {
            let (last_phase, outline) = match plans.0.get(&run) {
                Some(known) => known.clone(),
                None => read_plan(conn, &job).await?,
            };
            plans.0.insert(run, (last_phase, outline.clone()));
            let mut started = status.table_jobs.iter();
            table_jobs.push(Entry {
                stage: match job.state.has_ended() {
                    true => Some(Stage::Ended),
                    false => stages.get(&job.id).copied(),
                },
                phase: (job.phase.as_ref()).map_or(last_phase, |phase| phase.parse().ok()),
                gate_closed: started.any(|own| own.job.id == job.id && own.gate_closed),
                outline,
                job,
            });
        }
        table_jobs.sort_by_key(|entry| (entry.job.state.has_ended(), entry.stage.is_none()));

        let failed = recent::failed_allocations(conn, MOST_FAILED_ALLOCATIONS).await?;
        Ok(Self {
            server: format!("{} at {}", conn.dialect(), conn.server().address),
            failed_allocations: Job::among(conn, &failed).await?,
            now: conn.one("SELECT NOW(6)").await?,
            status,
            table_jobs,
        })
    }
}

async fn read_plan(conn: &mut Conn, job: &Job) -> Result<(Option<Phase>, Arc<Outline>)> {
    let Some(checkpoint) = checkpoint::load(conn, job.id).await? else {
        return Ok(Default::default());
    };
    let named = job.spec.iter().flat_map(request::tables);
    let named = Vec::from_iter(named.filter_map(|name| TableName::parse(name).ok()));
    let report = Report::of(job.report.as_ref());
    // A plan that this release cannot read is the job's trouble, and its owner tells of that.
    let outline =
        stored::Plan::read(&checkpoint.plan).map(|plan| Outline::of(&plan, &report, &named));
    Ok((Some(checkpoint.phase), outline.unwrap_or_default().into()))
}
