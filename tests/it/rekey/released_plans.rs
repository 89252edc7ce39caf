//! Jobs that version 1 has started: their plans lack what it did not record, and it computed in UTC.

use serde_json::{Value, json};

use super::{Twins, twins::shadow};
use crate::support::{Db, wait_until};

both!(
    a_ready_rekey_keeps_its_copy_and_gains_the_permanent_log_entry,
    a_ready_rekey_that_computed_in_utc_copies_again_and_keeps_its_map,
    a_ready_rekey_with_any_computed_index_copies_again,
    a_backfill_goes_on_in_the_applications_time_zone,
);

fn strip_plan(twins: &Twins, job: i64) {
    let mut stored: Value = serde_json::from_str(&twins.field(job, "c.plan")).unwrap();
    let strip = |value: &mut Value, fields: &[&str]| {
        for field in fields {
            value.as_object_mut().unwrap().remove(*field).unwrap();
        }
    };
    if let Some(plan) = stored.get_mut("backfill") {
        strip(plan, &["computing"]);
    } else {
        let plan = &mut stored["rekey"];
        strip(plan, &["conventions", "second_key", "stated_defaults"]);
        strip(&mut plan["spec"], &["key", "again"]);
        for member in plan["members"].as_array_mut().unwrap() {
            strip(member, &["evaluation", "lookups", "fits"]);
        }
        twins.exec(format!("DELETE FROM id_log_{job} WHERE seq < 0"));
    }
    let hex = String::from_iter(stored.to_string().bytes().map(|byte| format!("{byte:02x}")));
    twins.exec(format!(
        "UPDATE id_job_checkpoints SET plan = CONVERT(X'{hex}' USING utf8mb4)"
    ));
}

fn a_ready_rekey_keeps_its_copy_and_gains_the_permanent_log_entry(twins: Twins) {
    let job = twins.enqueue(json!({}));
    twins.drain();
    strip_plan(&twins, job);
    twins.both("UPDATE orders SET total = -1 WHERE id = 1");
    let daemon = twins.idmill(&["run"]).spawn();
    wait_until("the upgrade", || {
        twins.field(job, "c.plan LIKE '%conventions%'") == "1"
    });
    assert_eq!(twins.int("SELECT COUNT(*) FROM id_log_1 WHERE seq < 0"), 1);
    twins.command(job, "cutover");
    twins.assert_rekeyed(job);
    assert!(!daemon.log().contains("phase: copy"));
}

const DAYS: &str = "
    SET time_zone = '+08:00';
    CREATE TABLE customer (id INT PRIMARY KEY, at TIMESTAMP NULL, public_id BIGINT, day DATE AS (DATE(at)) {kind}, KEY (day));
    INSERT INTO customer (id, at) VALUES (1, '2024-03-02 13:00')";

const ON_THE_DAY: &str = "SET time_zone = '+08:00'; SELECT COUNT(*) FROM customer FORCE INDEX (day) WHERE day = '2024-03-02'";

fn a_ready_rekey_that_computed_in_utc_copies_again_and_keeps_its_map(db: Db) {
    let twins = Twins::new(db, &DAYS.replace("{kind}", "VIRTUAL"), &["customer.id"]);
    let job = twins.enqueue(json!({}));
    twins.drain();
    strip_plan(&twins, job);
    // A change to a row whose day is another in UTC, replayed as version 1 did.
    twins.both("SET time_zone = '+08:00'; UPDATE customer SET at = '2024-03-02 03:00'");
    twins.exec(format!(
        "SET @idmill_job = 1; UPDATE {} SET at = '2024-03-01 19:00'; DELETE FROM id_log_1",
        shadow(&twins, job)
    ));
    let map = twins.lines("SELECT * FROM id_map_1");
    let cutover = twins.command_line("job cutover 1 --inline");
    cutover
        .set("tables.time_zone", "+08:00")
        .succeeds()
        .says("copying again");
    assert_eq!(twins.session(&twins.live).int(ON_THE_DAY), 1);
    assert_eq!(twins.lines("SELECT * FROM id_map_1"), map);
    twins.assert_rekeyed(job);
}

fn a_ready_rekey_with_any_computed_index_copies_again(db: Db) {
    let schema = "
        CREATE TABLE customer (id INT PRIMARY KEY, text VARCHAR(20), day DATE AS (CAST(text AS DATE)) VIRTUAL, KEY (day));
        INSERT INTO customer (id, text) VALUES (1, '2024-02-29')";
    let twins = Twins::new(db, schema, &["customer.id"]);
    let job = twins.enqueue(json!({}));
    twins.drain();
    strip_plan(&twins, job);
    twins
        .command_line("job cutover 1 --inline")
        .succeeds()
        .says("copying again");
    twins.assert_rekeyed(job);
}

fn a_backfill_goes_on_in_the_applications_time_zone(db: Db) {
    let schema = DAYS.replace("{kind}", "STORED").replace("13:00", "03:00");
    let twins = Twins::new(db, &schema, &[]);
    let backfill = format!("backfill {}.customer public_id --no-wait", twins.live);
    twins.command_line(&backfill).succeeds();
    twins.kill_daemon_before("FROM id_job_cursors");
    assert_eq!(twins.state(1), "running");
    strip_plan(&twins, 1);
    let wait = twins.command_line("job wait 1 --inline");
    wait.set("tables.time_zone", "+08:00").succeeds();
    assert_eq!(twins.session(&twins.live).int(ON_THE_DAY), 1);
    assert_eq!(twins.field(1, "rows_done"), "1");
}
