//! `idmill job`

mod clean;
mod show;
mod steer;

use super::{App, follow};
use crate::{
    error::Result,
    queue::{self, JobId},
};

/// Inspect and steer jobs
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  idmill job list --state failed")]
pub enum Command {
    List(show::ListArgs),
    /// Print a job, with its plan and outcome
    #[command(after_help = "Example:\n  idmill job show 43")]
    Show {
        /// The job's number
        id: JobId,
    },
    /// Wait until a job has ended or is ready, and print its result
    #[command(after_help = "Example:\n  idmill job wait 43 --timeout 10m")]
    Wait(WaitArgs),
    /// Hold a job where it is; a rekey keeps logging changes
    #[command(after_help = "Example:\n  idmill job pause 43")]
    Pause(steer::Args),
    /// Let a paused job go on
    #[command(after_help = "Example:\n  idmill job resume 43")]
    Resume(steer::Args),
    /// End a job; a rekey leaves the schema as it was
    #[command(after_help = "Example:\n  idmill job cancel 43")]
    Cancel(steer::Args),
    /// Run a failed job again from its start
    #[command(after_help = "Example:\n  idmill job retry 43")]
    Retry(steer::Args),
    /// Swap a job's new tables in, now or as soon as it is ready
    #[command(after_help = "Example:\n  idmill job cutover 43")]
    Cutover(steer::Args),
    Clean(clean::Args),
}

#[derive(clap::Args)]
pub struct WaitArgs {
    /// The job's number
    id: JobId,
    #[command(flatten)]
    follow: follow::Args,
}

pub async fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::List(args) => show::list(app, args).await,
        Command::Show { id } => show::show(app, id).await,
        Command::Wait(args) => {
            app.connect_for_reading().await?.close().await;
            follow::run(app, args.id, &args.follow).await
        }
        Command::Clean(args) => clean::run(app, args).await,
        Command::Pause(args) => steer::run(app, queue::Command::Pause, args).await,
        Command::Resume(args) => steer::run(app, queue::Command::Resume, args).await,
        Command::Cancel(args) => steer::run(app, queue::Command::Cancel, args).await,
        Command::Retry(args) => steer::run(app, queue::Command::Retry, args).await,
        Command::Cutover(args) => steer::run(app, queue::Command::Cutover, args).await,
    }
}
