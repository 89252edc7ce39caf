//! `idmill rekey`

use serde_json::json;

use super::{App, submit};
use crate::{
    db::{TableName, parse_path},
    error::Result,
    queue::Kind,
};

/// Replace a table's primary key values, and every reference to them, while it is in use
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idmill rekey shop.customer --dry-run
  idmill rekey shop.customer --reference shop.audit.customer_id")]
pub struct Args {
    /// The table; put backticks round a name that holds a dot
    #[arg(value_name = "SCHEMA.TABLE", value_parser = TableName::parse)]
    table: TableName,
    /// A column that refers to the key without a foreign key; may be repeated
    #[arg(long = "reference", visible_alias = "references", value_name = "SCHEMA.TABLE.COLUMN", value_parser = reference)]
    references: Vec<String>,
    /// What to do about references to no row: name them and stop, or leave integers as they are
    #[arg(long, default_value = "fail", value_parser = ["fail", "keep"])]
    orphans: String,
    /// Only check and print the plan
    #[arg(long)]
    dry_run: bool,
    /// Only build the map from old to new IDs
    #[arg(long)]
    map_only: bool,
    /// Stop in `ready` until `idmill job cutover`, or swap as soon as possible
    #[arg(long, default_value = "manual", value_parser = ["manual", "auto"])]
    cutover: String,
    #[command(flatten)]
    job: submit::Args,
}

fn reference(text: &str) -> Result<String, String> {
    parse_path::<3>(text, "schema.table.column").map(|_| text.to_owned())
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let spec = json!({
        "table": args.table.label(),
        "references": args.references,
        "orphans": args.orphans,
        "dry_run": args.dry_run,
        "map_only": args.map_only,
        "cutover": args.cutover,
    });
    submit::run(
        app,
        &args.job.request(Kind::Rekey, 1, Some(spec)),
        &args.job,
    )
    .await
}
