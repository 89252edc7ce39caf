//! The log, on stderr.

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Registry, filter::Targets, fmt, prelude::*, reload};

use super::output;
use crate::settings::Log;

pub struct Logging(reload::Handle<Targets, Registry>);

impl Logging {
    pub fn start(settings: &Log) -> Self {
        let (filter, handle) = reload::Layer::new(filter(settings));
        let format = fmt::layer()
            .with_writer(std::io::stderr)
            .with_ansi(std::io::stderr().is_terminal())
            .with_target(false)
            .log_internal_errors(false);
        tracing_subscriber::registry()
            .with(filter)
            .with(format)
            .init();
        Self(handle)
    }

    pub fn reload(&self, settings: &Log) {
        let _ = self.0.reload(filter(settings));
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
