//! `idmill generator advance`

use std::time::Duration;

use serde_json::json;

use crate::{
    cli::{App, output},
    error::{Code, Result},
    generator::{Name, advance, registry},
};

/// Make every later ID greater than one in use, and restart a stopped generator; never lowers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idmill generator advance orders --past 184467")]
pub struct Args {
    /// The generator
    name: Name,
    /// The highest ID in use anywhere
    #[arg(long, value_name = "ID", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(0..))]
    past: i64,
    /// Accept a Snowflake ID that is more than a minute ahead of the database's clock
    #[arg(long)]
    force: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut conn = app.connect().await?;
    let generator = registry::find(&mut conn, &args.name).await?;
    let advanced = advance(&mut conn, &generator, args.past, args.force).await?;
    conn.close().await;
    let (name, past) = (&generator.name, advanced.past);
    if app.json {
        output::json(&json!({
            "name": name.as_str(),
            "past": past.to_string(),
            "moved": advanced.has_moved,
            "wait_ms": advanced.wait_millis,
            "halted_past": advanced.halted_past.map(|id| id.to_string()),
        }))?;
    } else {
        let verb = if advanced.has_moved {
            "is now"
        } else {
            "was already"
        };
        output::remark(format_args!("generator {name} {verb} past {past}"))?;
        if advanced.wait_millis > 0 {
            let wait = Duration::from_millis(advanced.wait_millis.unsigned_abs());
            let wait = humantime::format_duration(wait);
            output::remark(format_args!("it waits {wait} for the clock to get there"))?;
        }
    }
    match (advanced.halted_past, generator.halted_past) {
        (Some(seen), _) => Err(Code::InvalidRequest
            .because(format!(
                "generator {name} is still stopped: it is known to have issued {seen}; \
                 advance it past the highest ID in use, which is at least that"
            ))
            .into()),
        (None, Some(_)) if !app.json => output::remark("it is no longer stopped"),
        (None, _) => Ok(()),
    }
}
