//! `idmill job clean`

use serde_json::json;

use crate::{
    cli::{App, output},
    error::Result,
    jobs::clean,
    queue::JobId,
};

/// Drop the original tables that a rekey has kept, and let an ended table job be pruned
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill job clean 43")]
pub struct Args {
    /// The job's number
    id: JobId,
    /// Also drop the map, which is the only way from an old ID to its new one
    #[arg(long)]
    drop_map: bool,
    /// Changes nothing: cleaning always happens in this process
    #[arg(long, hide = true)]
    inline: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut conn = app.connect().await?;
    let dropped = clean::clean(&app.context, &mut conn, args.id, args.drop_map).await?;
    conn.close().await;
    if app.json {
        return output::json(&json!({ "id": args.id, "dropped": dropped }));
    }
    output::lines(dropped.iter().map(|table| format!("dropped {table}")))?;
    output::line(format_args!("job {} is clean", args.id))
}
