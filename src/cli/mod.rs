//! The command line: a file for each command, parsing and printing only.

mod allocate;
mod app;
mod backfill;
mod decode;
mod follow;
mod generator;
mod job;
mod layout;
mod logging;
mod migrate;
mod output;
mod progress;
mod rekey;
mod run;
mod sql;
mod submit;
mod verify;

use std::{io::ErrorKind, path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use self::app::App;
use crate::error::{Class, Error, Result};

/// Makes MySQL a trustworthy source of IDs.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    /// The settings file [default: /etc/idmill/idmill.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print results as JSON, with IDs as strings
    #[arg(long, global = true)]
    json: bool,
    /// Print only errors and the results asked for, as cron needs
    #[arg(long, short, global = true)]
    quiet: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Migrate(migrate::Args),
    Run(run::Args),
    Allocate(allocate::Args),
    Backfill(backfill::Args),
    Rekey(rekey::Args),
    #[command(subcommand)]
    Job(job::Command),
    #[command(subcommand)]
    Generator(generator::Command),
    Decode(decode::Args),
    Verify(verify::Args),
    Sql(sql::Args),
}

pub fn main() -> ExitCode {
    match execute(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(format_args!("idmill: {error}"));
            ExitCode::from(exit_code(&error))
        }
    }
}

fn execute(cli: Cli) -> Result<()> {
    output::set_quiet(cli.quiet);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let app = || App::new(cli.config.clone(), cli.json);
    let outcome = runtime.block_on(async {
        match cli.command {
            Command::Migrate(args) => migrate::run(&app()?, args).await,
            Command::Run(args) => run::run(&app()?, args).await,
            Command::Allocate(args) => allocate::run(&app()?, args).await,
            Command::Backfill(args) => backfill::run(&app()?, args).await,
            Command::Rekey(args) => rekey::run(&app()?, args).await,
            Command::Job(command) => job::run(&app()?, command).await,
            Command::Generator(command) => generator::run(&app()?, command).await,
            Command::Decode(args) => decode::run(app, cli.json, args).await,
            Command::Verify(args) => verify::run(&app()?, args).await,
            Command::Sql(args) => sql::run(&args),
        }
    });
    // A name look-up that hangs must not delay the exit.
    runtime.shutdown_background();
    outcome
}

/// The codes of sysexits.h.
fn exit_code(error: &Error) -> u8 {
    match error {
        Error::Usage(_) => 2,
        Error::Config(_) => 78,
        _ if error.class() == Some(Class::Denied) => 78,
        _ if error.is_transient() => 75,
        _ => 1,
    }
}
