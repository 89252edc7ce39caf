//! Writes that land at the worst moment.

use std::time::Duration;

use serde_json::json;

use super::twins::{Twins, shadow};
use crate::support::{Action, Db, Proxy, wait_until};

capturing!(both [log triggers]:
    an_entry_that_commits_after_later_ones_is_replayed => mariadb,
    values_that_appear_between_mapping_and_copying_are_mapped,
    a_key_updated_into_a_copied_range_is_not_lost => mysql,
    a_unique_value_that_moves_during_the_copy_breaks_no_index => mariadb,
    a_cascade_through_rows_that_the_copy_never_saw_is_followed,
    an_orphan_written_during_the_job_fails_it => mysql,
    a_row_that_cascades_move_twice_during_verification_is_no_fault,
    a_parent_deleted_before_it_is_mapped_leaves_no_orphan,
    a_document_that_changes_once_it_is_staged_is_not_lost,
    a_table_that_is_one_chunk_is_copied_though_new_parents_keep_coming => mysql,
);
capturing!(both [triggers]:
    a_procedure_older_than_the_triggers_writes_nothing_unlogged => mariadb,
    a_job_whose_log_is_dropped_or_restored_fails_and_stops_no_write => mariadb,
);
both!(
    a_drain_undoes_a_failed_job_though_the_server_ends_sessions_late => mariadb,
    a_late_key_that_the_counter_could_issue_fails_the_job => mariadb,
    #[ignore = "long"]
    a_late_text_key_that_the_counter_could_issue_fails_the_job,
);

fn an_entry_that_commits_after_later_ones_is_replayed(twins: Twins) {
    let job = twins.enqueue(json!({}));
    let _daemon = twins.idmill(&["run"]).spawn();
    twins.wait(job, "ready");
    let slow = twins.connect();
    slow.exec(twins.transaction("UPDATE {a}.customer SET name = 'slow' WHERE id = 1"));
    // With so many, the servers would rather read all of the log than look each entry up.
    // A range would do the same to the table, and wait for `slow`, when its statistics are stale.
    let write = |id| format!("UPDATE customer SET name = 'quick{id}' WHERE id = {id};");
    let writes = String::from_iter((2..=40).map(write));
    twins.both(&format!("START TRANSACTION; {writes} COMMIT"));
    let replayed = format!(
        "SELECT COUNT(*) FROM {} WHERE name LIKE 'quick%'",
        shadow(&twins, job)
    );
    wait_until("the later entries' replay", || twins.int(&replayed) == 39);
    slow.exec("COMMIT");
    twins.command(job, "cutover");
    twins.assert_rekeyed(job);
}

/// Runs `write(n)` on both schemas before the n-th statement that holds `marker`, if it gives one.
/// Asserts that every such write has run.
fn race(
    twins: &Twins,
    spec: serde_json::Value,
    marker: &'static str,
    write: fn(u32) -> Option<String>,
) -> i64 {
    race_through(&Proxy::new(&twins.url()), twins, spec, marker, write)
}

fn race_through(
    proxy: &Proxy,
    twins: &Twins,
    spec: serde_json::Value,
    marker: &'static str,
    write: fn(u32) -> Option<String>,
) -> i64 {
    let (conn, (ran, runs)) = (twins.connect(), std::sync::mpsc::channel());
    let schemas = [twins.live.clone(), twins.twin.clone()];
    proxy.before(marker, move |n| {
        if let Some(sql) = write(n) {
            schemas
                .iter()
                .for_each(|schema| conn.exec(format!("USE {schema}; {sql}")));
            ran.send(n).unwrap();
        }
        Action::Forward
    });
    let job = twins.enqueue(spec);
    twins
        .idmill(&["run", "--drain"])
        .url(&proxy.url())
        .set("tables.workers", "1")
        .succeeds();
    let due = Vec::from_iter((0..1000).filter(|n| write(*n).is_some()));
    assert!(!due.is_empty(), "the race has no write");
    assert_eq!(Vec::from_iter(runs.try_iter()), due, "writes at {marker:?}");
    job
}

