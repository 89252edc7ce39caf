//! `idmill job pause`, `resume`, `cancel`, `retry` and `cutover`

use crate::{
    cli::{App, follow, output},
    error::{Code, Error, Result},
    queue::{
        Command, Job, JobId, State,
        commands::{self, Caller},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The job's number
    id: JobId,
    /// Return once the command is recorded
    #[arg(long, conflicts_with_all = ["inline", "timeout"])]
    no_wait: bool,
    #[command(flatten)]
    follow: follow::Args,
}

pub async fn run(app: &App, command: Command, args: Args) -> Result<()> {
    let id = args.id;
    let refusal = |why: String| -> Error {
        Code::InvalidRequest
            .because(format!("cannot {command} job {id}: {why}"))
            .into()
    };
    let mut conn = app.connect().await?;
    Job::get(&mut conn, id).await?;
    if let Some(why) = commands::objection(&mut conn, id, command).await? {
        return Err(refusal(why));
    }
    if !commands::send(&mut conn, id, command).await? {
        return Err(Error::Later(format!(
            "job {id} has another command in hand; try again later"
        )));
    }
    // Most commands need no owner, and so no daemon.
    commands::apply(&mut conn, id, Caller::Anyone).await?;
    conn.close().await;

    let (is_reached, goal): (fn(&Job) -> bool, _) = match command {
        _ if args.no_wait => return Ok(()),
        Command::Cutover => return follow::run(app, id, &args.follow).await,
        Command::Resume | Command::Retry if args.follow.inline => {
            return follow::run(app, id, &args.follow).await;
        }
        Command::Resume | Command::Retry => (|job| job.command.is_none(), None),
        Command::Pause => (|job| job.command.is_none(), Some(State::Paused)),
        Command::Cancel => (|job| job.state.has_ended(), Some(State::Cancelled)),
    };
    let job = follow::until(app, id, &args.follow, is_reached).await?;
    if goal.is_some_and(|goal| goal != job.state) {
        return Err(refusal(format!(
            "it came too late, and the job is {}",
            job.state
        )));
    }
    if app.json {
        return output::json(&job);
    }
    output::remark(format_args!("job {id} is {}", job.state))
}
