//! `idmill backfill`

use serde_json::json;

use super::{App, submit};
use crate::{
    db::{TableName, parse_path},
    error::{Error, Result},
    queue::Kind,
};

/// Give an ID to every row whose column is NULL; joins a run that is still going
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill backfill shop.orders public_id")]
pub struct Args {
    /// The table; put backticks round a name that holds a dot
    #[arg(value_name = "SCHEMA.TABLE")]
    table: String,
    /// The column to fill; SCHEMA.TABLE.COLUMN as one argument also works
    column: Option<String>,
    #[command(flatten)]
    job: submit::Args,
}

impl Args {
    fn target(&self) -> Result<(TableName, String), String> {
        if let Some(column) = &self.column {
            return Ok((TableName::parse(&self.table)?, column.clone()));
        }
        let [schema, table, column] = parse_path(&self.table, "a table and a column")?;
        Ok((TableName { schema, table }, column.as_str().into()))
    }
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let (table, column) = args.target().map_err(Error::Usage)?;
    let spec = json!({ "table": table.label(), "column": column });
    args.job.submit(app, Kind::Backfill, 1, Some(spec)).await
}
