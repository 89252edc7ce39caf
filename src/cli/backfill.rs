//! `idmill backfill`

use serde_json::json;

use super::{App, submit};
use crate::{db::TableName, error::Result, queue::Kind};

/// Give an ID to every row whose column is NULL; joins a run that is still going
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill backfill shop.orders public_id")]
pub struct Args {
    /// The table; put backticks round a name that holds a dot
    #[arg(value_name = "SCHEMA.TABLE", value_parser = TableName::parse)]
    table: TableName,
    /// The column to fill
    column: String,
    #[command(flatten)]
    job: submit::Args,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let spec = json!({ "table": args.table.label(), "column": args.column });
    submit::run(
        app,
        &args.job.request(Kind::Backfill, 1, Some(spec)),
        &args.job,
    )
    .await
}