fn values_that_appear_between_mapping_and_copying_are_mapped(twins: Twins) {
    let job = race(&twins, json!({"cutover": "auto"}), "_new1` (`id`", |n| {
        let id = 100 + n;
        (n < 5).then(|| format!("INSERT INTO customer (id, store_id, name) VALUES ({id}, 1, '{id}'); UPDATE orders SET customer_id = {id} WHERE id = 1"))
    });
    assert_eq!(
        twins.int(format!(
            "SELECT COUNT(*) FROM id_map_{job} WHERE old_id >= 100"
        )),
        5
    );
    twins.assert_rekeyed(job);
}

fn a_document_that_changes_once_it_is_staged_is_not_lost(twins: Twins) {
    twins.both("CREATE TABLE note (n INT PRIMARY KEY, who LONGTEXT); INSERT INTO note VALUES (1, '1'), (2, '2')");
    let references = json!([{ "column": "{a}.note.who", "separator": "," }]);
    let spec = json!({ "table": "{a}.customer", "references": references, "cutover": "auto" });
    let job = race(&twins, spec.clone(), "_new1` (`n`", |n| {
        (n < 3).then(|| {
            format!(
                "UPDATE note SET who = CONCAT(who, ',{}') WHERE n = 1",
                n + 3
            )
        })
    });
    let mapped = ["customer.id", "orders.customer_id", "note.who"];
    let case = json!({ "spec": spec, "mapped": mapped, "types": { "note.who": "same" } });
    twins.assert_rekeyed_as(job, &case);
}

fn a_table_that_is_one_chunk_is_copied_though_new_parents_keep_coming(mut twins: Twins) {
    twins.both("CREATE TABLE heap (who INT); INSERT INTO heap VALUES (1), (1), (2)");
    twins.mapped.push("heap.who".into());
    let (proxy, conn) = (Proxy::new(&twins.url()), twins.connect());
    let schemas = [twins.live.clone(), twins.twin.clone()];
    proxy.before("_new1` (`who`", move |n| {
        if n < 10 && conn.text("SELECT phase FROM id_job_checkpoints") == "copy" {
            for schema in &schemas {
                conn.exec(format!(
                    "INSERT INTO {schema}.customer (id, store_id, name) VALUES (100 + {n}, 1, '{n}');
                     INSERT INTO {schema}.heap VALUES (100 + {n})"
                ));
            }
        }
        Action::Forward
    });
    let job = twins.enqueue(json!({ "references": ["{a}.heap.who"], "cutover": "auto" }));
    (twins.idmill(&["run", "--drain"]).url(&proxy.url())).succeeds();
    let tries = twins.int(format!(
        "SELECT COUNT(*) FROM {}.heap WHERE who >= 100",
        twins.twin
    ));
    assert_eq!(tries, 1);
    twins.assert_rekeyed(job);
}

fn a_key_updated_into_a_copied_range_is_not_lost(twins: Twins) {
    let job = race(&twins, json!({"cutover": "auto"}), "_new1` (`id`", |n| {
        (n == 2).then(|| "UPDATE orders SET id = 0 WHERE id = 119".into())
    });
    twins.assert_rekeyed(job);
    assert_eq!(
        twins.int(format!("SELECT MIN(id) FROM {}.orders", twins.live)),
        0
    );
}

fn a_unique_value_that_moves_during_the_copy_breaks_no_index(twins: Twins) {
    let job = race(&twins, json!({"cutover": "auto"}), "_new0` (`id`", |n| {
        (n == 1).then(|| "UPDATE customer SET name = 'moved' WHERE id = 1; UPDATE customer SET name = 'name1' WHERE id = 40".into())
    });
    twins.assert_rekeyed(job);
    assert_eq!(
        twins.int(format!(
            "SELECT COUNT(*) FROM {}.customer WHERE name = 'moved'",
            twins.live
        )),
        1
    );
}

