//! An installation of the release that is being recorded.

use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use super::dump::Dump;
use crate::{
    rekey::{Twins, picture},
    released::{program::Program, release},
    support::{Action, Capture, Conn, Db, Idmill, Proxy, wait_until},
};

pub struct Site<'a> {
    program: &'a Program,
    pub twins: Twins,
    /// The tables that `migrate` made.
    migrated: Vec<String>,
    /// The application's time zone.
    pub zone: &'static str,
}

impl Deref for Site<'_> {
    type Target = Twins;

    fn deref(&self) -> &Twins {
        &self.twins
    }
}

impl<'a> Site<'a> {
    pub fn install(program: &'a Program, mut db: Db) -> Self {
        // A dump holds the changes that triggers capture, and no binary log. The first release has no such setting.
        db.capture = (!program.is_first()).then_some(Capture::Triggers);
        program.on(&db, "migrate --worker-id 1").succeeds();
        db.schema("live");
        db.schema("twin");
        Self {
            program,
            migrated: picture::tables(&db, &db.name),
            twins: release::twins(db, &[]),
            zone: "+00:00",
        }
    }

    /// Sends each text to both schemas by itself, in the application's time zone.
    pub fn apply(&self, texts: &[&str]) {
        for schema in [&self.live, &self.twin] {
            let session = self.session(schema);
            session.exec(format!("SET time_zone = '{}'", self.zone));
            for text in texts {
                session.exec(self.expand(schema, text));
            }
        }
    }

    /// The release's binary. `{a}` stands for the live schema.
    pub fn released(&self, line: &str) -> Idmill {
        self.program.on(self, &self.expand(&self.live, line))
    }

    /// Runs a daemon, and kills it at the first statement before which `has_come` holds.
    pub fn kill_daemon_when(&self, has_come: impl Fn(&Conn) -> bool + Send + Sync + 'static) {
        let (proxy, conn) = (Proxy::new(&self.url()), self.connect());
        let is_over = Mutex::new(false);
        proxy.on_statement(move |_| {
            let mut is_over = is_over.lock().unwrap_or_else(PoisonError::into_inner);
            *is_over = *is_over || has_come(&conn);
            if *is_over {
                Action::Stall
            } else {
                Action::Forward
            }
        });
        let run = self.released("run").url(&proxy.url());
        // One worker, so that no statement of the job is under way when another is stopped.
        let mut daemon = run.set("tables.workers", "1").spawn();
        proxy.wait_for_hooks();
        daemon.kill();
        drop(proxy);
        let others = "SELECT 1 FROM information_schema.processlist
                      WHERE db = DATABASE() AND id <> CONNECTION_ID()";
        wait_until("the daemon's sessions to end", || {
            self.rows(others).is_empty()
        });
    }

    pub fn dump(&self) -> String {
        Dump::of_jobs(self, &self.migrated, self.zone)
    }
}
