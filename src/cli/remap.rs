//! `idmill remap`

use serde_json::json;

use super::{App, spec_flags::Flags, submit};
use crate::{error::Result, jobs::RemapSpec, queue::Kind};

/// Translate the old IDs in some columns through a map while they are in use, and leave the new ones
///
/// For a reference that a rekey has missed, or a copy of the data.
#[derive(clap::Args)]
#[command(
    mut_arg("references", |references| references.required_unless_present("spec")),
    after_help = "Example:\n  idmill remap --map id_map_43 --reference shop.audit.customer_id"
)]
pub struct Args {
    /// A table of old_id and new_id; with no schema it is in idmill's database
    #[arg(long, value_name = "SCHEMA.TABLE", required_unless_present = "spec")]
    map: Option<String>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    job: submit::Common,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let spec = (args.flags).spec::<RemapSpec>(None, json!({}), &[("map", json!(args.map))])?;
    args.job.submit(app, Kind::Remap, spec).await
}