/// Row 1 is copied; then its grandparent is deleted before either ancestor is.
fn a_cascade_through_rows_that_the_copy_never_saw_is_followed(db: Db) {
    let schema = "
        CREATE TABLE customer (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES customer (id) ON DELETE CASCADE);
        INSERT INTO customer SELECT n, NULL FROM {numbers} WHERE n BETWEEN 1 AND 60;
        UPDATE customer SET up = 58 WHERE id = 1;
        UPDATE customer SET up = 59 WHERE id = 58";
    let twins = Twins::new(db, schema, &["customer.id", "customer.up"]);
    let job = race(&twins, json!({"cutover": "auto"}), "_new0` (`id`", |n| {
        (n == 1).then(|| "DELETE FROM customer WHERE id = 59".into())
    });
    twins.assert_rekeyed(job);
    assert_eq!(
        twins.int(format!("SELECT COUNT(*) FROM {}.customer", twins.live)),
        57
    );
}

fn an_orphan_written_during_the_job_fails_it(twins: Twins) {
    fail_on_a_late_orphan(&twins, &Proxy::new(&twins.url()));
}

/// Until its session has ended, the lease of the tenure that failed looks like another daemon's.
fn a_drain_undoes_a_failed_job_though_the_server_ends_sessions_late(twins: Twins) {
    let proxy = Proxy::new(&twins.url());
    proxy.delay_quits(Duration::from_secs(2));
    fail_on_a_late_orphan(&twins, &proxy);
}

fn fail_on_a_late_orphan(twins: &Twins, proxy: &Proxy) {
    let spec = json!({"cutover": "auto"});
    let job = race_through(proxy, twins, spec, "stage = 'gated'", |n| {
        (n == 0).then(|| {
            "SET foreign_key_checks = 0; UPDATE orders SET customer_id = 777 WHERE id = 1".into()
        })
    });
    twins.assert_fails(job, "orphans", &["{a}.orders.customer_id", "777"]);
    twins.assert_untouched();
}

/// The triggers let a write through if their log does not exist, and a server may wrongly say so.
fn a_procedure_older_than_the_triggers_writes_nothing_unlogged(twins: Twins) {
    twins.both("CREATE TABLE halt (n INT)");
    twins.exec(twins.expand(
        &twins.live,
        "CREATE PROCEDURE busy() BEGIN
           DECLARE CONTINUE HANDLER FOR 1205, 1213 BEGIN END;
           WHILE NOT EXISTS (SELECT 1 FROM {a}.halt) AND SYSDATE() < @until DO
             UPDATE {a}.orders SET total = total + 1 WHERE id = 1;
             DO SLEEP(0.01);
           END WHILE;
         END",
    ));
    let total = format!("SELECT total FROM {}.orders WHERE id = 1", twins.live);
    let job = std::thread::scope(|scope| {
        scope.spawn(|| {
            twins
                .connect()
                .exec("SET @until = NOW() + INTERVAL 2 MINUTE; CALL busy()")
        });
        wait_until("the procedure", || twins.int(&total) > 0);
        let job = twins.enqueue(json!({}));
        twins.drain();
        twins.both("INSERT INTO halt VALUES (1)");
        job
    });
    twins.exec(format!(
        "UPDATE {}.orders SET total = {} WHERE id = 1",
        twins.twin,
        twins.int(&total)
    ));
    twins.command(job, "cutover");
    twins.drain();
    twins.assert_rekeyed(job);
}

fn a_job_whose_log_is_dropped_or_restored_fails_and_stops_no_write(twins: Twins) {
    for (total, afterwards) in [
        (-1, "DROP TABLE saved"),
        (-2, "RENAME TABLE saved TO {log}"),
    ] {
        let job = twins.enqueue(json!({}));
        twins.drain();
        let log = format!("id_log_{job}");
        twins.exec(format!(
            "CREATE TABLE saved LIKE {log}; INSERT INTO saved SELECT * FROM {log}; DROP TABLE {log}"
        ));
        twins.both(&format!("UPDATE orders SET total = {total}"));
        twins.exec(afterwards.replace("{log}", &log));
        twins.command(job, "cutover");
        let _daemon = twins.idmill(&["run"]).spawn();
        twins.assert_fails(job, "schema_changed", &[&log]);
        twins.assert_untouched();
    }
}

