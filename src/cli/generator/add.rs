//! `idmill generator add`

use clap::ValueEnum;

use crate::{
    cli::{App, output},
    db::{Ident, TableName, parse_path},
    error::{Error, Result},
    generator::{self, Generator, Kind, Name},
    ids::{Layout, Stride, WorkerId},
};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum KindName {
    /// Time, worker and sequence in one BIGINT
    Snowflake,
    /// Consecutive numbers without gaps
    Counter,
    /// Your own one-row table with a column `id`
    Ticket,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    /// 41/10/12 bits: 1024 workers, 4096 IDs a millisecond
    Default,
    /// 41/3/9 bits: below 2^53, so exact in JavaScript; 8 workers, 512 IDs a millisecond
    JsSafe,
}

/// Define a generator; repeating the same definition does nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idmill generator add web --kind snowflake --worker-id 2 --preset js-safe
  idmill generator add invoices --kind counter --start 1001 --step 2
  idmill generator add photos --kind ticket --table shop.tickets64")]
pub struct Args {
    /// 1 to 64 of A-Z a-z 0-9 _ . -
    name: Name,
    #[arg(long)]
    kind: KindName,
    /// Snowflake: a worker that no other generator or shard uses
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    worker_id: Option<i64>,
    /// Snowflake: the layout that the next four options start from
    #[arg(long)]
    preset: Option<Preset>,
    /// Snowflake: the epoch in Unix milliseconds
    #[arg(long, value_name = "MS")]
    epoch: Option<i64>,
    /// Snowflake: bits of time
    #[arg(long, value_name = "N")]
    time_bits: Option<u8>,
    /// Snowflake: bits of worker
    #[arg(long, value_name = "N")]
    worker_bits: Option<u8>,
    /// Snowflake: bits of sequence
    #[arg(long, value_name = "N")]
    sequence_bits: Option<u8>,
    /// Counter: the first value [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    start: Option<i64>,
    /// Counter: the distance between values [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    step: Option<i64>,
    /// Counter or ticket: the largest value [default: the largest BIGINT]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max: Option<i64>,
    /// Ticket: the table, as SCHEMA.TABLE or as TABLE in idmill's database
    #[arg(long)]
    table: Option<String>,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    args.refuse_stray_options().map_err(Error::Usage)?;
    let mut conn = app.connect().await?;
    let kind = args.kind(conn.server().home()?).map_err(Error::Usage)?;
    for warning in generator::add(&mut conn, &args.name, &kind).await? {
        output::note(format_args!("warning: {warning}"));
    }
    conn.close().await;
    if app.json {
        return output::json(&super::list::to_json(&Generator {
            name: args.name,
            kind,
            halted_past: None,
        }));
    }
    output::remark(format_args!(
        "generator {}: {}, {kind}",
        args.name,
        kind.as_str()
    ))
}

impl Args {
    fn refuse_stray_options(&self) -> Result<(), String> {
        use KindName::{Counter, Snowflake, Ticket};
        let options: [(&str, bool, &[KindName]); 10] = [
            ("--worker-id", self.worker_id.is_some(), &[Snowflake]),
            ("--preset", self.preset.is_some(), &[Snowflake]),
            ("--epoch", self.epoch.is_some(), &[Snowflake]),
            ("--time-bits", self.time_bits.is_some(), &[Snowflake]),
            ("--worker-bits", self.worker_bits.is_some(), &[Snowflake]),
            (
                "--sequence-bits",
                self.sequence_bits.is_some(),
                &[Snowflake],
            ),
            ("--start", self.start.is_some(), &[Counter]),
            ("--step", self.step.is_some(), &[Counter]),
            ("--max", self.max.is_some(), &[Counter, Ticket]),
            ("--table", self.table.is_some(), &[Ticket]),
        ];
        match options
            .iter()
            .find(|(_, is_given, kinds)| *is_given && !kinds.contains(&self.kind))
        {
            Some((option, ..)) => Err(format!("{option} does not apply to this --kind")),
            None => Ok(()),
        }
    }

    fn kind(&self, home: &Ident) -> Result<Kind, String> {
        let max = self.max.unwrap_or(i64::MAX);
        let stride = Stride::new(self.start.unwrap_or(1), self.step.unwrap_or(1), max)?;
        Ok(match self.kind {
            KindName::Snowflake => {
                let worker = self.worker_id.ok_or("--kind snowflake needs --worker-id")?;
                Kind::Snowflake {
                    layout: self.layout()?,
                    worker: WorkerId(worker),
                }
            }
            KindName::Counter => Kind::Counter { stride },
            KindName::Ticket => {
                let text = self.table.as_deref().ok_or("--kind ticket needs --table")?;
                let table = match parse_path(text, "a table") {
                    Ok([table]) => TableName {
                        schema: home.clone(),
                        table,
                    },
                    Err(_) => TableName::parse(text)?,
                };
                Kind::Ticket { table, max }
            }
        })
    }

    fn layout(&self) -> Result<Layout, String> {
        let base = match self.preset {
            Some(Preset::JsSafe) => Layout::JS_SAFE,
            Some(Preset::Default) | None => Layout::DEFAULT,
        };
        let (time, worker, sequence) = base.bits();
        Layout::new(
            self.epoch.unwrap_or(base.epoch_ms()),
            self.time_bits.unwrap_or(time),
            self.worker_bits.unwrap_or(worker),
            self.sequence_bits.unwrap_or(sequence),
        )
    }
}
