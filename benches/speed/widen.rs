//! One table's key becomes a BIGINT: by idmill, by pt-online-schema-change and by a blocking ALTER.

use crate::Bench;
use crate::data::{email, key, load, pick};
use crate::job::{run, show_phases};
use crate::measure::{medians, numbers, seconds, show};
use crate::support::{Db, stdout_of, tool};

const CHANGE: &str = "MODIFY id BIGINT NOT NULL AUTO_INCREMENT";

/// Gives `widen` a new table `person` in the schema that it is told, and checks what it leaves.
fn with_table(bench: &Bench, rows: u64, widen: impl FnOnce(&Db, &str) -> f64) -> f64 {
    let db = bench.database();
    let schema = db.schema("shop");
    let statements = format!(
        "CREATE TABLE person (id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(60) NOT NULL,
           company_id INT NOT NULL, created DATETIME NOT NULL, note VARCHAR(60) NOT NULL);
         INSERT INTO person SELECT {}, {}, {}, NOW(), MD5(-n) FROM {};
         ALTER TABLE person ADD UNIQUE (email), ADD KEY (company_id)",
        key("n"),
        email("n"),
        pick("n", rows / 10),
        numbers(&db, rows)
    );
    load(&db, &schema, &[statements]);
    let contents = format!(
        "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(' ', id, email, company_id, created, note))) FROM {schema}.person"
    );
    let before = db.lines(&contents);
    let took = widen(&db, &schema);
    assert_eq!(db.lines(contents), before);
    let key_type = format!(
        "SELECT data_type FROM information_schema.columns WHERE table_schema = '{schema}'
           AND table_name = 'person' AND column_name = 'id'"
    );
    assert_eq!(db.text(key_type), "bigint");
    took
}

pub fn widen(bench: &Bench) {
    let (rows, mut runs) = (bench.sized(1_000_000, 1000), Vec::new());
    let percona = || {
        let mut command = tool("pt-online-schema-change");
        command.arg("--no-version-check");
        command
    };
    // This also installs it, which must not be timed.
    print!("  {}", stdout_of(percona().arg("--version")));
    let [blocking, online, idmill] = medians(bench.rounds, || {
        let blocking = with_table(bench, rows, |db, schema| {
            seconds(|| db.exec(format!("ALTER TABLE {schema}.person {CHANGE}")))
        });
        let online = with_table(bench, rows, |_, schema| {
            let port = bench.server.port();
            let table = format!("h=127.0.0.1,P={port},u=root,D={schema},t=person");
            // It would take a job's reader of the log for a replica, and look for it.
            let options = ["--recursion-method=none", "--execute", "--alter", CHANGE];
            seconds(|| _ = stdout_of(percona().args(options).arg(table)))
        });
        let idmill = with_table(bench, rows, |db, schema| {
            let _daemon = db.daemon();
            let spec = format!(r#"{{"table": "{schema}.person", "cutover": "auto"}}"#);
            runs.push(run(db, "widen", &spec));
            runs.last().unwrap().seconds
        });
        [blocking, online, idmill]
    });
    show(&format!("blocking ALTER of {rows} rows"), blocking, "s");
    show("pt-online-schema-change", online, "s");
    show("idmill widen, verification included", idmill, "s");
    show_phases(&runs);
    show(
        "pt-online-schema-change / idmill",
        online / idmill,
        "(target 2)",
    );
    show("blocking ALTER / idmill", blocking / idmill, "(aim 1)");
}
