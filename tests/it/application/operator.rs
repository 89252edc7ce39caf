//! Runs jobs on a daemon, and learns from its statements when it shut the application out.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::ledger::now;
use crate::rekey::wait_state;
use crate::support::*;

pub struct Operator<'a> {
    db: &'a Db,
    sent: Arc<Mutex<Vec<Sent>>>,
    _daemon: Daemon,
    _proxy: Proxy,
}

struct Sent {
    at: f64,
    connection: usize,
    text: String,
}

pub struct Cutover {
    /// From the statement that closes the gate until the one that opens it has been answered.
    pub gate: Option<Range<f64>>,
    /// When each `RENAME TABLE` was sent.
    pub renames: Vec<f64>,
}

impl<'a> Operator<'a> {
    /// With a lockfree generator, `rows`.
    pub fn new(db: &'a Db) -> Self {
        db.migrate();
        db.add_generator("rows --kind lockfree --worker-id 2");
        let (proxy, sent) = (Proxy::new(&db.url()), Arc::<Mutex<Vec<Sent>>>::default());
        let record = Arc::clone(&sent);
        proxy.on_every_statement(move |statement| {
            let (connection, text) = (statement.connection, statement.text.to_owned());
            record.lock().unwrap().push(Sent {
                at: now(),
                connection,
                text,
            });
            Action::Forward
        });
        // Neither other tests' transactions nor their load may make it close the gate twice.
        let daemon = (db.idmill(&["run"]).url(&proxy.url()))
            .set("tables.ignore_snapshots_of", db.server.url.username())
            .set("tables.gate_budget", "30s")
            .spawn();
        Self {
            db,
            sent,
            _daemon: daemon,
            _proxy: proxy,
        }
    }

    /// Returns the job's number once it is ready.
    pub fn prepare(&self, kind: &str, spec: &Value) -> i64 {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, spec.to_string()).unwrap();
        let command = self.db.idmill(&[kind, "--no-wait", "--spec"]);
        let job = command.arg(file.path()).succeeds().numbers()[0];
        wait_state(self.db, job, "ready");
        job
    }

    pub fn cut_over(&self, job: i64) -> Cutover {
        self.sent.lock().unwrap().clear();
        self.db.command(&format!("job cutover {job}")).succeeds();
        wait_state(self.db, job, "done");
        let sent = self.sent.lock().unwrap();
        let last = |verb: &str| {
            let is_it = |it: &Sent| it.text.contains(verb) && it.text.contains("gate:");
            sent.iter().rposition(is_it)
        };
        let gate = last("GET_LOCK(").map(|close| {
            let [open, later @ ..] = &sent[last("RELEASE_LOCK(").unwrap()..] else {
                unreachable!()
            };
            let next = later.iter().find(|it| it.connection == open.connection);
            sent[close].at..next.unwrap().at
        });
        let is_swap =
            |it: &&Sent| it.text.contains("RENAME TABLE") && it.text.contains("`shop_customer`");
        let renames = sent.iter().filter(is_swap).map(|it| it.at).collect();
        Cutover { gate, renames }
    }
}
