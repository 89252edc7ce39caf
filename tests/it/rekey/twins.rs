//! Two copies of a schema: one is rekeyed, and the other shows what it should then hold.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::expected::Expected;
use super::picture::{self, assert_same};
use crate::support::{Action, Conn, Daemon, Db, Flavour, Idmill, Proxy, wait_for};

/// A parent, a child, an outside table on either side, a CHECK, a trigger and a view.
pub const SHOP: &str = "
    CREATE TABLE store (id INT PRIMARY KEY);
    CREATE TABLE customer (
      id INT AUTO_INCREMENT PRIMARY KEY, store_id INT NOT NULL, name VARCHAR(40) NOT NULL UNIQUE,
      score FLOAT NULL, notes JSON NULL, CONSTRAINT named CHECK (name <> ''),
      FOREIGN KEY (store_id) REFERENCES store (id));
    CREATE TABLE orders (
      id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT NULL, total INT NOT NULL DEFAULT 0,
      CONSTRAINT whose FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE);
    CREATE TABLE item (id INT PRIMARY KEY, order_id INT NOT NULL,
      FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
    CREATE TRIGGER double_total BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = NEW.total * 2;
    CREATE VIEW spending AS SELECT c.name, o.total FROM customer c JOIN orders o ON o.customer_id = c.id;
    INSERT INTO store VALUES (1), (2);
    INSERT INTO customer SELECT n + 1, 1, CONCAT('name', n + 1), 1.5, '{\"a\": 1.0}' FROM {numbers} WHERE n < 40;
    INSERT INTO orders SELECT n + 1, n MOD 40 + 1, n FROM {numbers} WHERE n < 120;
    INSERT INTO item SELECT n, n + 1 FROM {numbers} WHERE n < 50";

pub struct Twins {
    pub db: Db,
    /// Stands for `{a}` in SQL; `{b}` is a second schema with the same name and a 2.
    pub live: String,
    pub twin: String,
    /// The `table.column`s that the rekey should translate.
    pub mapped: Vec<String>,
    /// Whether old IDs match without regard to case.
    pub folds_case: bool,
}

#[derive(Clone, Default)]
pub struct Heard(Arc<Mutex<Vec<String>>>);

impl Heard {
    /// How many statements have held `marker`.
    pub fn count(&self, marker: &str) -> usize {
        let all = self.0.lock().unwrap();
        all.iter().filter(|text| text.contains(marker)).count()
    }

    /// Those from the last that holds `first` to the next that holds `last`.
    #[track_caller]
    pub fn between(&self, first: &str, last: &str) -> Vec<String> {
        let all = self.0.lock().unwrap();
        let rest = &all[all.iter().rposition(|text| text.contains(first)).unwrap()..];
        rest[..=rest.iter().position(|text| text.contains(last)).unwrap()].to_vec()
    }
}

impl Deref for Twins {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl From<Flavour> for Twins {
    fn from(flavour: Flavour) -> Self {
        Self::shop(flavour.into())
    }
}

impl Twins {
    pub fn new(db: Db, schema: &str, mapped: &[&str]) -> Self {
        db.migrate();
        let (live, twin) = (db.schema("live"), db.schema("twin"));
        for suffix in ["live2", "twin2"] {
            db.schema(suffix);
        }
        let mapped = mapped.iter().map(|&name| name.to_owned()).collect();
        let twins = Self {
            db,
            live,
            twin,
            mapped,
            folds_case: false,
        };
        twins.both(schema);
        twins
    }

    pub fn shop(db: Db) -> Self {
        Self::new(db, SHOP, &["customer.id", "orders.customer_id"])
    }

    /// `customer`, and tables `c0` and so on whose `p` refers to it. Each has the row 1.
    pub fn family(db: Db, children: usize) -> Self {
        let mut schema =
            "CREATE TABLE customer (id INT PRIMARY KEY); INSERT INTO customer VALUES (1)"
                .to_owned();
        let mut mapped = vec!["customer.id".to_owned()];
        for n in 0..children {
            schema += &format!(
            "; CREATE TABLE c{n} (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES customer (id));
             INSERT INTO c{n} VALUES (1, 1)"
        );
            mapped.push(format!("c{n}.p"));
        }
        Self::new(
            db,
            &schema,
            &Vec::from_iter(mapped.iter().map(String::as_str)),
        )
    }

    pub fn expand(&self, schema: &str, sql: &str) -> String {
        let numbers = format!("{}.id_numbers", self.name);
        sql.replace("{a}", schema)
            .replace("{b}", &format!("{schema}2"))
            .replace("{numbers}", &numbers)
    }

    /// A connection to one of the two schemas, at a fixed time so that timestamps agree.
    pub fn session(&self, schema: &str) -> Conn {
        let conn = self.connect();
        conn.exec(format!("USE {schema}; SET timestamp = 1700000000"));
        conn
    }

    #[track_caller]
    pub fn both(&self, sql: &str) {
        for schema in [&self.live, &self.twin] {
            self.session(schema).exec(self.expand(schema, sql));
        }
    }

    /// The binary, with chunks of a few rows so that every table takes several.
    pub fn idmill(&self, arguments: &[&str]) -> Idmill {
        self.db
            .idmill(arguments)
            .set("tables.chunk_time", "1ms")
            .set("tables.max_threads_running", "0")
    }

    /// The same for a command line whose arguments hold no spaces.
    pub fn command_line(&self, line: &str) -> Idmill {
        self.idmill(&Vec::from_iter(line.split_whitespace()))
    }

    /// Enqueues a rekey. The table defaults to `customer`.
    pub fn enqueue(&self, mut spec: Value) -> i64 {
        if spec["table"].is_null() && spec["keys"].is_null() {
            spec["table"] = json!("{a}.customer");
        }
        self.enqueue_exactly(&spec)
    }

    pub fn enqueue_exactly(&self, spec: &Value) -> i64 {
        self.enqueue_as("rekey", spec)
    }

    pub fn enqueue_as(&self, kind: &str, spec: &Value) -> i64 {
        let spec = self
            .expand(&self.live, &spec.to_string())
            .replace('\\', "\\\\")
            .replace('\'', "''");
        self.insert(format!(
            "INSERT INTO id_jobs (kind, spec) VALUES ('{kind}', '{spec}')"
        ))
    }

    pub fn command(&self, job: i64, command: &str) {
        self.exec(format!(
            "UPDATE id_jobs SET command = '{command}' WHERE id = {job}"
        ));
    }

    pub fn field(&self, job: i64, expression: &str) -> String {
        self.text(format!(
            "SELECT COALESCE({expression}, '') FROM id_jobs j
             LEFT JOIN id_job_checkpoints c ON c.job_id = j.id WHERE j.id = {job}"
        ))
    }

    #[track_caller]
    pub fn wait(&self, job: i64, state: &str) {
        wait_state(self, job, state);
    }

    #[track_caller]
    pub fn assert_fails(&self, job: i64, code: &str, phrases: &[&str]) {
        self.wait(job, "failed");
        let error = self.field(job, "j.error");
        assert_eq!(self.field(job, "j.error_code"), code, "{error}");
        for phrase in phrases {
            assert!(
                error.contains(&self.expand(&self.live, phrase)),
                "no {phrase:?} in: {error}"
            );
        }
    }

    /// A daemon behind a proxy. Just before the first statement that holds `marker` reaches the
    /// server, `action` runs on a connection to idmill's database. The test fails if no statement
    /// has held it by the time the proxy is dropped.
    pub fn daemon_until(
        &self,
        marker: &'static str,
        action: impl Fn(&Conn) -> Action + Send + Sync + 'static,
    ) -> (Daemon, Proxy) {
        let (proxy, conn) = (Proxy::new(&self.url()), self.connect());
        proxy.before(marker, move |earlier| match earlier {
            0 => action(&conn),
            _ => Action::Forward,
        });
        (self.idmill(&["run"]).url(&proxy.url()).spawn(), proxy)
    }

    /// A proxy that lists the statements which pass through it.
    pub fn listening_proxy(&self) -> (Proxy, Heard) {
        let (proxy, heard) = (Proxy::new(&self.url()), Heard::default());
        let list = heard.clone();
        proxy.listen(move |text| list.0.lock().unwrap().push(text.to_owned()));
        (proxy, heard)
    }

    /// How many triggers of idmill's the application's tables have.
    pub fn own_triggers(&self) -> i64 {
        self.int(format!(
            "SELECT COUNT(*) FROM information_schema.triggers WHERE trigger_schema = '{}'
               AND LEFT(trigger_name, 8) = '_idmill_' AND LEFT(event_object_table, 8) <> '_idmill_'",
            self.live
        ))
    }

    /// Runs a daemon that dies just before the first statement that holds `marker`.
    pub fn kill_daemon_before(&self, marker: &'static str) {
        let (mut daemon, proxy) = self.daemon_until(marker, |_| Action::Stall);
        proxy.wait_for_hooks();
        daemon.kill();
        proxy.cut_all();
    }

    /// Both schemas' versions of `sql`, as one transaction.
    pub fn transaction(&self, sql: &str) -> String {
        format!(
            "START TRANSACTION; {}; {}",
            self.expand(&self.live, sql),
            self.expand(&self.twin, sql)
        )
    }

    /// Cleans the jobs, and asserts that the schema equals its twin through their maps. Each job
    /// comes with the columns that it translates.
    #[track_caller]
    pub fn assert_rekeyed_by(&self, jobs: &[(i64, &[String])]) {
        jobs.iter().for_each(|(job, _)| self.finish(*job));
        self.assert_equal(&Expected::plain(jobs));
    }

    /// The same for a job whose columns hold IDs in any form, as a case of `tests/shapes` has them.
    #[track_caller]
    pub fn assert_rekeyed_as(&self, job: i64, case: &Value) {
        self.finish(job);
        self.assert_equal(&Expected::of(job, case));
    }

    /// Waits until the job is done, and cleans it.
    #[track_caller]
    pub fn finish(&self, job: i64) {
        self.wait(job, "done");
        self.idmill(&["job", "clean", &job.to_string()]).succeeds();
    }

    #[track_caller]
    pub fn assert_rekeyed(&self, job: i64) {
        self.assert_rekeyed_by(&[(job, &self.mapped)]);
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        self.assert_equal(&Expected::default());
        assert_eq!(self.lines("SHOW TABLES LIKE 'id\\_map\\_%'"), [""; 0]);
    }

    #[track_caller]
    pub fn assert_equal(&self, expected: &Expected) {
        let (mapped, decoded) = (expected.bigints(), expected.decoded());
        let new_types = expected.new_types(self, &self.live);
        let translate = expected.translator(self, self.folds_case);
        for suffix in ["", "2"] {
            let (live, twin) = (
                format!("{}{suffix}", self.live),
                format!("{}{suffix}", self.twin),
            );
            let wanted = picture::catalogue(self, &twin, &mapped, &new_types, false);
            let found = picture::catalogue(self, &live, &mapped, &[], true);
            let found = picture::detached(self, &live, found, &expected.attached);
            let wanted: Vec<String> = wanted
                .iter()
                .map(|line| line.replace(&self.twin, &self.live))
                .collect();
            assert_same("the catalogue differs", &found, &wanted);
            let wanted = picture::translated_rows(self, &twin, &decoded, |cell, row| {
                expected.fold(cell, translate(cell, row))
            });
            assert_same(
                "the rows differ",
                &picture::translated_rows(self, &live, &decoded, |cell, _| {
                    expected.fold(cell, cell.value.clone())
                }),
                &wanted,
            );
        }
        let leftovers = self.lines(
            "SHOW TABLES LIKE 'id\\_log\\_%'; SHOW TABLES LIKE 'id\\_work\\_%';
             SHOW TABLES LIKE 'id\\_gate\\_%'; SHOW TABLES LIKE 'id\\_stale\\_%'; SELECT * FROM id_job_claims;
             SHOW TABLES LIKE 'id\\_summary\\_%';
             SHOW PROCEDURE STATUS WHERE db = DATABASE() AND name REGEXP '^id_(log|gate)_';
             SELECT schema_name FROM information_schema.schemata
             WHERE schema_name LIKE CONCAT('idmill\\_work\\_%\\_', LEFT(SHA2(DATABASE(), 256), 4), '\\_%')",
        );
        assert_eq!(leftovers, [""; 0]);
    }
}

/// Fails at once, with the job's error, if it ends in another state.
#[track_caller]
pub fn wait_state(conn: &Conn, job: i64, wanted: &str) {
    let line = wait_for(&format!("job {job} to be {wanted}"), || {
        let line = conn
            .lines(format!(
                "SELECT state, command, error FROM id_jobs WHERE id = {job}"
            ))
            .remove(0);
        let is_at = |state: &str| line.starts_with(&format!("{state} NULL"));
        [wanted, "done", "failed", "cancelled"]
            .into_iter()
            .any(is_at)
            .then_some(line)
    });
    assert!(
        line.starts_with(wanted),
        "job {job} is not {wanted}: {line}"
    );
}

/// The shadow of the key's own table, wherever it was built.
pub fn shadow(conn: &Conn, job: i64) -> String {
    let digest = conn.text("SELECT LEFT(SHA2(DATABASE(), 256), 4)");
    conn.text(format!(
        "SELECT CONCAT(table_schema, '.', table_name) FROM information_schema.tables
         WHERE table_name = '_idmill_{job}_{digest}_new0'"
    ))
}
