//! How each fixture comes about.

use super::site::Site;
use crate::{
    released::{queue, shop},
    support::{Capture, Conn, wait_until},
};

pub type Recipe = (&'static str, fn(&mut Site));

pub const OF_EVERY_RELEASE: &[Recipe] = &[
    ("queue", queue),
    ("backfill_halfway", backfill_halfway),
    ("rekey_copying", rekey_copying),
    ("rekey_ready", rekey_ready),
    ("rekey_undoing", rekey_undoing),
    ("rekey_gated", rekey_gated),
    ("rekey_before_rename", rekey_before_rename),
    ("rekey_after_rename", rekey_after_rename),
    ("rekey_done", rekey_done),
];

pub const OF_THE_FIRST_RELEASE: &[Recipe] = &[
    ("utc_rekey", utc_rekey),
    ("utc_backfill", utc_backfill),
    ("computed_index", computed_index),
];

pub const OF_LATER_RELEASES: &[Recipe] = &[("rekey_reading_the_log", rekey_reading_the_log)];

const REKEY: &str = "rekey {a}.customer --reference {a}.audit.customer_id";

/// Ended and waiting jobs of each kind, which their request keys name.
fn queue(site: &mut Site) {
    site.apply(shop::TABLES);
    site.apply(&[queue::TABLES]);
    site.exec("CREATE TABLE tickets (id BIGINT NOT NULL); INSERT INTO tickets VALUES (70)");
    for definition in [
        "web --kind snowflake --worker-id 2 --preset js-safe",
        "invoices --kind counter --start 1001 --step 2",
        "photos --kind ticket --table tickets",
        "receipts --kind counter",
    ] {
        site.released(&format!("generator add {definition}"))
            .succeeds();
    }
    let submit = |key: &str, line: &str| {
        let line = format!("{line} --request-key {key} --no-wait");
        site.released(&line).succeeds().numbers()[0]
    };
    for (generator, count) in queue::ALLOCATIONS {
        submit(
            &format!("done-{generator}"),
            &format!("allocate {count} --generator {generator}"),
        );
    }
    site.exec(
        "INSERT INTO id_jobs (generator, id_count, request_key)
         VALUES ('missing', 2, 'failed-allocation')",
    );
    submit("done-backfill", "backfill {a}.filled public_id");
    submit(
        "failed-backfill",
        "backfill {a}.receipt public_id --generator receipts",
    );
    submit("dry-run", "rekey {a}.customer --dry-run");
    submit("map-only", "rekey {a}.customer --map-only");
    submit("failed-rekey", &format!("{REKEY} --cutover auto"));
    site.released("run --drain").succeeds();

    for (key, command) in [("paused", "pause"), ("cancelled", "cancel")] {
        let job = submit(key, "allocate 2");
        site.released(&format!("job {command} {job}")).succeeds();
    }
    for (generator, _) in queue::ALLOCATIONS {
        submit(
            &format!("pending-{generator}"),
            &format!("allocate 3 --generator {generator}"),
        );
    }
    submit("pending-backfill", "backfill {a}.unfilled public_id");
    submit("pending-rekey", "rekey {a}.tag --cutover auto");
}

fn backfill_halfway(site: &mut Site) {
    site.apply(&["CREATE TABLE invoice (
           year INT, n INT, number BIGINT NULL UNIQUE, PRIMARY KEY (year, n),
           changed_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);
         INSERT INTO invoice (year, n) SELECT 2020 + n DIV 10, n MOD 10 FROM {numbers} WHERE n < 40"]);
    site.released("generator add invoices --kind counter --start 1001")
        .succeeds();
    site.released("backfill {a}.invoice number --generator invoices --no-wait")
        .succeeds();
    let filled = format!("SELECT COUNT(number) FROM {}.invoice", site.live);
    site.kill_daemon_when(move |conn| conn.int(&filled) > 0);
}

fn checkpoint_has(conn: &Conn, condition: &str) -> bool {
    conn.int(format!(
        "SELECT COUNT(*) FROM id_job_checkpoints WHERE {condition}"
    )) > 0
}

/// The qualified names of this database's rekey's helper tables that end in `suffix`.
fn helpers(conn: &Conn, suffix: &str) -> Vec<String> {
    conn.column(format!(
        "SELECT CONCAT(table_schema, '.', table_name) FROM information_schema.tables
         WHERE table_name = CONCAT('_idmill_1_', LEFT(SHA2(DATABASE(), 256), 4), '_{suffix}')"
    ))
}

fn enqueue_rekey(site: &Site) {
    site.apply(shop::TABLES);
    site.released(&format!("{REKEY} --orphans keep --no-wait"))
        .succeeds();
}

/// Some of the customers are copied.
fn rekey_copying(site: &mut Site) {
    enqueue_rekey(site);
    site.kill_daemon_when(|conn| {
        checkpoint_has(conn, "phase = 'copy'")
            && conn.int(format!("SELECT COUNT(*) FROM {}", helpers(conn, "new0")[0])) > 0
    });
    site.apply(&[shop::WRITES_BEFORE]);
}

fn reach_ready(site: &Site) {
    enqueue_rekey(site);
    site.released("run --drain").succeeds();
}

fn rekey_ready(site: &mut Site) {
    reach_ready(site);
    site.apply(&[shop::WRITES_BEFORE]);
}

/// It is ready, and no change waits in the binary log.
fn rekey_reading_the_log(site: &mut Site) {
    site.twins.db.capture = Some(Capture::Log);
    reach_ready(site);
}

/// It was cancelled, and has dropped some of its triggers.
fn rekey_undoing(site: &mut Site) {
    rekey_ready(site);
    let triggers = format!(
        "SELECT COUNT(*) FROM information_schema.triggers WHERE trigger_schema = '{}'",
        site.live
    );
    let all = site.int(&triggers);
    site.released("job cancel 1 --no-wait").succeeds();
    site.kill_daemon_when(move |conn| conn.int(&triggers) < all - 1);
}

/// The gate opens when the daemon dies, so the application writes on.
fn rekey_gated(site: &mut Site) {
    reach_ready(site);
    site.released("job cutover 1 --no-wait").succeeds();
    site.kill_daemon_when(|conn| checkpoint_has(conn, "stage = 'gated'"));
    site.apply(&[shop::WRITES_BEFORE]);
}

/// Some foreign keys are dropped.
fn rekey_before_rename(site: &mut Site) {
    rekey_ready(site);
    let keys = format!(
        "SELECT COUNT(*) FROM information_schema.referential_constraints
         WHERE constraint_schema = '{}'",
        site.live
    );
    let all = site.int(&keys);
    site.released("job cutover 1 --no-wait").succeeds();
    site.kill_daemon_when(move |conn| {
        checkpoint_has(conn, "stage = 'irreversible'") && conn.int(&keys) < all
    });
}

/// The new tables have neither foreign keys nor the application's triggers.
fn rekey_after_rename(site: &mut Site) {
    rekey_ready(site);
    site.released("job cutover 1 --no-wait").succeeds();
    site.kill_daemon_when(|conn| {
        checkpoint_has(conn, "stage = 'irreversible'") && !helpers(conn, "old0_customer").is_empty()
    });
}

fn rekey_done(site: &mut Site) {
    rekey_ready(site);
    site.released("job cutover 1 --inline").succeeds();
}

fn days(site: &mut Site, kind: &str, time: &str) {
    site.zone = "+08:00";
    site.apply(&[&format!(
        "CREATE TABLE customer (id INT PRIMARY KEY, at TIMESTAMP NULL, public_id BIGINT,
           day DATE AS (DATE(at)) {kind}, KEY (day));
         INSERT INTO customer (id, at) VALUES (1, '2024-03-02 {time}')"
    )]);
}

/// A ready rekey that has replayed a change to a row whose day is another in UTC.
fn utc_rekey(site: &mut Site) {
    days(site, "VIRTUAL", "13:00");
    site.released("rekey {a}.customer --inline").succeeds();
    site.apply(&["UPDATE customer SET at = '2024-03-02 03:00'"]);
    let mut daemon = site.released("run").spawn();
    wait_until("the replay", || {
        site.rows("SELECT 1 FROM id_log_1; SELECT 1 FROM id_work_1")
            .is_empty()
    });
    daemon.stop();
}

/// A backfill that is planned and has filled nothing.
fn utc_backfill(site: &mut Site) {
    days(site, "STORED", "03:00");
    site.released("backfill {a}.customer public_id --no-wait")
        .succeeds();
    site.kill_daemon_when(|conn| checkpoint_has(conn, "plan IS NOT NULL"));
}

/// A ready rekey of a table whose computed index does not depend on the time zone.
fn computed_index(site: &mut Site) {
    site.apply(&[
        "CREATE TABLE customer (id INT PRIMARY KEY, text VARCHAR(20),
           day DATE AS (CAST(text AS DATE)) VIRTUAL, KEY (day));
         INSERT INTO customer (id, text) VALUES (1, '2024-02-29')",
    ]);
    site.released("rekey {a}.customer --inline").succeeds();
}
