//! Throughput and footprint of allocation.

use std::time::Duration;

use crate::Bench;
use crate::measure::{cpu_time, medians, numbers, peak_memory, seconds, settle, show};
use crate::support::{Db, wait_until};

const JOBS: u64 = 100_000;

pub fn enqueue(db: &Db, jobs: u64, id_count: u32) {
    db.exec(format!(
        "INSERT INTO id_jobs (id_count) SELECT {id_count} FROM {}",
        numbers(db, jobs)
    ));
}

fn load(db: &Db, jobs: u64, id_count: u32) {
    enqueue(db, jobs, id_count);
    settle(db);
}

/// Every job is done, has its count, and overlaps no other.
pub fn check(db: &Db) {
    let faults = db.int(
        "SELECT COUNT(*) FROM (
           SELECT state, first_id, rows_done, id_count, LAG(last_id) OVER (ORDER BY first_id) AS previous
           FROM id_jobs WHERE kind = 'allocate' AND generator = 'snowflake' AND run_at <= NOW(6)
         ) j WHERE state <> 'done' OR rows_done <> id_count OR previous >= first_id",
    );
    assert_eq!(faults, 0);
}

fn floor(db: &Db) -> f64 {
    load(db, JOBS, 10);
    let first = db.int("SELECT MIN(id) FROM id_jobs");
    let took = seconds(|| {
        for start in (first..).step_by(1000).take(JOBS as usize / 1000) {
            db.exec(format!(
                "UPDATE id_jobs SET state = 'done', first_id = id * 10, last_id = id * 10 + 9, id_step = 1,
                                    rows_done = 10, finished_at = NOW(6)
                 WHERE id BETWEEN {start} AND {start} + 999"
            ));
        }
    });
    check(db);
    JOBS as f64 / took
}

/// The least that the usual stored procedure does for a request.
fn locked_row(db: &Db) -> f64 {
    db.exec(
        "INSERT INTO auto_id VALUES ('plain', 0);
         CREATE PROCEDURE plain() BEGIN
           DECLARE last BIGINT;
           START TRANSACTION;
           SELECT id INTO last FROM auto_id WHERE id_name = 'plain' FOR UPDATE;
           UPDATE auto_id SET id = last + 10 WHERE id_name = 'plain';
           COMMIT;
           SELECT last + 1;
         END",
    );
    let took = seconds(|| (0..2000).for_each(|n| assert_eq!(db.int("CALL plain()"), n * 10 + 1)));
    2000.0 / took
}

/// Jobs a second from the daemon's start, and its peak memory.
fn serve(db: &Db, jobs: u64) -> (f64, f64) {
    load(db, jobs, 10);
    let start = db.text("SELECT NOW(6)");
    let daemon = db.daemon();
    let last = db.int("SELECT MAX(id) FROM id_jobs");
    db.exec(format!("CALL id_wait({last}, 600)"));
    wait_until("the other workers", || {
        db.int("SELECT COUNT(*) FROM id_jobs WHERE state = 'pending'") == 0
    });
    let micros = db.int(format!(
        "SELECT TIMESTAMPDIFF(MICROSECOND, '{start}', NOW(6))"
    ));
    check(db);
    (jobs as f64 * 1e6 / micros as f64, peak_memory(&daemon))
}

pub fn drain(bench: &Bench) {
    let [floor, locked, idmill, memory, small_memory] = medians(bench.rounds, || {
        let (floor, locked) = (floor(&bench.database()), locked_row(&bench.database()));
        let (rate, memory) = serve(&bench.database(), JOBS);
        [
            floor,
            locked,
            rate,
            memory,
            serve(&bench.database(), JOBS / 10).1,
        ]
    });
    show("bare UPDATE of the job rows (the floor)", floor, "jobs/s");
    show("one locked row for each request", locked, "requests/s");
    show("idmill, 100,000 jobs of 10 IDs", idmill, "jobs/s");
    show("idmill / floor", idmill / floor, "(target 0.9)");
    show("idmill / locked row", idmill / locked, "(target 15)");
    show("peak memory, 10,000 jobs", small_memory, "MB");
    show("peak memory, 100,000 jobs", memory, "MB (target 40)");
}

pub fn large(bench: &Bench) {
    let [rate] = medians(bench.rounds, || {
        let db = bench.database();
        let daemon = db.daemon();
        daemon.wait_for_log("serving");
        let took = seconds(|| {
            enqueue(&db, 20, 1_000_000);
            (1..=20).for_each(|job| db.exec(format!("CALL id_wait({job}, 60)")));
        });
        check(&db);
        [20e6 / took]
    });
    show("20 jobs of 1,000,000 Snowflake IDs", rate, "IDs/s");
    show(
        "share of the layout's 4,096,000",
        rate / 4_096_000.0,
        "(target 0.90)",
    );
}

pub fn idle(bench: &Bench) {
    let db = bench.database();
    let daemon = db.daemon();
    std::thread::sleep(Duration::from_secs(3));
    let [share] = medians(bench.rounds, || {
        let before = cpu_time(&daemon);
        let took = seconds(|| std::thread::sleep(Duration::from_secs(3)));
        [(cpu_time(&daemon) - before) / took]
    });
    db.idmill(&["allocate", "1"]).succeeds();
    show("idle daemon", share * 100.0, "% of a core (target 1)");
}
