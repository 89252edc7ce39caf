//! Serving one job in the calling process, with the same code as the daemon.

use std::time::Duration;

use super::{allocate::Allocator, runner};
use crate::{
    db::LazyConn,
    error::{Error, Result},
    queue::{
        Job, JobId, Kind, State,
        allocation::Scope,
        commands::{self, Caller},
    },
    work::{Backoff, Context},
};

/// Works on the job whenever it can, until shutdown. A daemon may take it instead, which is as good.
pub async fn serve(context: &Context, id: JobId) -> Result<()> {
    let mut lazy = context.database.lazy_conn();
    let mut allocator = Allocator::new(context);
    let mut backoff = Backoff::new(20, 1000);
    let mut last_trouble = String::new();
    while !context.shutdown.is_cancelled() {
        let pause = match step(context, &mut lazy, &mut allocator, id).await {
            Ok(()) | Err(Error::Interrupted) => Duration::from_millis(50),
            Err(error) if error.is_transient() => {
                let trouble = error.gist();
                if trouble != last_trouble {
                    tracing::warn!(job = %id, "will keep trying: {error}");
                    last_trouble = trouble;
                }
                backoff.grow()
            }
            Err(error) => return Err(error),
        };
        context.pause(pause).await;
    }
    allocator.close().await;
    lazy.close().await;
    Ok(())
}

async fn step(
    context: &Context,
    lazy: &mut LazyConn,
    allocator: &mut Allocator<'_>,
    id: JobId,
) -> Result<()> {
    let conn = lazy.conn().await?;
    commands::apply(conn, id, Caller::Anyone).await?;
    let job = Job::get(conn, id).await?;
    match job.kind {
        Kind::Allocate if job.state == State::Pending => {
            allocator.fill(&Scope::Job(id)).await.map(drop)
        }
        Kind::Allocate => Ok(()),
        _ if job.state.has_ended() || (job.state == State::Paused && job.command.is_none()) => {
            Ok(())
        }
        _ => runner::run(context, id, true).await,
    }
}
