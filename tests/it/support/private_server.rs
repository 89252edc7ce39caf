//! A server of one test's own, which it may kill or reconfigure.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Conn, Flavour, Server, wait_until};

/// Stopped and deleted when dropped. It dereferences to the [`Server`].
pub struct PrivateServer {
    name: String,
    options: Vec<String>,
    folder: TempDir,
    server: Option<Server>,
}

impl PrivateServer {
    /// Starts MySQL 8.4 or MariaDB with further server options.
    pub fn start(flavour: Flavour, options: &[&str]) -> Self {
        Self::of(flavour).launch(options)
    }

    /// A server that is not yet started, so that files can be put in its folder.
    pub fn of(flavour: Flavour) -> Self {
        Self::named(match flavour {
            Flavour::MySql => "mysql-8.4",
            Flavour::MariaDb => "mariadb",
        })
    }

    /// The same for any flavour of `scripts/server`, such as `mysql-5.7`.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            options: Vec::new(),
            folder: TempDir::with_prefix("idmill-server.").unwrap(),
            server: None,
        }
    }

    /// Lets [`PrivateServer::set_clock`] work.
    pub fn with_clock(self) -> Self {
        self.set_clock(0.0);
        self
    }

    pub fn launch(mut self, options: &[&str]) -> Self {
        self.options = options.iter().map(|&option| option.to_owned()).collect();
        let flavour = if self.name.starts_with("mysql") {
            Flavour::MySql
        } else {
            Flavour::MariaDb
        };
        let url = self.start_again().parse().unwrap();
        self.server = Some(Server { flavour, url });
        self
    }

    /// Starts it after [`PrivateServer::kill`], with the same data and port. Returns its URL.
    pub fn start_again(&self) -> String {
        let url = run(script()
            .args(["start", &self.name])
            .arg(self.folder())
            .args(&self.options));
        wait_until("the server to answer", || Conn::try_open(&url).is_ok());
        url
    }

    /// SIGKILL.
    pub fn kill(&self) {
        run(script().arg("kill").arg(self.folder()));
    }

    /// Makes it a replica of `primary`, from the start of its log.
    #[track_caller]
    pub fn replicate(&self, primary: &Server) {
        let (change, name) = match self.flavour {
            Flavour::MySql => ("CHANGE REPLICATION SOURCE TO", "SOURCE"),
            Flavour::MariaDb => ("CHANGE MASTER TO", "MASTER"),
        };
        self.connect().exec(format!(
            "{change} {name}_HOST = '127.0.0.1', {name}_PORT = {}, {name}_USER = 'root'; START REPLICA",
            primary.port()
        ));
    }

    /// Puts the server's clock `seconds` ahead of the true time.
    pub fn set_clock(&self, seconds: f64) {
        // The server reads the file at any moment, so it must never be half written.
        let next = self.folder().join("clock.next");
        std::fs::write(&next, format!("{seconds:+}\n")).unwrap();
        std::fs::rename(next, self.folder().join("clock")).unwrap();
    }

    /// What the server's own dump program prints.
    pub fn dump(&self, arguments: &[&str]) -> String {
        run(script().arg("dump").arg(self.folder()).args(arguments))
    }

    /// Feeds a dump to the server's own client.
    pub fn restore(&self, schema: &str, dump: &str) {
        let path = self.folder().join("dump.sql");
        std::fs::write(&path, dump).unwrap();
        let file = std::fs::File::open(path).unwrap();
        run(script()
            .arg("client")
            .arg(self.folder())
            .arg(schema)
            .stdin(file));
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn socket(&self) -> PathBuf {
        self.folder().join("sock")
    }
}

impl Deref for PrivateServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        self.server.as_ref().expect("the server was not launched")
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        let _ = script().arg("kill").arg(self.folder()).output();
        if std::thread::panicking() {
            let log = std::fs::read(self.folder().join("log")).unwrap_or_default();
            let end = String::from_utf8_lossy(&log[log.len().saturating_sub(1000)..]);
            eprintln!("--- {} ---\n{end}", self.name);
        }
    }
}

fn script() -> Command {
    Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/server"))
}

fn run(command: &mut Command) -> String {
    let output = command.output().expect("cannot run scripts/server");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
