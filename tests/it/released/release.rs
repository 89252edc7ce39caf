//! The folder of one release.

use std::path::{Path, PathBuf};

use super::fixture;
use crate::{
    rekey::Twins,
    support::{Db, Flavour, repository},
};

/// The release that ran every table job in UTC.
pub const FIRST: &str = "0.1.0";

/// The fixture that all others of a server start from: what `migrate` created.
pub const SCHEMA: &str = "schema";

pub struct Release(pub PathBuf);

fn root() -> PathBuf {
    repository().join("tests/fixtures")
}

impl Release {
    pub fn named(version: &str) -> Self {
        Self(root().join(version))
    }

    /// Names each release as its turn comes, for the output of a test that fails.
    pub fn all() -> impl Iterator<Item = Self> {
        let entries = std::fs::read_dir(root()).unwrap();
        let mut folders = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        folders.retain(|path| path.is_dir());
        folders.sort();
        assert!(folders.contains(&Self::named(FIRST).0));
        let announce = |folder: &PathBuf| eprintln!("--- {} ---", folder.display());
        folders.into_iter().inspect(announce).map(Self)
    }

    /// All but the [`FIRST`].
    pub fn later() -> Vec<Self> {
        let later = Vec::from_iter(Self::all().filter(|release| !release.0.ends_with(FIRST)));
        assert!(!later.is_empty());
        later
    }

    pub fn fixture(&self, flavour: Flavour, name: &str) -> PathBuf {
        self.0
            .join(format!("{flavour:?}/{name}.sql").to_lowercase())
    }

    pub fn facts(&self, subject: &str) -> PathBuf {
        self.0.join(format!("interface/{subject}.txt"))
    }

    /// A new database as the release left it. The rekey should translate the columns `mapped`.
    pub fn restore(&self, flavour: Flavour, name: &str, mapped: &[&str]) -> Twins {
        let db = Db::from(flavour);
        for name in [SCHEMA, name] {
            fixture::load(&db, &read(&self.fixture(flavour, name)));
        }
        twins(db, mapped)
    }

    /// The same after today's `idmill migrate`.
    pub fn upgrade(&self, flavour: Flavour, name: &str, mapped: &[&str]) -> Twins {
        let twins = self.restore(flavour, name, mapped);
        twins.command_line("migrate").succeeds();
        twins
    }
}

/// Unlike [`Twins::new`], this neither migrates nor creates anything.
pub fn twins(db: Db, mapped: &[&str]) -> Twins {
    Twins {
        live: format!("{}_live", db.name),
        twin: format!("{}_twin", db.name),
        mapped: mapped.iter().map(|&name| name.to_owned()).collect(),
        folds_case: false,
        db,
    }
}

pub fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
