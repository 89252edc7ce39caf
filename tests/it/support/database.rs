//! A database of one test's own.

use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use super::{Capture, Conn, Daemon, Flavour, Hostile, Idmill, Server};

/// An empty database, dropped with this value, as is every schema named after it.
/// It dereferences to a connection to it.
pub struct Db {
    pub name: String,
    pub server: Server,
    pub capture: Option<Capture>,
    conn: Conn,
    /// Statements that remove what the test made outside the database.
    undo: Mutex<Vec<String>>,
}

impl Db {
    #[track_caller]
    pub(super) fn create(server: &Server) -> Self {
        let name = format!("it{:010x}", fastrand::Rng::new().u64(..1 << 40));
        let conn = server.connect();
        conn.exec(format!("CREATE DATABASE {name}; USE {name}"));
        Self {
            undo: Mutex::default(),
            name,
            server: server.clone(),
            capture: Capture::chosen(),
            conn,
        }
    }

    pub fn flavour(&self) -> Flavour {
        self.server.flavour
    }

    pub fn url(&self) -> String {
        let mut url = self.server.url.clone();
        url.set_path(&self.name);
        url.into()
    }

    /// A further connection to this database.
    #[track_caller]
    pub fn connect(&self) -> Conn {
        Conn::open(&self.url())
    }

    /// Replaces the connection, after the server was restarted.
    #[track_caller]
    pub fn reconnect(&mut self) {
        self.conn = self.connect();
    }

    /// Creates the schema `<this database>_<suffix>` and returns its name.
    #[track_caller]
    pub fn schema(&self, suffix: &str) -> String {
        let name = format!("{}_{suffix}", self.name);
        self.exec(format!("CREATE DATABASE `{name}`"));
        name
    }

    /// Creates the account `<this database>_<suffix>` with each of `grants`, such as
    /// `ALL ON db.*`, and returns this database's URL for it.
    #[track_caller]
    pub fn account(&self, suffix: &str, password: &str, grants: &[&str]) -> String {
        let user = format!("{}_{suffix}", self.name);
        self.exec(format!("CREATE USER {user} IDENTIFIED BY '{password}'"));
        self.afterwards(format!("DROP USER {user}"));
        for grant in grants {
            self.exec(format!("GRANT {grant} TO {user}"));
        }
        let mut url: url::Url = self.url().parse().unwrap();
        url.set_username(&user).unwrap();
        url.set_password(Some(password).filter(|text| !text.is_empty()))
            .unwrap();
        url.into()
    }

    /// Runs a statement when the test ends.
    pub fn afterwards(&self, sql: String) {
        self.undo.lock().unwrap().push(sql);
    }

    /// The binary, set up for this database. Table jobs may touch the schemas from [`Db::schema`].
    pub fn idmill(&self, arguments: &[&str]) -> Idmill {
        self.set_up(Idmill::new(arguments))
    }

    /// The same for any build.
    pub fn set_up(&self, idmill: Idmill) -> Idmill {
        let idmill = idmill
            .url(&self.url())
            .set("tables.allow", format!("{}_*.*", self.name));
        match self.capture {
            Some(capture) => idmill.set("tables.capture", capture.setting()),
            None => idmill,
        }
    }

    /// The same for a command line whose arguments hold no spaces.
    pub fn command(&self, line: &str) -> Idmill {
        self.idmill(&Vec::from_iter(line.split_whitespace()))
    }

    /// Runs `idmill migrate --worker-id 1`.
    #[track_caller]
    pub fn migrate(&self) {
        self.idmill(&["migrate", "--worker-id", "1"]).succeeds();
    }

    /// Starts `idmill run`.
    pub fn daemon(&self) -> Daemon {
        self.idmill(&["run"]).spawn()
    }

    /// Runs `idmill run --drain`. It has one worker, since a second could fill a later job first.
    #[track_caller]
    pub fn drain(&self) {
        let drain = self.idmill(&["run", "--drain"]);
        drain.set("queue.workers", "1").succeeds();
    }
}

impl From<Flavour> for Db {
    fn from(flavour: Flavour) -> Self {
        Server::shared(flavour).database()
    }
}

impl From<Hostile> for Db {
    fn from(Hostile(flavour): Hostile) -> Self {
        Server::hostile(flavour).database()
    }
}

impl Deref for Db {
    type Target = Conn;

    fn deref(&self) -> &Conn {
        &self.conn
    }
}

impl Drop for Db {
    /// Best effort: the test may have killed the server, or failed with locks held.
    fn drop(&mut self) {
        let _ = self.conn.try_exec("ROLLBACK; UNLOCK TABLES");
        let Ok(conn) = Conn::try_open(self.server.url.as_str()) else {
            return;
        };
        let _ = conn.try_exec("SET foreign_key_checks = 0, lock_wait_timeout = 10");
        let schemas = conn.try_rows(format!("SHOW DATABASES LIKE '%{}%'", self.name));
        for name in schemas.into_iter().flatten().flatten().flatten() {
            let _ = conn.try_exec(format!("DROP DATABASE `{}`", name.replace('`', "``")));
        }
        for sql in self.undo.get_mut().unwrap_or_else(PoisonError::into_inner) {
            let _ = conn.try_exec(sql);
        }
    }
}
