//! A bad job is refused or fails alone, with its cause named.

use crate::support::*;

both!(
    a_count_out_of_range_fails_for_strict_and_lax_callers,
    a_value_that_does_not_fit_is_refused_for_strict_and_lax_callers,
    a_malformed_spec_fails_and_says_what_is_wrong => mariadb,
    a_name_with_sql_in_it_stays_a_name => mariadb,
    tables_with_odd_names_can_be_used,
    a_job_that_keeps_failing_stops_after_max_attempts => mysql,
    nonsense_in_idmills_own_columns_blocks_no_other_job,
    jobs_with_huge_numbers_each_get_their_own_result,
    a_job_edited_or_deleted_in_mid_flight_harms_no_other => mysql,
    a_running_table_job_ignores_edits_and_cannot_be_deleted,
);

const MODES: [&str; 2] = ["STRICT_ALL_TABLES", ""];

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

fn table_job(db: &Db, kind: &str, spec_sql: &str) -> i64 {
    db.insert(format!(
        "INSERT INTO id_jobs (kind, spec) VALUES ('{kind}', {spec_sql})"
    ))
}

/// Drains the queue with a good job behind the bad ones.
fn drain_with_a_good_job(db: &Db) {
    let good = db.enqueue("snowflake", 1);
    db.drain();
    assert_eq!(db.state(good), "done");
}

#[track_caller]
fn assert_failed(db: &Db, job: i64, code: &str, cause: &str) {
    let error = db.job_error(job);
    assert_eq!(db.state(job), format!("failed {code}"), "{error}");
    assert!(error.contains(cause), "no {cause:?} in: {error}");
}

fn a_count_out_of_range_fails_for_strict_and_lax_callers(db: Db) {
    db.migrate();
    db.add_generator("n --kind counter");
    let both = ["0", "-1", "1000001", "4294967297", "-9223372036854775808"];
    let only_lax = ["1e30", "'many'"];
    let cases = MODES
        .iter()
        .flat_map(|mode| both.map(|count| (*mode, count)));
    let jobs = cases.chain(only_lax.map(|count| ("", count))).map(|(mode, count)| {
        db.insert(format!(
            "SET sql_mode = '{mode}'; INSERT INTO id_jobs (generator, id_count) VALUES ('n', {count})"
        ))
    });
    let jobs = Vec::from_iter(jobs);
    drain_with_a_good_job(&db);
    for job in jobs {
        assert_failed(&db, job, "invalid_request", "1 to 1000000");
    }
    assert_eq!(db.int("SELECT id FROM auto_id"), 0);
}

fn a_value_that_does_not_fit_is_refused_for_strict_and_lax_callers(db: Db) {
    db.migrate();
    let values = [
        ("generator", "REPEAT('g', 65)"),
        ("generator", "REPEAT('g', 500)"),
        ("request_key", "REPEAT('k', 191)"),
        ("request_key", "REPEAT('é', 500)"),
        ("priority", "10"),
        ("priority", "-300"),
        ("kind", "'allocated'"),
        ("kind", "'állocate'"),
        ("command", "'stop'"),
        ("command", "'páuse'"),
        ("state", "'new'"),
        ("run_at", "'2200-01-01'"),
        ("spec", "'{not json'"),
    ];
    for mode in MODES {
        db.exec(format!("SET sql_mode = '{mode}'"));
        for (column, value) in values {
            let error = db.error(format!("INSERT INTO id_jobs ({column}) VALUES ({value})"));
            assert!(error.message.contains(column), "{error}");
        }
    }
}

