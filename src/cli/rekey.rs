//! `idmill rekey`

use serde_json::json;

use super::{App, spec_flags::Flags, submit};
use crate::{db::TableName, error::Result, generator::Name, jobs::RekeySpec, queue::Kind};

/// Replace a table's primary key values, and every reference to them, while it is in use
///
/// The same command joins a job that has not ended. `idmill discover` prints a spec for it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idmill rekey shop.customer --dry-run
  idmill rekey shop.customer --reference shop.audit.customer_id
  idmill rekey --spec customer.json --new-rows rows --blackout-ms 5000")]
pub struct Args {
    /// The table; put backticks round a name that holds a dot
    #[arg(value_name = "SCHEMA.TABLE", value_parser = TableName::parse, required_unless_present = "spec")]
    table: Option<TableName>,
    /// The column to replace, if it is not the primary key or the table has another ID beside that
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// Attach the key to this lockfree generator, so that inserts go on working, and translate old IDs in them
    #[arg(long, value_name = "GENERATOR")]
    new_rows: Option<Name>,
    #[command(flatten)]
    flags: Flags,
    /// Replace only the keys under this number
    #[arg(long, value_name = "N")]
    below: Option<i64>,
    /// Take the new IDs from this table of old_id and new_id, as far as it has them
    #[arg(long, value_name = "SCHEMA.TABLE")]
    map: Option<String>,
    /// The name of the job's map in idmill's database [default: id_map_JOB]
    #[arg(long, value_name = "NAME")]
    map_name: Option<String>,
    /// What to do about references to no row: name them and stop, or leave integers as they are
    /// [default: fail]
    #[arg(long, value_parser = ["fail", "keep"])]
    orphans: Option<String>,
    /// Replace a key that a rekey has already replaced
    #[arg(long)]
    again: bool,
    /// Only build the map from old to new IDs
    #[arg(long)]
    map_only: bool,
    #[command(flatten)]
    job: submit::Args,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let plain = json!({
        "table": args.table.as_ref().map(TableName::label),
        "references": [],
        "orphans": "fail",
        "dry_run": false,
        "map_only": false,
        "cutover": "manual",
    });
    let fields = [
        ("key", json!(args.key)),
        ("new_rows", json!(args.new_rows.as_ref().map(Name::as_str))),
        ("below", json!(args.below)),
        ("map", json!(args.map)),
        ("map_name", json!(args.map_name)),
        ("orphans", json!(args.orphans)),
        ("again", json!(args.again.then_some(true))),
        ("map_only", json!(args.map_only.then_some(true))),
    ];
    let spec = (args.flags).spec::<RekeySpec>(args.table.as_ref(), plain, &fields)?;
    args.job.submit(app, Kind::Rekey, 1, Some(spec)).await
}
