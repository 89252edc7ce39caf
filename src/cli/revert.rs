//! `idmill revert`

use serde_json::json;

use super::{App, spec_flags::Flags, submit};
use crate::{
    error::Result,
    jobs::RevertSpec,
    queue::{JobId, Kind},
};

/// Take a rekey back while its tables are in use: the old IDs, the old types and AUTO_INCREMENT
///
/// Left in `ready` it follows every write, so going back is one `idmill job cutover` away.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill revert 43")]
pub struct Args {
    /// The rekey's number
    #[arg(value_name = "JOB", required_unless_present = "spec")]
    rekey: Option<JobId>,
    #[command(flatten)]
    flags: Flags,
    /// What to do about references to no row [default: as the rekey did]
    #[arg(long, value_parser = ["fail", "keep"])]
    orphans: Option<String>,
    #[command(flatten)]
    job: submit::Common,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let fields = [("job", json!(args.rekey)), ("orphans", json!(args.orphans))];
    let spec = args.flags.spec::<RevertSpec>(None, json!({}), &fields)?;
    args.job.submit(app, Kind::Revert, spec).await
}