fn a_parent_deleted_before_it_is_mapped_leaves_no_orphan(db: Db) {
    let schema = "
        CREATE TABLE customer (id INT PRIMARY KEY);
        CREATE TABLE audit (id INT PRIMARY KEY, customer_id INT);
        INSERT INTO customer SELECT n FROM {numbers} WHERE n < 40;
        INSERT INTO audit SELECT id, id FROM customer";
    let twins = Twins::new(db, schema, &["customer.id", "audit.customer_id"]);
    let spec = json!({"references": ["{a}.audit.customer_id"], "cutover": "auto"});
    let job = race(&twins, spec, "ROW_NUMBER", |n| {
        (n == 0).then(|| "DELETE FROM customer WHERE id = 30".into())
    });
    twins.assert_rekeyed(job);
    assert!(twins.int(format!("SELECT MIN(customer_id) FROM {}.audit", twins.live)) > 1000);
}

fn a_late_key_that_the_counter_could_issue_fails_the_job(twins: Twins) {
    assert_late_keys_fail(&twins);
}

fn a_late_text_key_that_the_counter_could_issue_fails_the_job(db: Db) {
    for key in [
        "VARCHAR(9)",
        "VARCHAR(9) CHARACTER SET ucs2",
        "VARBINARY(9)",
    ] {
        let schema = format!(
            "CREATE TABLE customer (id {key} PRIMARY KEY, store_id INT, name VARCHAR(9));
             INSERT INTO customer (id) SELECT CONCAT('c', n) FROM {{numbers}} WHERE n < 40"
        );
        let twins = Twins::new(db.server.database(), &schema, &[]);
        assert_late_keys_fail(&twins);
        let job = twins.enqueue(json!({"cutover": "auto"}));
        twins.exec(format!(
            "UPDATE id_jobs SET generator = 'small' WHERE id = {job}"
        ));
        twins.both("DELETE FROM customer WHERE name IS NOT NULL");
        let write = twins.transaction("INSERT INTO {a}.customer (id) VALUES ('7000')") + "; COMMIT";
        let _daemon = twins.daemon_until("stage = 'gated'", move |conn| {
            conn.exec(&write);
            Action::Forward
        });
        twins.assert_fails(job, "invalid_request", &["could issue 7000"]);
    }
}

fn assert_late_keys_fail(twins: &Twins) {
    twins
        .idmill(&[
            "generator",
            "add",
            "small",
            "--kind",
            "counter",
            "--start",
            "1000",
        ])
        .succeeds();
    let table = format!("{}.customer", twins.live);
    for late in [1005, 5000] {
        let job = twins
            .idmill(&["rekey", &table, "--generator", "small", "--no-wait"])
            .succeeds()
            .numbers()[0];
        twins.idmill(&["run", "--drain"]).succeeds();
        twins.both(&format!(
            "INSERT INTO customer (id, store_id, name) VALUES ({late}, 1, 'late{late}')"
        ));
        twins
            .idmill(&["job", "cutover", &job.to_string(), "--inline"])
            .exits(1)
            .says(&format!("could issue {late}"));
        twins.assert_untouched();
    }
}

fn a_row_that_cascades_move_twice_during_verification_is_no_fault(db: Db) {
    let schema = "
        CREATE TABLE team (id INT PRIMARY KEY);
        CREATE TABLE customer (id INT PRIMARY KEY);
        CREATE TABLE seat (team INT, customer INT, PRIMARY KEY (team, customer),
          FOREIGN KEY (team) REFERENCES team (id) ON UPDATE CASCADE, FOREIGN KEY (customer) REFERENCES customer (id));
        INSERT INTO team VALUES (5), (9);
        INSERT INTO customer VALUES (1);
        INSERT INTO seat VALUES (5, 1), (9, 1)";
    let twins = Twins::new(db, schema, &["customer.id", "seat.customer"]);
    // The larger table is verified first.
    let job = race(&twins, json!({"cutover": "auto"}), "COALESCE(SUM(", |n| {
        (n < 2).then(|| format!("UPDATE team SET id = id + 1 WHERE id = 5 + {n}"))
    });
    twins.assert_rekeyed(job);
}
