//! The exit code, and the fields that `--json` prints, in each of a row of situations.

use serde_json::Value;

use super::Facts;
use crate::{
    released::program::Program,
    support::{Db, Flavour, Idmill, Proxy},
};

/// A timer writes these, so a job that has not ended may or may not have them yet.
const PROGRESS: [&str; 3] = ["rows_done", "rows_total", "waiting_for"];

/// The label of a situation is in the records, so it must stay, and keep its meaning.
struct Tour<'a> {
    program: &'a Program,
    db: &'a Db,
    facts: Facts,
}

pub fn observe(program: &Program, flavour: Flavour) -> Facts {
    let db = Db::from(flavour);
    let shop = db.schema("shop");
    db.exec(format!(
        "CREATE TABLE {shop}.t (id INT PRIMARY KEY, public_id BIGINT);
         INSERT INTO {shop}.t (id) VALUES (1), (2);
         CREATE TABLE {shop}.tickets (id BIGINT NOT NULL); INSERT INTO {shop}.tickets VALUES (1);
         CREATE TABLE {shop}.bad (id INT PRIMARY KEY, public_id BIGINT);
         INSERT INTO {shop}.bad VALUES (1, NULL), (2, 5), (3, 5), (4, -1), (5, 9223372036854775807)"
    ));
    let mut tour = Tour {
        program,
        db: &db,
        facts: Facts::new(),
    };
    tour.installation();
    tour.mistakes();
    tour.generators();
    tour.allocations();
    tour.table_jobs();
    tour.blocked_generator();
    tour.facts
}

impl Tour<'_> {
    fn installation(&mut self) {
        self.see("run before migrate", "run --drain");
        self.see("allocate before migrate", "allocate 1");
        self.see("check before migrate", "check");
        self.see("migrate without a worker", "migrate");
        self.see("migrate", "migrate --worker-id 1");
        self.see("migrate again", "migrate");
        self.see("check", "check");
        self.see("run with nothing to do", "run --drain");
        self.see("sql", "sql --worker-id 1");
        self.see("completions", "completions bash");
        self.see("help", "--help");
        self.see("version", "--version");
    }

    fn mistakes(&mut self) {
        self.see("no command", "");
        self.see("unknown command", "nonsense");
        self.see("unknown flag", "status --nonsense");
        self.see("missing argument", "allocate");
        self.see("allocate none", "allocate 0 --inline");
        self.see("missing settings file", "status --config /nonexistent");
        let list = || self.command("job list");
        let closed = Proxy::new(&self.db.url());
        closed.refuse(true);
        for (label, command) in [
            ("unknown setting", list().set("queue.nonsense", "1")),
            ("ill-typed setting", list().set("queue.workers", "many")),
            ("no URL", list().url("")),
            (
                "unknown database",
                list().url(&format!("{}_no", self.db.url())),
            ),
            ("server down", list().url(&closed.url())),
        ] {
            self.note(label, command);
        }
    }

    fn generators(&mut self) {
        self.see(
            "add a Snowflake",
            "generator add web --kind snowflake --worker-id 2",
        );
        self.see("add a counter", "generator add n --kind counter --max 100");
        self.see(
            "add a ticket",
            "generator add t --kind ticket --table {db}_shop.tickets",
        );
        self.see(
            "add a clashing generator",
            "generator add n --kind counter --step 2",
        );
        self.see("advance", "generator advance n --past 10");
        self.see(
            "advance an unknown generator",
            "generator advance x --past 1",
        );
        self.see("generator list", "generator list");
        self.see("decode", "decode 175928847299117063 --epoch 1420070400000");
        self.see("decode nonsense", "decode 1.7E+17");
    }

    fn allocations(&mut self) {
        self.see(
            "allocate",
            "allocate 2 --generator n --request-key k --inline",
        );
        self.see("allocate too many", "allocate 500 --generator n --inline");
        self.see("show a failed job", "job show {job}");
        self.see("wait for a failed job", "job wait {job}");
        self.see("retry", "job retry {job}");
        self.see("pause", "job pause {job}");
        self.see("resume", "job resume {job}");
        self.see("wait in vain", "job wait {job} --timeout 1ms");
        self.see("cancel", "job cancel {job}");
        self.see("wait for a cancelled job", "job wait {job}");
        self.see("pause an ended job", "job pause {job}");
        self.see("clean an allocation", "job clean {job}");
        self.see("show an unknown job", "job show 999");
        self.see("allocate without waiting", "allocate 1 --no-wait");
        self.see("run with work", "run --drain");
    }

    fn table_jobs(&mut self) {
        self.see("backfill", "backfill {db}_shop.t public_id --inline");
        self.see(
            "backfill a forbidden table",
            "backfill {db}.auto_id id --inline",
        );
        self.see("verify", "verify {db}_shop.t public_id");
        self.see("verify bad IDs", "verify {db}_shop.bad public_id");
        self.see("rekey a missing table", "rekey {db}_shop.missing --inline");
        self.see("dry run", "rekey {db}_shop.t --dry-run --inline");
        self.see("rekey", "rekey {db}_shop.t --inline");
        self.see("clean a ready rekey", "job clean {job}");
        self.see("status", "status");
        self.see("job list", "job list");
        self.see("cutover", "job cutover {job} --inline");
        // `-h` does not list this command's `--inline`.
        self.see("clean", "job clean {job} --inline");
    }

    fn blocked_generator(&mut self) {
        let ahead = "UPDATE t_snowflake_state SET last_millis = (UNIX_TIMESTAMP() + 3600) * 1000";
        self.db.exec(ahead);
        self.db.enqueue("snowflake", 1);
        self.see("run with the clock behind", "run --drain");
        self.see("status with the clock behind", "status");
    }

    /// `{job}` stands for the newest job.
    fn command(&self, line: &str) -> Idmill {
        let mut line = format!("{line} --json");
        if line.contains("{job}") {
            line = line.replace("{job}", &self.db.text("SELECT MAX(id) FROM id_jobs"));
        }
        self.program.on(self.db, &line)
    }

    fn see(&mut self, label: &str, line: &str) {
        self.note(label, self.command(line));
    }

    fn note(&mut self, label: &str, command: Idmill) {
        let output = command.output();
        let mut facts = vec![format!("exits {}", output.code.unwrap())];
        if let Ok(value) = serde_json::from_str(&output.stdout) {
            describe("$", &value, &mut facts);
        }
        self.facts
            .extend(facts.iter().map(|fact| format!("{label}: {fact}")));
    }
}

/// Adds the path and type of each value. A field that is null has only to be there, and the shape
/// of a report is not stable.
fn describe(path: &str, value: &Value, facts: &mut Vec<String>) {
    let kind = match value {
        Value::Null => return facts.push(path.into()),
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(items) => {
            let path = format!("{path}[]");
            items.iter().for_each(|item| describe(&path, item, facts));
            "an array"
        }
        Value::Object(_) if path.ends_with(".report") => "an object",
        Value::Object(fields) => {
            for (name, field) in fields {
                let is_unsettled = value["state"] == "ready" && PROGRESS.contains(&name.as_str());
                let field = if is_unsettled { &Value::Null } else { field };
                describe(&format!("{path}.{name}"), field, facts);
            }
            "an object"
        }
    };
    facts.push(format!("{path} is {kind}"));
}