fn a_malformed_spec_fails_and_says_what_is_wrong(db: Db) {
    db.migrate();
    // MariaDB refuses JSON that is nested more deeply than 32, and MySQL than 100.
    let nested = |depth| {
        format!(
            r#"'{{"table": {}{}}}'"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    db.error(format!(
        "INSERT INTO id_jobs (spec) VALUES ({})",
        nested(10_000)
    ));
    let specs = [
        ("NULL", "spec is missing"),
        ("'null'", "not a JSON object"),
        (r#"'["a.b", "c"]'"#, "not a JSON object"),
        ("'{}'", "missing field `table`"),
        (r#"'{"table": 7}'"#, "table: invalid type"),
        (
            r#"'{"table": "a.b", "colum": "c"}'"#,
            "unknown field `colum`",
        ),
        ("JSON_OBJECT('table', REPEAT('x', 70000))", "over the limit"),
        (&nested(30), "table: invalid type"),
    ];
    let jobs = ["backfill", "rekey"]
        .map(|kind| specs.map(|(spec, cause)| (table_job(&db, kind, spec), cause)));
    drain_with_a_good_job(&db);
    for (job, cause) in jobs.into_iter().flatten() {
        assert_failed(&db, job, "invalid_request", cause);
        db.idmill(&["job", "show", &job.to_string()]).succeeds();
    }
}

fn a_name_with_sql_in_it_stays_a_name(db: Db) {
    db.migrate();
    let app = db.schema("app");
    db.exec(format!(
        "CREATE TABLE {app}.t (id INT PRIMARY KEY, c BIGINT); INSERT INTO {app}.t VALUES (1, NULL)"
    ));
    let names = [
        "t; DELETE FROM t",
        "t`; DELETE FROM t; -- ",
        "t' OR ''='",
        "t\\",
        "t\"",
        "t.t",
        "t\0",
        "%",
        "🙂",
        "",
    ];
    let mut table_jobs = Vec::new();
    for name in names {
        let generator = format!("INSERT INTO id_jobs (generator) VALUES ({})", literal(name));
        db.exec(generator);
        let (table, quoted) = (format!("{app}.t"), name.replace('`', "``"));
        let specs = [
            (
                "backfill",
                serde_json::json!({"table": table, "column": name}),
            ),
            (
                "backfill",
                serde_json::json!({"table": format!("{app}.{name}"), "column": "c"}),
            ),
            (
                "rekey",
                serde_json::json!({"table": format!("{app}.`{quoted}`")}),
            ),
            (
                "rekey",
                serde_json::json!({"table": table, "references": [format!("{table}.`{quoted}`")]}),
            ),
        ];
        table_jobs
            .extend(specs.map(|(kind, spec)| table_job(&db, kind, &literal(&spec.to_string()))));
    }
    drain_with_a_good_job(&db);
    for job in table_jobs {
        assert_failed(&db, job, "invalid_request", "");
    }
    let unknown: usize =
        db.scalar("SELECT COUNT(*) FROM id_jobs WHERE error_code = 'unknown_generator'");
    assert_eq!(names.len(), unknown);
    assert_eq!(
        db.lines(format!("SHOW TABLES IN {app}; SELECT * FROM {app}.t")),
        ["t", "1 NULL"]
    );
}

fn tables_with_odd_names_can_be_used(db: Db) {
    db.migrate();
    let app = db.schema("a.p;p'");
    let table = format!("`{app}`.`t``; DROP TABLE t; -- '\"\\.é`");
    db.exec(format!(
        "CREATE TABLE {table} (`i``d;` INT PRIMARY KEY, `c.'` BIGINT);
         INSERT INTO {table} VALUES (1, NULL), (2, NULL)"
    ));
    db.add_generator("n --kind counter --start 101");
    let commands: [&[&str]; 2] = [
        &["backfill", &table, "c.'"],
        &["rekey", &table, "--cutover=auto"],
    ];
    for command in commands {
        db.idmill(command)
            .arg("--inline")
            .arg("--generator=n")
            .succeeds();
    }
    assert_eq!(
        db.lines(format!("SELECT `c.'` FROM {table} ORDER BY `i``d;`")),
        ["101", "102"]
    );
    assert!(db.int(format!("SELECT MIN(`i``d;`) FROM {table}")) > 102);
}

fn a_job_that_keeps_failing_stops_after_max_attempts(db: Db) {
    db.migrate();
    db.add_generator("n --kind counter");
    db.exec(
        "CREATE TRIGGER sabotage BEFORE UPDATE ON id_jobs FOR EACH ROW
           IF NEW.id_count = 13 AND NEW.state = 'done' THEN
             SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'unlucky';
           END IF",
    );
    let jobs = [1, 13, 1].map(|count| db.enqueue("n", count));
    let drain = db.idmill(&["run", "--drain"]);
    drain.set("queue.max_attempts", "3").succeeds();
    assert_failed(
        &db,
        jobs[1],
        "database_error",
        "gave up after 3 attempts: unlucky",
    );
    assert_eq!(
        db.lines("SELECT attempts FROM id_jobs ORDER BY id"),
        ["1", "3", "1"]
    );
    assert_eq!(
        db.lines("SELECT id FROM id_job_ids ORDER BY id"),
        ["1", "2"]
    );

    // Workers that take a job from each other give it no extra attempt.
    db.exec(
        "INSERT INTO id_jobs (generator, id_count) SELECT 'n', 13 FROM id_numbers WHERE n < 100",
    );
    let drain = db.idmill(&["run", "--drain"]).set("queue.workers", "8");
    drain.set("queue.max_attempts", "3").succeeds();
    assert_eq!(
        db.lines("SELECT DISTINCT state, attempts FROM id_jobs WHERE id_count = 13"),
        ["failed 3"]
    );
}

fn nonsense_in_idmills_own_columns_blocks_no_other_job(db: Db) {
    db.migrate();
    db.exec(
        "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
         INSERT INTO id_jobs (id) VALUES (0), (-5);
         INSERT INTO id_jobs (attempts) VALUES (2147483647), (-1);
         INSERT INTO id_jobs (kind) VALUES ('ALLOCATE '), ('Rekey');
         INSERT INTO id_jobs (created_at) VALUES (0), ('2038-01-01');
         INSERT INTO id_jobs (rows_done, id_span, id_jump, report) VALUES (-1, 0, 0, '[]');
         INSERT INTO id_jobs (kind, state, command)
         VALUES ('allocate', 'running', 'pause'), ('rekey', 'ready', 'cutover'), ('backfill', 'running', 'cancel')",
    );
    let mut daemon = db.daemon();
    for _ in 0..3 {
        assert_eq!(db.outcome(db.enqueue("snowflake", 1)), "done");
    }
    db.idmill(&["job", "list"]).succeeds();
    daemon.stop();
    db.drain();
}

fn a_job_edited_or_deleted_in_mid_flight_harms_no_other(db: Db) {
    db.migrate();
    db.add_generator("n --kind counter");
    let jobs = [(); 3].map(|()| db.enqueue("n", 2));
    let edits = [
        format!(
            "UPDATE id_jobs SET id_count = 50, command = 'cancel' WHERE id = {}",
            jobs[0]
        ),
        format!("DELETE FROM id_jobs WHERE id = {}", jobs[1]),
    ];
    let proxy = Proxy::new(&db.url());
    let (editor, refusals) = (db.connect(), std::sync::mpsc::channel());
    editor.exec("SET innodb_lock_wait_timeout = 1");
    let early = edits.clone();
    proxy.before("UPDATE auto_id", move |_| {
        let outcomes = early
            .each_ref()
            .map(|edit| editor.try_exec(edit).map_err(|e| e.number));
        refusals.0.send(outcomes).unwrap();
        Action::Forward
    });
    // Not a drain, which may give up on a batch that is held for two lock time-outs.
    let run = db.idmill(&["run"]).url(&proxy.url());
    let mut daemon = run.set("queue.workers", "1").spawn();
    db.wait_for_queue();
    daemon.stop();
    // The edits must wait for the commit, and change no result after it.
    assert_eq!(refusals.1.try_recv(), Ok([Err(1205); 2]));
    db.exec(edits.join(";"));
    let next = db.enqueue("n", 1);
    db.drain();
    assert_eq!([db.ids(jobs[0]), db.ids(jobs[2])], [[1, 2], [5, 6]]);
    assert_eq!(db.ids(next), [7]);
}

fn a_running_table_job_ignores_edits_and_cannot_be_deleted(db: Db) {
    db.migrate();
    let app = db.schema("app");
    db.exec(format!(
        "CREATE TABLE {app}.t (id INT PRIMARY KEY); INSERT INTO {app}.t VALUES (1);
         CREATE TABLE {app}.other (id INT PRIMARY KEY); INSERT INTO {app}.other VALUES (1)"
    ));
    let job = table_job(&db, "rekey", &format!("JSON_OBJECT('table', '{app}.t')"));
    db.drain();
    assert_eq!(db.state(job), "ready");
    db.fails_with(1451, "DELETE FROM id_jobs");
    db.exec(format!(
        "UPDATE id_jobs SET spec = JSON_OBJECT('table', '{app}.other'), generator = 'nobody',
                            command = 'cutover'"
    ));
    db.drain();
    assert_eq!(db.state(job), "done");
    let keys = format!("SELECT t.id > 1, other.id FROM {app}.t, {app}.other");
    assert_eq!(db.lines(keys), ["1 1"]);
}

fn jobs_with_huge_numbers_each_get_their_own_result(db: Db) {
    db.migrate();
    db.add_generator("n --kind counter");
    // Neighbours that a DOUBLE cannot tell apart: first close together, then far from a third.
    for numbers in [
        [1 << 60, (1 << 60) + 1, (1 << 60) + 2],
        [7, i64::MAX - 1, i64::MAX],
    ] {
        let rows = numbers.map(|id| format!("({id}, 'n')")).join(", ");
        db.exec(format!("INSERT INTO id_jobs (id, generator) VALUES {rows}"));
        db.drain();
    }
    assert_eq!(
        db.column::<i64>("SELECT first_id FROM id_jobs ORDER BY id"),
        [4, 1, 2, 3, 5, 6]
    );
}
