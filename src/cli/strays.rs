//! `idmill strays`

use serde_json::json;

use super::{App, output};
use crate::{
    error::Result,
    jobs::{
        clean,
        strays::{self, Helper},
    },
};

/// List or drop a rekey's triggers and tables that no job owns, as a restored dump brings back
///
/// It looks in the schemas of tables.allow and in the one that database.url names, which need not
/// be an idmill database, and for the helpers of this database's own jobs everywhere.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  idmill strays\n  idmill strays --drop")]
pub struct Args {
    /// Drop them
    #[arg(long)]
    drop: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut conn = app.context.database.connect().await?;
    clean::allow_slow_drops(&app.context, &mut conn).await?;
    let found = strays::find(&mut conn, &app.context.settings().tables.allow.0).await?;
    if args.drop {
        strays::remove(&mut conn, &found.strays).await?;
    }
    conn.close().await;
    let labels =
        |helpers: &[Helper]| -> Vec<String> { helpers.iter().map(Helper::label).collect() };
    let (strays, doubtful) = (labels(&found.strays), labels(&found.doubtful));
    if app.json {
        let field = if args.drop { "dropped" } else { "strays" };
        return output::json(&json!({ field: strays, "doubtful": doubtful }));
    }
    if !doubtful.is_empty() {
        output::complain(format_args!(
            "these may belong to an idmill database that this account cannot read, so they are \
             left alone; an account with SELECT ON *.* can tell: {}",
            doubtful.join(", ")
        ));
    }
    if strays.is_empty() {
        return output::remark("no strays");
    }
    let verb = if args.drop { "dropped " } else { "" };
    output::lines(strays.iter().map(|stray| format!("{verb}{stray}")))
}
