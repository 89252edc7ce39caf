//! `idmill migrate`

use serde_json::json;

use super::{App, output};
use crate::{
    db::migrate,
    error::{Error, Result},
    generator::{
        self, Kind, Name,
        lockfree::{self, install},
        registry,
    },
    ids::{Layout, WorkerId},
    jobs::earlier_maps,
};

/// Create or upgrade idmill's tables and procedures; safe to repeat
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill migrate --worker-id 1")]
pub struct Args {
    /// The worker of the generator `snowflake`, 0 to 1023; needed the first time, and different on
    /// every shard
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..=1023))]
    worker_id: Option<i64>,
    /// Replace procedures of the same names that idmill did not create
    #[arg(long)]
    replace_procedures: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut conn = app.context.database.connect().await?;
    migrate::take_turn(&mut conn).await?;
    if migrate::installed_version(&mut conn).await? == 0 && args.worker_id.is_none() {
        return Err(Error::Usage(
            "the first migration needs --worker-id N (0 to 1023); give every shard its own, or \
             they will issue the same IDs"
                .into(),
        ));
    }
    let mut watcher = app.context.database.lazy_conn();
    let installed = migrate::install(&mut conn, &mut watcher, args.replace_procedures).await;
    watcher.close().await;
    let mut notes = installed?;
    if let Some(worker) = args.worker_id.map(WorkerId) {
        let name: Name = "snowflake".parse().map_err(Error::Usage)?;
        let kind = Kind::Snowflake {
            layout: Layout::DEFAULT,
            worker,
        };
        notes.extend(generator::add(&mut conn, &name, &kind).await?);
    }
    if registry::has_lockfree(&mut conn).await? {
        // A dump may have left them out.
        match install::routines(&mut conn).await {
            Err(Error::Config(why)) => notes.push(why),
            outcome => outcome?,
        }
        match lockfree::catch_up(&mut conn).await {
            Err(Error::Failed(failure)) => notes.push(failure.message),
            outcome => outcome?,
        }
    }
    notes.extend(earlier_maps::record(&mut conn).await?);
    let version = migrate::record_version(&mut conn).await?;
    conn.close().await;
    if app.json {
        return output::json(&json!({ "version": version, "notes": notes }));
    }
    notes.iter().try_for_each(output::remark)?;
    output::remark(format_args!("the schema is at version {version}"))
}
