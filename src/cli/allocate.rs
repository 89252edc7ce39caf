//! `idmill allocate`

use super::{App, submit};
use crate::{error::Result, queue::Kind};

/// Get IDs and print them, one a line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill allocate 1000 --generator orders")]
pub struct Args {
    /// How many IDs, 1 to 1,000,000
    #[arg(value_parser = clap::value_parser!(i64).range(1..=1_000_000))]
    count: i64,
    #[command(flatten)]
    job: submit::Args,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    args.job.submit(app, Kind::Allocate, args.count, None).await
}
