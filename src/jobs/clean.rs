//! `job clean`: drops what an ended table job has kept.

use std::time::Duration;

use super::{
    maps,
    stale::{self, Holder},
    stored, strays,
};
use crate::{
    db::Conn,
    error::{Code, Error, Result},
    queue::{Job, JobId, Kind, State, checkpoint},
    rewrite::{
        self,
        plan::{Mode, Plan},
    },
    table::Table,
    work::Context,
};

/// A job that may be cleaned.
pub struct Cleaning {
    job: Job,
    /// `None` if it has been cleaned before, or was refused.
    plan: Option<Box<Plan>>,
}

impl Cleaning {
    pub async fn begin(context: &Context, conn: &mut Conn, id: JobId) -> Result<Self> {
        let job = Job::get(conn, id).await?;
        let refusal = |why: String| -> Error {
            Code::InvalidRequest
                .because(format!("cannot clean job {id}: {why}"))
                .into()
        };
        if job.kind == Kind::Allocate {
            return Err(refusal(
                "it is an allocation, and those are pruned after queue.retention".into(),
            ));
        }
        if !job.state.has_ended() || job.command.is_some() {
            return Err(refusal(format!(
                "it is {}; wait for it to end, or cancel it",
                job.state
            )));
        }
        let plan = match stored::load(conn, id).await? {
            Some((_, stored::Plan::Rewrite(plan))) => Some(plan),
            _ => None,
        };
        allow_slow_drops(context, conn).await?;
        Ok(Self { job, plan })
    }

    /// The references that still hold IDs which the job has replaced.
    pub async fn old_ids(&self, conn: &mut Conn) -> Result<Vec<Holder>> {
        let recorded = maps::plan_of(conn, self.job.id, self.job.kind).await?;
        match self.plan.as_deref().or(recorded.as_ref()) {
            Some(plan) if plan.mode == Mode::Live && self.job.state == State::Done => {
                stale::holders(conn, plan).await
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Returns what it dropped, with any helpers of the job that a dump has brought back.
    /// The job's row is then pruned like any other.
    pub async fn finish(
        self,
        context: &Context,
        conn: &mut Conn,
        drops_map: bool,
    ) -> Result<Vec<String>> {
        let (id, mut dropped, mut tables) = (self.job.id, Vec::new(), Vec::new());
        if let Some(plan) = &self.plan {
            dropped = rewrite::end_translation(&context.database, conn, plan).await?;
            tables.extend(
                plan.kept_tables()
                    .into_iter()
                    .chain(plan.names.stale.clone()),
            );
        }
        // The name of a map that is gone may be another job's by now, so the list decides.
        let mut own_maps = maps::list(conn).await?;
        own_maps.retain(|(job, _)| *job == id && drops_map);
        own_maps.sort();
        allow_slow_drops(context, conn).await?;
        for table in tables.iter().chain(own_maps.iter().map(|(_, map)| map)) {
            if Table::exists(conn, table).await? {
                conn.exec(&format!("DROP TABLE IF EXISTS {table}")).await?;
                dropped.push(table.label());
            }
        }
        for (_, map) in &own_maps {
            maps::forget_plans(conn, map).await?;
        }
        if let Some(plan) = self.plan {
            let mut found = strays::find(conn, &[]).await?.strays;
            found.retain(|stray| stray.is_from(&plan));
            strays::remove(conn, &found).await?;
            dropped.extend(found.iter().map(strays::Helper::label));
        }
        checkpoint::forget(conn, id).await.map(|()| dropped)
    }
}

/// Dropping a large table takes as long as deleting its file.
pub async fn allow_slow_drops(context: &Context, conn: &mut Conn) -> Result<()> {
    let limit = context.settings().tables.statement_timeout.0;
    conn.set_timeout(limit.max(Duration::from_secs(60)));
    conn.exec("SET lock_wait_timeout = 30").await.map(drop)
}
