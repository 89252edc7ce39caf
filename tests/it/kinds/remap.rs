//! `remap`: old IDs in a column are translated, and all other values stay.

use serde_json::{Value, json};

use super::steps::customer;
use crate::rekey::{Twins, shadow};
use crate::support::{Action, Db, Proxy, wait_until};

capturing!(both [log triggers]:
    a_mix_of_old_new_and_unknown_ids_is_mended_in_every_form => mariadb,
    a_row_that_moves_to_its_new_id_during_the_copy_is_copied_once => mysql,
);
both!(
    two_rows_that_would_get_one_key_fail_the_job => mariadb,
    a_missed_reference_to_a_text_key_is_mended => mariadb,
    orphans_follow_a_passing_parent_under_either_id => mysql,
    an_orphan_in_a_tree_is_still_followed_after_a_write_beside_it => mariadb,
);

/// Each table has old IDs, the unknown 99, and then the new IDs that the application has written.
const MISSED: &str = r#"
    CREATE TABLE note (id INT PRIMARY KEY, narrow INT NULL, wide BIGINT NULL, digits VARCHAR(20) NULL, subject_type VARCHAR(9) NULL,
      subject_id BIGINT NULL, marked BIGINT NULL, list TEXT NULL, doc JSON NULL, link TEXT NULL);
    CREATE TABLE cart (customer_id BIGINT, n INT, v INT, PRIMARY KEY (customer_id, n));
    CREATE TABLE line (id INT PRIMARY KEY, customer_id BIGINT, n INT,
      FOREIGN KEY (customer_id, n) REFERENCES cart (customer_id, n) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE cache (customer_id VARCHAR(20) PRIMARY KEY, v INT);
    CREATE TABLE visit (customer_id BIGINT NULL, KEY (customer_id));
    CREATE TEMPORARY TABLE ids SELECT old_id AS n, IF(old_id > 8, new_id, old_id) AS id FROM {map};
    INSERT INTO ids VALUES (99, 99);
    INSERT INTO note SELECT n, n, id, id, IF(n MOD 2, 'customer', 'photo'), id, id, CONCAT(id, ', 1,99,', {new2}),
      JSON_OBJECT('to', JSON_ARRAY(id, '2'), 'n', n), CONCAT('/c/', id, '?page=', n) FROM ids;
    INSERT INTO note (id, digits, list) VALUES (100, 'abc', 'x,3'), (101, '007', '');
    INSERT INTO cart SELECT id, 0, n FROM ids;
    INSERT INTO cart VALUES ({new2}, 1, 0);
    INSERT INTO line SELECT v + 200 * n, customer_id, n FROM cart;
    INSERT INTO cache SELECT id, n FROM ids;
    INSERT INTO visit SELECT id FROM ids;
    INSERT INTO visit VALUES (2), ({new2}), ({new2}), (NULL)"#;

/// The application mends some rows itself, and a stale process undoes that for another.
const WRITES: &str = "
    UPDATE cart SET customer_id = {new3}, v = -1 WHERE customer_id = 3;
    UPDATE cart SET customer_id = 10 WHERE customer_id = {new10};
    DELETE FROM cart WHERE customer_id = 4;
    INSERT INTO cart VALUES ({new4}, 0, -2), (98, 0, 0);
    DELETE FROM cart WHERE customer_id = {new2};
    UPDATE cache SET customer_id = '{new3}' WHERE customer_id = '3';
    DELETE FROM cache WHERE customer_id IN ('4', '{new10}');
    UPDATE visit SET customer_id = {new3} WHERE customer_id = 3;
    DELETE FROM visit WHERE customer_id = {new2} LIMIT 1;
    UPDATE note SET wide = {new3}, list = '4,{new3}', subject_type = 'customer' WHERE id IN (3, 4);
    INSERT INTO note (id, wide, digits) VALUES (102, 5, '98')";

fn case() -> Value {
    json!({
        "spec": {"references": [
            "{a}.note.narrow",
            "{a}.note.wide",
            "{a}.note.digits",
            {"column": "{a}.note.subject_id", "where": {"subject_type": "customer"}},
            {"column": "{a}.note.marked", "keep": [1]},
            {"column": "{a}.note.list", "separator": ","},
            {"column": "{a}.note.doc", "json": "$.to"},
            {"column": "{a}.note.link", "pattern": "/c/([0-9]+)"},
            "{a}.cart.customer_id",
            "{a}.cache.customer_id",
            "{a}.visit.customer_id",
        ]},
        "mapped": [
            "customer.id", "orders.customer_id", "note.narrow", "note.wide", "note.digits", "note.subject_id",
            "note.marked", "note.list", "note.doc", "note.link", "cart.customer_id", "line.customer_id",
            "cache.customer_id", "visit.customer_id",
        ],
        "types": {"note.digits": "same", "note.list": "same", "note.doc": "same", "note.link": "same", "cache.customer_id": "same"},
    })
}

/// Runs SQL on both twins, with `{map}` and `{new3}` and the like taken from job 1.
#[track_caller]
fn write(twins: &Twins, sql: &str) {
    let mut sql = sql.replace("{map}", &format!("{}.id_map_1", twins.name));
    for old in [2, 3, 4, 10] {
        sql = sql.replace(&format!("{{new{old}}}"), &twins.new_id(1, old).to_string());
    }
    twins.both(&sql);
}

fn a_mix_of_old_new_and_unknown_ids_is_mended_in_every_form(db: Db) {
    let twins = Twins::pair(db);
    let rekey = twins.complete("rekey", customer(json!({})));
    write(&twins, MISSED);
    let entries = twins.lines("SELECT * FROM id_map_1");
    let spec = json!({"map": "id_map_1", "references": case()["spec"]["references"]});
    let job = twins.prepare("remap", spec);
    write(&twins, WRITES);
    twins.cut_over(job);
    twins.cli(&format!("job clean {job} --drop-map")).succeeds();
    twins.assert_rekeyed_as(rekey, &case());
    assert_eq!(twins.lines("SELECT * FROM id_map_1"), entries);
    assert_eq!(
        twins.lines("SHOW TABLES LIKE 'id\\_map\\_%'; SELECT map_table FROM id_maps"),
        ["id_map_1"; 2]
    );
}

/// Before each chunk but the first, a row that has been copied moves to where the walk has yet to come.
fn a_row_that_moves_to_its_new_id_during_the_copy_is_copied_once(db: Db) {
    let mut twins = Twins::pair(db);
    twins.mapped.push("cart.customer_id".into());
    let rekey = twins.complete("rekey", customer(json!({})));
    write(
        &twins,
        "CREATE TABLE cart (customer_id BIGINT, n INT, PRIMARY KEY (customer_id, n));
         INSERT INTO cart SELECT 2 + n DIV 200, n FROM {numbers} WHERE n < 600;
         INSERT INTO cart VALUES ({new10}, 0)",
    );
    let spec =
        json!({"map": "id_map_1", "references": ["{a}.cart.customer_id"], "cutover": "auto"});
    let job = twins.enqueue_as("remap", &spec);
    let (proxy, app, new) = (
        Proxy::new(&twins.url()),
        twins.app(),
        twins.new_id(rekey, 2),
    );
    proxy.before("_new0` (`customer_id`", move |earlier| {
        if (1..4).contains(&earlier) {
            app.exec(format!(
                "UPDATE cart SET customer_id = {new} WHERE customer_id = 2 ORDER BY n LIMIT 1"
            ));
        }
        Action::Forward
    });
    let _daemon = twins.idmill(&["run"]).url(&proxy.url()).spawn();
    twins.assert_done(job);
    let original = twins.app().text("SHOW TABLES LIKE '%\\_cart'");
    let moved = format!("SELECT COUNT(*) FROM {original} WHERE customer_id = {new}");
    assert!(twins.app().int(moved) > 0, "the copy was one chunk");
    twins.finish(job);
    twins.assert_rekeyed(rekey);
}

/// Wish 1 holds an old ID, and wish 2 a new one. Wish 3 has a parent under its other ID. So has tag 4,
/// and that parent is an orphan itself.
fn orphans_follow_a_passing_parent_under_either_id(db: Db) {
    let mut twins = Twins::pair(db);
    let mapped = ["cart", "list", "wish", "tag"].map(|table| format!("{table}.customer_id"));
    twins.mapped.extend(mapped);
    let rekey = twins.complete("rekey", customer(json!({})));
    write(
        &twins,
        "CREATE TABLE cart (customer_id BIGINT PRIMARY KEY);
         CREATE TABLE list (customer_id BIGINT PRIMARY KEY,
           FOREIGN KEY (customer_id) REFERENCES cart (customer_id) ON DELETE CASCADE ON UPDATE CASCADE);
         CREATE TABLE wish (id INT PRIMARY KEY, customer_id BIGINT, n INT, UNIQUE (customer_id, n),
           FOREIGN KEY (customer_id) REFERENCES list (customer_id) ON DELETE CASCADE ON UPDATE CASCADE);
         CREATE TABLE tag (id INT PRIMARY KEY, customer_id BIGINT, n INT,
           FOREIGN KEY (customer_id, n) REFERENCES wish (customer_id, n) ON DELETE CASCADE ON UPDATE CASCADE);
         INSERT INTO cart VALUES (5), (6), (7), (8), ({new10}); INSERT INTO list SELECT * FROM cart;
         SET foreign_key_checks = 0;
         INSERT INTO wish VALUES (1, 3, 0), (2, {new4}, 0), (3, 10, 0), (4, {new2}, 0), (5, 8, 0);
         INSERT INTO tag VALUES (4, 2, 0)",
    );
    let spec = json!({"map": "id_map_1", "references": ["{a}.cart.customer_id"]});
    let job = twins.prepare("remap", spec);
    for (id, passed) in [(5, "3"), (6, "{new4}"), (7, "10"), (8, "2")] {
        write(
            &twins,
            &format!(
                "UPDATE cart SET customer_id = {passed} WHERE customer_id = {id};
                 DELETE FROM cart WHERE customer_id = {passed}"
            ),
        );
    }
    twins.cut_over(job);
    twins.finish(job);
    let left = "SELECT 'wish', id FROM wish UNION ALL SELECT 'tag', id FROM tag";
    assert_eq!(twins.app().lines(left), ["wish 4"]);
    twins.assert_rekeyed(rekey);
}

fn an_orphan_in_a_tree_is_still_followed_after_a_write_beside_it(db: Db) {
    let mut twins = Twins::pair(db);
    twins.mapped.push("node.customer_id".into());
    let rekey = twins.complete("rekey", customer(json!({})));
    write(
        &twins,
        "CREATE TABLE thing (id INT PRIMARY KEY);
         CREATE TABLE node (customer_id BIGINT, id INT, up INT, PRIMARY KEY (customer_id, id),
           FOREIGN KEY (id) REFERENCES thing (id) ON DELETE CASCADE ON UPDATE CASCADE,
           FOREIGN KEY (customer_id, up) REFERENCES node (customer_id, id) ON DELETE CASCADE ON UPDATE CASCADE);
         INSERT INTO thing VALUES (2), (7), (9);
         SET foreign_key_checks = 0; INSERT INTO node VALUES (3, 7, NULL), (3, 2, 1)",
    );
    let spec = json!({"map": "id_map_1", "references": ["{a}.node.customer_id"]});
    let job = twins.prepare("remap", spec);
    write(&twins, "INSERT INTO node VALUES (3, 9, NULL)");
    let daemon = twins.idmill(&["run"]).spawn();
    let copied = format!("SELECT COUNT(*) FROM {}", shadow(&twins, job));
    wait_until("the replay", || twins.int(&copied) == 3);
    write(
        &twins,
        "START TRANSACTION; UPDATE thing SET id = 1 WHERE id = 7; DELETE FROM thing WHERE id = 1; COMMIT",
    );
    twins.command(job, "cutover");
    twins.finish(job);
    drop(daemon);
    assert_eq!(twins.app().lines("SELECT id FROM node"), ["9"]);
    twins.assert_rekeyed(rekey);
}

/// A row has the old ID and another the new, from the start or from a write during the job. They are
/// alike in all else, and lie in different chunks.
fn two_rows_that_would_get_one_key_fail_the_job(db: Db) {
    let twins = Twins::pair(db);
    twins.complete("rekey", customer(json!({})));
    let spec = json!({"map": "id_map_1", "references": ["{a}.cart.customer_id"]});
    write(
        &twins,
        "CREATE TABLE cart (customer_id BIGINT PRIMARY KEY, v INT); INSERT INTO cart SELECT n, 0 FROM {numbers} WHERE n < 500",
    );
    let late = twins.prepare("remap", spec.clone());
    write(&twins, "INSERT INTO cart VALUES ({new3}, 0)");
    let rows = || twins.app().lines("SELECT * FROM cart ORDER BY 1");
    let before = rows();
    twins.command(late, "cutover");
    let early = twins.enqueue_as("remap", &spec);
    twins.work();
    for job in [late, early] {
        twins.wait(job, "failed");
        assert!(
            twins.job_error(job).contains("cart"),
            "{}",
            twins.job_error(job)
        );
    }
    assert_eq!(rows(), before);
}

fn a_missed_reference_to_a_text_key_is_mended(db: Db) {
    let schema = "
        CREATE TABLE customer (id CHAR(36) PRIMARY KEY);
        CREATE TABLE audit (id INT PRIMARY KEY, customer_id CHAR(36));
        INSERT INTO customer SELECT CONCAT(LEFT(SHA2(n, 256), 8), '-0039-41f2-9efe-', RIGHT(SHA2(n, 256), 12)) FROM {numbers} WHERE n < 9;
        INSERT INTO audit SELECT ROW_NUMBER() OVER (ORDER BY id), id FROM customer";
    let twins = Twins::new(db, schema, &["customer.id", "audit.customer_id"]);
    let rekey = twins.complete("rekey", customer(json!({})));
    let new = twins.int("SELECT MIN(new_id) FROM id_map_1");
    twins.both(&format!(
        "INSERT INTO audit VALUES (20, '{new}'), (21, 'unknown'), (22, NULL)"
    ));

    // It becomes BIGINT, as it would have in the rekey.
    let spec = json!({"map": "id_map_1", "references": ["{a}.audit.customer_id"]});
    twins.refuses(
        "remap",
        spec.clone(),
        "orphans",
        &["{a}.audit.customer_id", "'unknown'"],
    );
    twins.both("DELETE FROM audit WHERE id = 21");
    let job = twins.complete("remap", spec);
    twins.finish(job);
    twins.assert_rekeyed(rekey);
}
