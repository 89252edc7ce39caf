//! Steps and checks that the tests of every kind share.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::rekey::Twins;
use crate::rekey::expected::Expected;
use crate::rekey::picture::{self, assert_same};
use crate::support::{Conn, Db, Flavour, Row};

/// The counter of `customer` is at 21, though its highest key is 12.
const PAIR: &str = "
    CREATE TABLE customer (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE) AUTO_INCREMENT = 21;
    CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT NULL, total INT NOT NULL DEFAULT 0,
      CONSTRAINT whose FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TRIGGER double_total BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = NEW.total * 2;
    INSERT INTO customer SELECT n + 1, CONCAT('name', n + 1) FROM {numbers} WHERE n < 12;
    INSERT INTO orders SELECT n + 1, n MOD 12 + 1, n FROM {numbers} WHERE n < 24";

/// References that no foreign key declares, to add to [`Twins::pair`].
pub const AUDIT: &str = "
    CREATE TABLE audit (id INT PRIMARY KEY, customer_id INT NULL, list VARCHAR(255) NULL);
    INSERT INTO audit SELECT id, id, CONCAT(id, ',1') FROM customer";

/// Whether the generator `rows` could have issued it.
pub fn is_from_rows(id: i64) -> bool {
    id > 1 << 50 && (id >> 12) & 1023 == 2
}

/// `spec` with the fields of `more`.
pub fn merged(spec: &Value, more: Value) -> Value {
    let mut fields = spec.as_object().unwrap().clone();
    fields.extend(more.as_object().unwrap().clone());
    fields.into()
}

/// The spec for the key of `customer`.
pub fn customer(more: Value) -> Value {
    merged(&json!({"table": "{a}.customer"}), more)
}

/// A text with its lines joined, since plans are wrapped.
pub fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

impl Twins {
    /// `customer` and `orders`, and the lockfree generator `rows`.
    pub fn pair(db: Db) -> Self {
        let twins = Self::new(db, PAIR, &["customer.id", "orders.customer_id"]);
        twins.add_rows_generator();
        twins
    }

    pub fn add_rows_generator(&self) {
        self.add_generator("rows --kind lockfree --worker-id 2");
    }

    /// A connection to the schema that the jobs change.
    pub fn app(&self) -> Conn {
        self.session(&self.live)
    }

    /// The binary, with `{a}` expanded.
    pub fn cli(&self, line: &str) -> crate::support::Idmill {
        self.command_line(&self.expand(&self.live, line))
    }

    #[track_caller]
    pub fn work(&self) {
        self.idmill(&["run", "--drain"]).succeeds();
    }

    /// Takes a job up to its cut-over.
    #[track_caller]
    pub fn prepare(&self, kind: &str, spec: Value) -> i64 {
        let job = self.enqueue_as(kind, &spec);
        self.work();
        self.wait(job, "ready");
        job
    }

    #[track_caller]
    pub fn cut_over(&self, job: i64) {
        self.command(job, "cutover");
        self.work();
        self.assert_done(job);
    }

    /// Takes a job through its cut-over.
    #[track_caller]
    pub fn complete(&self, kind: &str, spec: Value) -> i64 {
        let job = self.enqueue_as(kind, &merged(&spec, json!({"cutover": "auto"})));
        self.work();
        self.assert_done(job);
        job
    }

    /// A job that is done has an error if it left a definition otherwise than it meant to.
    #[track_caller]
    pub fn assert_done(&self, job: i64) {
        self.wait(job, "done");
        assert_eq!(self.field(job, "j.error"), "");
    }

    /// The job fails with this code and these phrases, and changes nothing.
    #[track_caller]
    pub fn refuses(&self, kind: &str, spec: Value, code: &str, phrases: &[&str]) {
        let before = self.everything();
        let job = self.enqueue_as(kind, &spec);
        self.work();
        println!("{kind} {spec}: {}", self.field(job, "j.error"));
        self.assert_fails(job, code, phrases);
        self.assert_still(&before);
    }

    /// The definitions and rows of the application, and the tables and maps of idmill.
    pub fn everything(&self) -> Vec<String> {
        let mut lines = picture::rows(self, &self.live);
        lines.extend(picture::catalogue(self, &self.live, &[], &[], true));
        lines.extend(self.lines("SHOW TABLES; SELECT * FROM id_maps; SELECT * FROM id_job_claims"));
        lines
    }

