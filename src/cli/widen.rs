//! `idmill widen`

use serde_json::json;

use super::{App, spec_flags::Flags, submit};
use crate::{db::TableName, error::Result, generator::Name, jobs::RekeySpec, queue::Kind};

/// Make a key and every reference to it BIGINT while it is in use, and change no value
///
/// The same command joins a job that has not ended. `idmill discover` prints a spec for it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idmill widen shop.orders --dry-run
  idmill widen --spec orders.json --cutover auto")]
pub struct Args {
    /// The table; put backticks round a name that holds a dot
    #[arg(value_name = "SCHEMA.TABLE", value_parser = TableName::parse, required_unless_present = "spec")]
    table: Option<TableName>,
    /// The column, if it is not the primary key or the table has another ID beside that
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// Attach the key to this lockfree generator, so that new rows get its IDs
    #[arg(long, value_name = "GENERATOR")]
    new_rows: Option<Name>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    job: submit::Common,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let plain = json!({ "table": args.table.as_ref().map(TableName::label) });
    let fields = [
        ("key", json!(args.key)),
        ("new_rows", json!(args.new_rows.as_ref().map(Name::as_str))),
    ];
    let spec = (args.flags).spec::<RekeySpec>(args.table.as_ref(), plain, &fields)?;
    args.job.submit(app, Kind::Widen, spec).await
}
