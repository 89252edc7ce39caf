//! Parents that cascades bring and take away again before the replay has looked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use serde_json::json;

use super::expected::Expected;
use super::twins::{Twins, shadow};
use crate::support::{Action, Db, Proxy, wait_until};

capturing!(both [log triggers]:
    a_parent_that_is_back_for_one_statement_leaves_no_child_behind => mysql,
    orphans_follow_a_passing_parent_in_a_rekey => mariadb,
    orphans_follow_a_passing_parent_in_a_widen => mysql,
    a_row_is_kept_whose_parent_moves_and_is_deleted_unchecked => mariadb,
);
both!(
    an_orphan_is_kept_in_mind_once_and_is_no_backlog => mariadb,
    a_cascade_that_can_move_a_row_and_cut_it_loose_is_refused => mysql,
);

/// Each level refers to the one above it, and `visit` has the key's column last.
const CHAIN: &str = "
    CREATE TABLE customer (id INT PRIMARY KEY, up INT,
      FOREIGN KEY (up) REFERENCES customer (id) ON DELETE CASCADE);
    CREATE TABLE profile (customer INT PRIMARY KEY,
      FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE address (n INT, customer INT, v INT, PRIMARY KEY (n, customer),
      FOREIGN KEY (customer) REFERENCES profile (customer) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE visit (id INT PRIMARY KEY, n INT, customer INT,
      FOREIGN KEY (n, customer) REFERENCES address (n, customer) ON DELETE SET NULL ON UPDATE CASCADE);
    INSERT INTO customer SELECT n, NULL FROM {numbers} WHERE n < 200;
    INSERT INTO profile SELECT id FROM customer;
    INSERT INTO address SELECT 0, id, id FROM customer;
    INSERT INTO visit SELECT id, 0, id FROM customer";

/// In the second level and in the third. No parent ever passes the last of each.
const ORPHANS: &str = "
    SET foreign_key_checks = 0;
    INSERT INTO address VALUES (1, 501, 501), (1, 502, 502), (1, 509, 509);
    INSERT INTO visit VALUES (503, 0, 503), (504, 0, 504), (509, 0, 509)";

fn chain(db: Db) -> Twins {
    let mapped = [
        "customer.id",
        "customer.up",
        "profile.customer",
        "address.customer",
        "visit.customer",
    ];
    Twins::new(db, CHAIN, &mapped)
}

fn shadow_of_address(twins: &Twins, job: i64) -> String {
    shadow(twins, job).replace("_new0", "_new2")
}

/// All customers have moved. Before each statement of the replay one moves back, and the one before it
/// is deleted. Customer 0 stays away, so its address shows when the replay is through.
fn a_parent_that_is_back_for_one_statement_leaves_no_child_behind(db: Db) {
    let twins = chain(db);
    let job = twins.enqueue(json!({}));
    twins.drain();
    twins
        .both("UPDATE customer SET id = id + 1000 WHERE id > 0; DELETE FROM customer WHERE id = 0");

    let is_through = format!(
        "SELECT NOT EXISTS (SELECT 1 FROM {} WHERE v = 0)",
        shadow_of_address(&twins, job)
    );
    let (proxy, conn) = (Proxy::new(&twins.url()), twins.connect());
    let schemas = [twins.live.clone(), twins.twin.clone()];
    let (next, is_over) = (AtomicU32::new(1), Arc::new(AtomicBool::new(false)));
    let (work, has_ended) = (format!("id_work_{job}"), is_over.clone());
    proxy.on_every_statement(move |statement| {
        let is_gauge = statement.text.contains("COUNT(*)");
        if statement.text.contains(&work) && !is_gauge && !has_ended.load(SeqCst) {
            let id = next.fetch_add(1, SeqCst);
            assert!(id < 200, "the replay has outlasted the customers");
            for schema in &schemas {
                conn.exec(format!(
                    "DELETE FROM {schema}.customer WHERE id = {id} - 1;
                     UPDATE {schema}.customer SET id = {id} WHERE id = {id} + 1000"
                ));
            }
            has_ended.store(conn.int(&is_through) == 1, SeqCst);
        }
        Action::Forward
    });
    let _daemon = twins.idmill(&["run"]).url(&proxy.url()).spawn();
    wait_until("the replay", || is_over.load(SeqCst));
    twins.command(job, "cutover");
    twins.assert_rekeyed(job);
}

/// The parents pass after the last replay before the cut-over, so it is the drain that finds out.
fn pass_the_orphans(twins: &Twins, job: i64) {
    twins.drain();
    assert_eq!(twins.field(job, "j.state"), "ready");
    let schemas = [twins.live.clone(), twins.twin.clone()];
    twins.command(job, "cutover");
    let (daemon, _proxy) = twins.daemon_until("SET wait_timeout = 86400", move |conn| {
        for schema in &schemas {
            conn.exec(format!(
                "USE {schema};
                 UPDATE customer SET id = 501 WHERE id = 1; DELETE FROM customer WHERE id = 501;
                 UPDATE customer SET id = 502 WHERE id = 2; UPDATE customer SET id = 2 WHERE id = 502;
                 UPDATE customer SET id = 503 WHERE id = 3; DELETE FROM customer WHERE id = 503;
                 UPDATE customer SET id = 504 WHERE id = 4; UPDATE customer SET id = 4 WHERE id = 504"
            ));
        }
        Action::Forward
    });
    twins.finish(job);
    // Such an attempt is only postponed, and the next finds the work done.
    assert!(!daemon.log().contains("was not locked"), "{}", daemon.log());
    let orphans = format!(
        "USE {}; SELECT v, customer FROM address WHERE v > 500 ORDER BY v;
         SELECT id, COALESCE(customer, 'none') FROM visit WHERE id > 500 ORDER BY id",
        twins.twin
    );
    assert_eq!(
        twins.connect().lines(orphans),
        ["502 2", "509 509", "503 none", "504 4", "509 509"]
    );
}

fn orphans_follow_a_passing_parent_in_a_rekey(db: Db) {
    let twins = chain(db);
    twins.both(ORPHANS);
    let job = twins.enqueue(json!({"orphans": "keep"}));
    pass_the_orphans(&twins, job);
    twins.assert_equal(&Expected::plain(&[(job, &twins.mapped)]));
}

/// On MySQL the drain runs under `LOCK TABLES`.
fn orphans_follow_a_passing_parent_in_a_widen(db: Db) {
    let twins = chain(db);
    twins.both(ORPHANS);
    let job = twins.enqueue_as("widen", &json!({"table": "{a}.customer"}));
    pass_the_orphans(&twins, job);
    twins.assert_equal(&twins.widened());
}

fn an_orphan_is_kept_in_mind_once_and_is_no_backlog(db: Db) {
    let twins = chain(db);
    twins.both(ORPHANS);
    let job = twins.enqueue(json!({"orphans": "keep"}));
    let _daemon = twins.idmill(&["run"]).spawn();
    twins.wait(job, "ready");
    let copies = format!(
        "SELECT v FROM {} WHERE customer = 509",
        shadow_of_address(&twins, job)
    );
    let entries = format!("SELECT COALESCE(SUM(stream > 0), 0), COUNT(*) FROM id_work_{job}");
    for v in 1..=2 {
        twins.both(&format!("UPDATE address SET v = {v} WHERE customer = 509"));
        wait_until("the replay", || {
            twins.int(&copies) == v && twins.int(&entries) == 0
        });
    }
    assert_eq!(twins.lines(&entries), ["0 6"]);
    wait_until("an empty backlog", || {
        let status = twins.command_line("status --json").succeeds().json();
        status["table_jobs"][0]["backlog"]["entries"] == 0
    });
}

/// Rekeys with `writes` made between two replays.
fn rekey_around(twins: &Twins, writes: &str) {
    let job = twins.enqueue(json!({}));
    twins.drain();
    twins.both(writes);
    twins.command(job, "cutover");
    twins.drain();
    twins.assert_rekeyed(job);
}

fn a_row_is_kept_whose_parent_moves_and_is_deleted_unchecked(db: Db) {
    let schema = "
        CREATE TABLE customer (id INT PRIMARY KEY);
        CREATE TABLE profile (customer INT PRIMARY KEY, FOREIGN KEY (customer) REFERENCES customer (id) ON UPDATE CASCADE);
        CREATE TABLE address (customer INT PRIMARY KEY, FOREIGN KEY (customer) REFERENCES profile (customer) ON UPDATE CASCADE);
        INSERT INTO customer VALUES (1), (2); INSERT INTO profile VALUES (1), (2); INSERT INTO address VALUES (1), (2)";
    let mapped = ["customer.id", "profile.customer", "address.customer"];
    rekey_around(
        &Twins::new(db, schema, &mapped),
        "UPDATE customer SET id = 501 WHERE id = 1;
         SET foreign_key_checks = 0; DELETE FROM profile WHERE customer = 501",
    );
}

/// `UPDATE customer SET id = 501, plan = NULL` would move a seat, which then refers to no customer.
fn a_cascade_that_can_move_a_row_and_cut_it_loose_is_refused(db: Db) {
    let schema = "
        CREATE TABLE customer (id INT PRIMARY KEY, plan INT NULL, UNIQUE (id, plan));
        CREATE TABLE seat (customer INT, n INT, plan INT NULL, PRIMARY KEY (customer, n),
          FOREIGN KEY (customer, plan) REFERENCES customer (id, plan) ON UPDATE CASCADE);
        CREATE TABLE desk (id INT PRIMARY KEY, customer INT NOT NULL UNIQUE, plan INT NULL,
          FOREIGN KEY (customer, plan) REFERENCES customer (id, plan) ON UPDATE CASCADE);
        CREATE TABLE lamp (customer INT PRIMARY KEY,
          FOREIGN KEY (customer) REFERENCES desk (customer) ON UPDATE CASCADE);
        CREATE TABLE note (id INT PRIMARY KEY, customer INT, plan INT NULL,
          FOREIGN KEY (customer, plan) REFERENCES customer (id, plan) ON UPDATE CASCADE);
        INSERT INTO customer VALUES (1, 7); INSERT INTO seat VALUES (1, 0, 7); INSERT INTO desk VALUES (1, 1, 7);
        INSERT INTO lamp VALUES (1); INSERT INTO note VALUES (1, 1, 7)";
    let mut mapped = vec!["customer.id", "seat.customer", "desk.customer"];
    mapped.extend(["lamp.customer", "note.customer"]);
    let twins = Twins::new(db, schema, &mapped);
    let job = twins.enqueue(json!({}));
    twins.drain();
    let columns = ["set {a}.seat.plan to NULL", "set {a}.desk.plan to NULL"];
    twins.assert_fails(job, "unsupported_table", &columns);
    assert!(!twins.field(job, "j.error").contains("note"));
    twins.assert_untouched();

    twins.both("SET foreign_key_checks = 0; ALTER TABLE customer MODIFY plan INT NOT NULL");
    rekey_around(&twins, "UPDATE customer SET id = 501, plan = 8");
}
