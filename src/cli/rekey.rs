//! `idmill rekey`

use serde_json::{Value, json};

use super::{App, submit};
use crate::{
    db::{TableName, parse_path},
    error::Result,
    jobs::Reference,
    queue::Kind,
};

/// Replace a table's primary key values, and every reference to them, while it is in use
///
/// The same command joins a job that has not ended.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idmill rekey shop.customer --dry-run
  idmill rekey shop.customer --reference shop.audit.customer_id")]
pub struct Args {
    /// The table; put backticks round a name that holds a dot
    #[arg(value_name = "SCHEMA.TABLE", value_parser = TableName::parse)]
    table: TableName,
    /// The column to replace, if it is not the primary key or the table has another ID beside that
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// A column that refers to the key without a foreign key, or a reference as in the spec, such as
    /// '{"column": "shop.note.subject_id", "where": {}}'; may be repeated
    #[arg(long = "reference", visible_alias = "references", value_name = "SCHEMA.TABLE.COLUMN", value_parser = reference)]
    references: Vec<Value>,
    /// What to do about references to no row: name them and stop, or leave integers as they are
    #[arg(long, default_value = "fail", value_parser = ["fail", "keep"])]
    orphans: String,
    /// Replace a key that a rekey has already replaced
    #[arg(long)]
    again: bool,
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

fn reference(text: &str) -> Result<Value, String> {
    let value = match text.trim_start().starts_with('{') && text.trim_end().ends_with('}') {
        true => serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?,
        false => json!(text),
    };
    parse_path::<3>(
        &Reference::try_from(value.clone())?.column,
        "schema.table.column",
    )?;
    Ok(value)
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut spec = json!({
        "table": args.table.label(),
        "references": args.references,
        "orphans": args.orphans,
        "dry_run": args.dry_run,
        "map_only": args.map_only,
        "cutover": args.cutover,
    });
    // Left out when unused, so that a daemon that has not been restarted yet can read the spec.
    if let Some(key) = args.key {
        spec["key"] = json!(key);
    }
    if args.again {
        spec["again"] = json!(true);
    }
    submit::run(
        app,
        &args.job.request(Kind::Rekey, 1, Some(spec)),
        &args.job,
    )
    .await
}
