//! Runs the real binary.

use std::ffi::OsStr;
use std::process::Command;

use super::Daemon;

pub struct Idmill(pub Command);

#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Idmill {
    /// The binary with none of the caller's `IDMILL_*` variables.
    pub fn new(arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_idmill"));
        command.args(arguments).env_remove("NOTIFY_SOCKET");
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("IDMILL_") {
                command.env_remove(name);
            }
        }
        Self(command)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Gives a setting such as `database.timeout` through the environment.
    pub fn set(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let name = format!("IDMILL_{}", key.replace('.', "__").to_uppercase());
        self.env(&name, value)
    }

    pub fn url(self, url: &str) -> Self {
        self.set("database.url", url)
    }

    pub fn spawn(self) -> Daemon {
        Daemon::spawn(self.0)
    }

    /// Runs it to its end.
    #[track_caller]
    pub fn output(self) -> Output {
        self.spawn().wait()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        let mut process = self.spawn();
        let output = process.wait();
        assert_eq!(output.code, Some(code), "exit code");
        output
    }

    #[track_caller]
    pub fn succeeds(self) -> Output {
        self.exits(0)
    }
}

impl Output {
    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in: {}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("printed {:?}", self.stdout))
    }

    /// Standard output as one number a line.
    #[track_caller]
    pub fn numbers(&self) -> Vec<i64> {
        let parse = |line: &str| line.parse().unwrap_or_else(|_| panic!("printed {line:?}"));
        self.stdout.lines().map(parse).collect()
    }
}
