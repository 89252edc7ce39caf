//! What the commands that use the database share.

use std::path::{Path, PathBuf};

use super::logging::Logging;
use crate::{
    daemon::signals,
    db::{Conn, Database, migrate},
    error::{Error, Result},
    settings::{self, Settings},
    work::Context,
};

pub struct App {
    pub context: Context,
    pub json: bool,
    config: Option<PathBuf>,
    logging: Logging,
}

impl App {
    pub fn new(config: Option<PathBuf>, json: bool) -> Result<Self> {
        let settings = load(config.as_deref())?;
        Ok(Self {
            logging: Logging::start(&settings.log),
            context: Context::new(settings)?,
            json,
            config,
        })
    }

    /// A connection to a migrated database that accepts writes.
    pub async fn connect(&self) -> Result<Conn> {
        connect(&self.context.database).await
    }

    pub async fn connect_for_reading(&self) -> Result<Conn> {
        connect(&self.context.database.for_reading()).await
    }

    /// Runs work that must stop at a safe point when a signal comes.
    pub async fn with_signals<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        signals::handling(&self.context, || self.reload(), work).await
    }

    fn reload(&self) {
        match load(self.config.as_deref()) {
            Ok(settings) => {
                self.logging.reload(&settings.log);
                self.context.reload(&settings);
                tracing::info!("reloaded the log level and the throttles");
            }
            Err(error) => tracing::error!("kept the old settings: {error}"),
        }
    }
}

async fn connect(database: &Database) -> Result<Conn> {
    let mut conn = database.connect().await?;
    migrate::require_current(&mut conn).await?;
    Ok(conn)
}

fn load(config: Option<&Path>) -> Result<Settings> {
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy().into_owned();
        match value.into_string() {
            Ok(value) => variables.push((name, value)),
            Err(_) if name.starts_with("IDMILL_") => {
                return Err(Error::Config(format!("the variable {name} is not UTF-8")));
            }
            Err(_) => {}
        }
    }
    settings::load(config, variables)
}
