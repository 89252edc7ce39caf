//! Where a server is.

use url::Url;

use super::{Conn, Db};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    MySql,
    MariaDb,
}

/// The shared server of that flavour whose defaults are hostile: a time zone with daylight saving,
/// non-strict mode and the old TIMESTAMP defaults.
pub struct Hostile(pub Flavour);

/// A running server, and an account on it that may do anything.
#[derive(Clone, Debug)]
pub struct Server {
    pub flavour: Flavour,
    pub url: Url,
}

impl Server {
    /// The server that all tests share. They must neither stop nor reconfigure it.
    pub fn shared(flavour: Flavour) -> Self {
        Self::named_by("IDMILL_TEST", flavour)
    }

    /// The same for [`Hostile`].
    pub fn hostile(flavour: Flavour) -> Self {
        Self::named_by("IDMILL_TEST_HOSTILE", flavour)
    }

    fn named_by(prefix: &str, flavour: Flavour) -> Self {
        let variable = format!("{prefix}_{flavour:?}_URL").to_uppercase();
        let url = std::env::var(&variable).unwrap_or_else(|_| {
            panic!("{variable} is not set: run scripts/test, which starts the servers")
        });
        let url = url
            .parse()
            .unwrap_or_else(|error| panic!("{variable} is not a URL: {error}"));
        Self { flavour, url }
    }

    /// A connection with no current database.
    #[track_caller]
    pub fn connect(&self) -> Conn {
        Conn::open(self.url.as_str())
    }

    /// A new, empty database.
    #[track_caller]
    pub fn database(&self) -> Db {
        Db::create(self)
    }

    pub fn port(&self) -> u16 {
        self.url.port().unwrap_or(3306)
    }
}
