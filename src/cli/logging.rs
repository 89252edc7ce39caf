//! The log, on stderr: for a terminal, for journald, or as JSON.

use std::{fmt::Display, io::IsTerminal, os::unix::fs::MetadataExt, sync::OnceLock};

use tracing::{Event, Level, Subscriber, level_filters::LevelFilter};
use tracing_subscriber::{
    Registry,
    filter::Targets,
    fmt::{self, FmtContext, FormatEvent, FormatFields, format::Writer},
    prelude::*,
    registry::LookupSpan,
    reload,
};

use super::output;
use crate::settings::{Log, LogFormat};

/// Set once the settings have been read.
static FORMAT: OnceLock<LogFormat> = OnceLock::new();

pub struct Logging(reload::Handle<Targets, Registry>);

impl Logging {
    pub fn start(settings: &Log) -> Self {
        let (filter, handle) = reload::Layer::new(filter(settings));
        let layer = fmt::layer()
            .with_writer(std::io::stderr)
            .with_ansi(false)
            .with_target(false)
            .log_internal_errors(false);
        let layer = match FORMAT.get_or_init(|| settings.format) {
            LogFormat::Json => layer
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .boxed(),
            LogFormat::Text if is_journal() => layer.event_format(Journal).boxed(),
            LogFormat::Text => layer
                .with_writer(on_a_clear_line)
                .with_ansi(has_colour())
                .boxed(),
        };
        tracing_subscriber::registry()
            .with(filter)
            .with(layer)
            .init();
        Self(handle)
    }

    pub fn reload(&self, settings: &Log) {
        let _ = self.0.reload(filter(settings));
    }
}

/// The error that ends the process, in the log's form but whatever its level.
pub fn fatal(error: impl Display) {
    match FORMAT.get() {
        Some(LogFormat::Json) => output::complain(serde_json::json!({
            "timestamp": jiff::Timestamp::now().to_string(),
            "level": "ERROR",
            "message": error.to_string(),
        })),
        _ if is_journal() => {
            output::complain(prioritised(Level::ERROR, &error.to_string()).trim_end())
        }
        _ => output::complain(format_args!("idmill: {error}")),
    }
}

/// Only idmill's own events: the driver's could hold connection options.
fn filter(settings: &Log) -> Targets {
    let mut level = settings.level.0;
    if output::is_quiet() {
        level = level.min(LevelFilter::ERROR);
    }
    Targets::new().with_target(env!("CARGO_CRATE_NAME"), level)
}

/// With `--inline` a progress bar may be on the terminal's last line. It draws itself again.
fn on_a_clear_line() -> std::io::Stderr {
    let mut stderr = std::io::stderr();
    if stderr.is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb") {
        let _ = std::io::Write::write_all(&mut stderr, b"\r\x1b[2K");
    }
    stderr
}

fn has_colour() -> bool {
    std::io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// The variable is inherited, so it counts only if it names our own stderr.
fn is_journal() -> bool {
    let own = std::fs::metadata("/dev/stderr").map(|file| format!("{}:{}", file.dev(), file.ino()));
    own.is_ok_and(|own| std::env::var("JOURNAL_STREAM") == Ok(own))
}

/// journald adds the time, and reads a syslog priority from the start of each line.
struct Journal;

impl<S, N> FormatEvent<S, N> for Journal
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> std::fmt::Result {
        let mut text = String::new();
        let plain = fmt::format()
            .without_time()
            .with_level(false)
            .with_target(false);
        plain.format_event(context, Writer::new(&mut text), event)?;
        writer.write_str(&prioritised(*event.metadata().level(), &text))
    }
}

fn prioritised(level: Level, text: &str) -> String {
    let priority = match level {
        Level::ERROR => 3,
        Level::WARN => 4,
        Level::INFO => 6,
        _ => 7,
    };
    text.lines()
        .map(|line| format!("<{priority}>{line}\n"))
        .collect()
}