    #[track_caller]
    pub fn assert_still(&self, before: &[String]) {
        assert_same("something has changed", &self.everything(), before);
    }

    #[track_caller]
    pub fn new_id(&self, job: i64, old: i64) -> i64 {
        self.int(format!(
            "SELECT new_id FROM id_map_{job} WHERE old_id = {old}"
        ))
    }

    /// Creates a map of the user's in a schema of its own, and returns its name.
    pub fn own_map(&self, name: &str, definition: &str) -> String {
        let schema = format!("{}_maps", self.name);
        self.exec(format!(
            "CREATE DATABASE IF NOT EXISTS {schema}; DROP TABLE IF EXISTS {schema}.{name};
             CREATE TABLE {schema}.{name} {definition}"
        ));
        format!("{schema}.{name}")
    }

    /// A map of the user's that adds `offset` to each key of `customer`.
    pub fn shifting_map(&self, offset: i64) -> String {
        let definition = format!(
            "(old_id INT PRIMARY KEY, new_id BIGINT NOT NULL UNIQUE)
             SELECT id AS old_id, id + {offset} AS new_id FROM {}.customer",
            self.live
        );
        self.own_map("shift", &definition)
    }

    pub fn own_map_rows(&self) -> Vec<String> {
        let schema = format!("{}_maps", self.name);
        let mut lines = picture::rows(self, &schema);
        lines.extend(picture::catalogue(self, &schema, &[], &[], true));
        lines
    }

    /// The triggers that idmill has on the application's tables, as `table TIMING EVENT role`. The
    /// role is `attach`, `translate` or the whole name.
    pub fn lasting_triggers(&self) -> Vec<String> {
        let rows = self.rows(format!(
            "SELECT event_object_table, action_timing, event_manipulation,
                    CASE WHEN trigger_name REGEXP '_(before|after)$' THEN 'attach'
                         WHEN trigger_name REGEXP '_old[0-9]+_[0-9]+$' THEN 'translate' ELSE trigger_name END
             FROM information_schema.triggers WHERE trigger_schema = '{}' AND trigger_name LIKE '%idmill%'
             ORDER BY event_object_table, action_timing = 'AFTER', action_order",
            self.live
        ));
        let line = |row: Row| Vec::from_iter(row.into_iter().flatten()).join(" ");
        rows.into_iter().map(line).collect()
    }

    /// Each attached table with its state, as `status` has them.
    #[track_caller]
    pub fn attachments(&self) -> Vec<String> {
        let status = self.cli("status --json").succeeds().json();
        let line = |entry: &Value| {
            let [table, state] = ["table", "state"].map(|field| entry[field].as_str().unwrap());
            format!("{} {state}", table.split_once('.').unwrap().1)
        };
        let entries = status["attached"].as_array().into_iter().flatten();
        entries.map(line).collect()
    }

    /// The type that a widen should give an integer column.
    pub fn bigint_like(&self, column_type: &str) -> String {
        let name = match self.flavour() {
            Flavour::MySql => "bigint",
            Flavour::MariaDb => "bigint(20)",
        };
        match column_type.contains("unsigned") {
            true => format!("{name} unsigned"),
            false => name.to_owned(),
        }
    }

    /// What a widen of the integer columns in `mapped` should leave.
    pub fn widened(&self) -> Expected {
        let retype = |column: &String| {
            let old = picture::locate(self, &self.twin, column).column_type;
            (column.clone(), self.bigint_like(&old))
        };
        Expected::retyped(BTreeMap::from_iter(self.mapped.iter().map(retype)))
    }

    #[track_caller]
    pub fn assert_same_counters(&self) {
        for suffix in ["", "2"] {
            let [live, twin] = [&self.live, &self.twin]
                .map(|schema| picture::counters(self, &format!("{schema}{suffix}")));
            assert_same("the counters differ", &live, &twin);
        }
    }

    /// Cleans the jobs, and asserts that the schema equals its twin, counters included.
    #[track_caller]
    pub fn assert_restored(&self, jobs: &[i64]) {
        jobs.iter().for_each(|job| self.finish(*job));
        self.assert_equal(&Expected::default());
        self.assert_same_counters();
        assert_eq!(self.attachments(), [""; 0]);
    }
}
