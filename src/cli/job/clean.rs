//! `idmill job clean`

use serde_json::json;

use crate::{
    cli::{App, output},
    db::join,
    error::{Code, Result},
    jobs::{clean::Cleaning, stale::Holder},
    queue::JobId,
};

/// Report old IDs that remain, end their translation, drop the original tables, and let the job be pruned
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill job clean 43")]
pub struct Args {
    /// The job's number
    id: JobId,
    /// Also drop the map, which is the only way from an old ID to its new one, and back
    #[arg(long)]
    drop_map: bool,
    /// Drop it even if references still hold old IDs
    #[arg(long, requires = "drop_map")]
    force: bool,
    /// Changes nothing: cleaning always happens in this process
    #[arg(long, hide = true)]
    inline: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut conn = app.connect().await?;
    let cleaning = Cleaning::begin(&app.context, &mut conn, args.id).await?;
    let old_ids = cleaning.old_ids(&mut conn).await?;
    let is_refused = args.drop_map && !args.force && !old_ids.is_empty();
    if !app.json {
        output::lines(report(&old_ids))?;
    }
    let dropped = match is_refused {
        true => Vec::new(),
        false => (cleaning.finish(&app.context, &mut conn, args.drop_map)).await?,
    };
    conn.close().await;
    if app.json {
        output::json(&json!({ "id": args.id, "dropped": dropped, "old_ids": old_ids }))?;
    } else if !is_refused {
        output::lines(dropped.iter().map(|table| format!("dropped {table}")))?;
        output::line(format_args!("job {} is clean", args.id))?;
    }
    match is_refused {
        true => Err(Code::InvalidRequest
            .because("nothing was dropped, since only the map can mend those old IDs; remap them, or add --force")
            .into()),
        false => Ok(()),
    }
}

fn report(holders: &[Holder]) -> Vec<String> {
    let mut lines = Vec::new();
    for own in holders.chunk_by(|a, b| a.map == b.map) {
        lines.extend(own.iter().map(|holder| {
            format!(
                "{} still holds old IDs, such as {}",
                holder.column,
                holder.examples.join(", ")
            )
        }));
        let references = own
            .iter()
            .map(|holder| format!(" --reference {}", quoted(&holder.reference.to_string())));
        let (map, references) = (quoted(&own[0].map), join(references, ""));
        lines.push(format!(
            "to translate them, run: idmill remap --map {map}{references}"
        ));
    }
    lines
}

/// For a shell.
fn quoted(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into)
}
