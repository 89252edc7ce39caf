//! `idmill generator advance`

use crate::support::*;

both!(
    a_counter_and_a_ticket_rise_and_are_never_lowered,
    a_stopped_generator_restarts_only_once_it_is_past_the_mark,
    a_snowflake_id_far_in_the_future_needs_force,
    a_lost_state_row_is_put_back,
);

fn advance(db: &Db, name: &str, past: i64) -> Idmill {
    db.idmill(&["generator", "advance", name, "--past", &past.to_string()])
}

fn next_id(db: &Db, name: &str) -> i64 {
    let command = db.idmill(&["allocate", "1", "--inline", "--generator", name]);
    command.succeeds().numbers()[0]
}

/// The ID of the default layout for this many seconds from now.
fn snowflake_in(db: &Db, seconds: i64, worker: i64) -> i64 {
    let millis = (db.int("SELECT UNIX_TIMESTAMP()") + seconds) * 1000;
    (millis - 1_577_808_000_000) << 22 | worker << 12 | 7
}

fn a_counter_and_a_ticket_rise_and_are_never_lowered(db: Db) {
    db.migrate();
    db.exec("CREATE TABLE tickets (id INT) ENGINE = MyISAM; INSERT INTO tickets VALUES (5)");
    db.add_generator("odd --kind counter --step 2 --max 999");
    db.add_generator("photos --kind ticket --table tickets");
    for (name, next) in [("odd", 103), ("photos", 102)] {
        let raised = advance(&db, name, 101).succeeds();
        assert_eq!(raised.stdout, format!("generator {name} is now past 101\n"));
        let kept = advance(&db, name, 7).succeeds();
        assert!(kept.stdout.contains("was already past 101"), "{kept:?}");
        assert_eq!(next_id(&db, name), next);
    }
    advance(&db, "odd", 1000).exits(1).says("above 999");
    advance(&db, "photos", 1 << 31).exits(1).says("widen it");
    advance(&db, "nobody", 1)
        .exits(1)
        .says("no generator nobody");
    advance(&db, "odd", -1).exits(2);
}

fn a_stopped_generator_restarts_only_once_it_is_past_the_mark(db: Db) {
    db.migrate();
    db.add_generator("orders --kind counter");
    let daemon = db.daemon();
    db.idmill(&["allocate", "50", "--generator", "orders"])
        .succeeds();
    db.exec("UPDATE auto_id SET id = 10");
    let job = db.insert("INSERT INTO id_jobs (generator) VALUES ('orders')");
    daemon.wait_for_log("went backwards");

    let short = advance(&db, "orders", 49).exits(1);
    short.says("still stopped").says("issued 50");
    assert_eq!(db.int("SELECT MAX(halted_past) FROM id_generators"), 50);
    let enough = advance(&db, "orders", 50).succeeds();
    assert!(enough.stdout.contains("no longer stopped"), "{enough:?}");
    let filled = db.idmill(&["job", "wait", &job.to_string()]).succeeds();
    assert_eq!(filled.numbers(), [51]);
}

fn a_snowflake_id_far_in_the_future_needs_force(db: Db) {
    db.migrate();
    let mistyped = snowflake_in(&db, 86_400, 1);
    advance(&db, "snowflake", mistyped).exits(1).says("--force");
    assert_eq!(db.int("SELECT last_millis FROM t_snowflake_state"), 0);

    let from_another_shard = snowflake_in(&db, 2, 900);
    advance(&db, "snowflake", from_another_shard).succeeds();
    assert!(next_id(&db, "snowflake") > from_another_shard);

    let forced = advance(&db, "snowflake", mistyped)
        .arg("--force")
        .succeeds();
    assert!(forced.stdout.contains("it waits 23h"), "{forced:?}");
    assert_eq!(db.int("SELECT `sequence` FROM t_snowflake_state"), 7);
}

fn a_lost_state_row_is_put_back(db: Db) {
    db.migrate();
    db.add_generator("orders --kind counter");
    db.exec("DELETE FROM auto_id; DELETE FROM t_snowflake_state");
    let past = snowflake_in(&db, -5, 1);
    advance(&db, "orders", 70).succeeds();
    advance(&db, "snowflake", past).succeeds();
    assert_eq!(next_id(&db, "orders"), 71);
    assert!(next_id(&db, "snowflake") > past);
}
