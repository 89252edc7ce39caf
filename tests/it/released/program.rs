//! A build of idmill: today's, or that of a release which is being recorded.

use std::{path::PathBuf, process::Command};

use super::release::FIRST;
use crate::support::{Db, Idmill, repository};

pub struct Program {
    pub binary: PathBuf,
    /// The checkout that it was built from.
    pub source: PathBuf,
}

impl Program {
    pub fn today() -> Self {
        Self {
            binary: env!("CARGO_BIN_EXE_idmill").into(),
            source: repository().into(),
        }
    }

    /// For a command line whose arguments hold no spaces.
    pub fn command(&self, line: &str) -> Idmill {
        let mut command = Command::new(&self.binary);
        command.args(line.split_whitespace()).env_clear();
        Idmill(command)
    }

    /// The same, set up for `db` and with chunks of a few rows. `{db}` stands for its name.
    pub fn on(&self, db: &Db, line: &str) -> Idmill {
        db.set_up(self.command(&line.replace("{db}", &db.name)))
            .set("tables.chunk_time", "1ms")
            .set("tables.max_threads_running", "0")
    }

    pub fn is_first(&self) -> bool {
        self.version() == FIRST
    }

    pub fn version(&self) -> String {
        let line = self.command("--version").succeeds().stdout;
        line.split_whitespace().last().unwrap().to_owned()
    }
}
