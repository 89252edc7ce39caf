//! How long a client waits for its IDs.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::Bench;
use crate::allocation::{check, enqueue};
use crate::measure::{median, medians, numbers, paced, seconds, settle, show};
use crate::support::{Conn, Db};

/// Enqueues one job and waits for it, as the docs tell a client to. Returns its ID.
pub fn through_queue(conn: &Conn) -> i64 {
    let rows = conn.rows("INSERT INTO id_jobs () VALUES (); CALL id_wait(LAST_INSERT_ID(), 60); SELECT first_id FROM id_jobs WHERE id = LAST_INSERT_ID()");
    rows[1][0].as_ref().unwrap().parse().unwrap()
}

fn through_procedure(conn: &Conn) -> i64 {
    conn.int("CALL snowflake_next_id(1, @id); SELECT @id")
}

/// The median in milliseconds of 300 calls at 100 a second.
fn at_100_a_second(mut call: impl FnMut()) -> f64 {
    let mut times = Vec::new();
    paced(100.0, || {
        times.push(seconds(&mut call) * 1000.0);
        times.len() < 300
    });
    median(&times)
}

fn busy(db: &Db) -> f64 {
    let _daemon = db.daemon();
    through_queue(db);
    at_100_a_second(|| _ = through_queue(db))
}

/// An old snapshot, such as a dump's, keeps InnoDB from purging filled jobs out of the claim index.
fn busy_behind_a_snapshot(db: &Db) -> f64 {
    let reader = db.connect();
    reader.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    enqueue(db, 100_000, 1);
    db.drain();
    let millis = busy(db);
    check(db);
    millis
}

pub fn latency(bench: &Bench) {
    let (empty, full) = (bench.database(), bench.database());
    empty.exec("CREATE TABLE bare (id BIGINT AUTO_INCREMENT PRIMARY KEY)");
    full.exec(format!(
        "INSERT INTO id_jobs (state, first_id, last_id, id_step, rows_done, finished_at)
         SELECT 'done', n, n, 1, 1, NOW(6) FROM {};
         INSERT INTO id_jobs (run_at, priority) SELECT NOW() + INTERVAL 1 DAY, n MOD 10 FROM {}",
        numbers(&full, 1_000_000),
        numbers(&full, 100_000)
    ));
    settle(&full);
    let [commit, plain, crowded] = medians(bench.rounds, || {
        [
            at_100_a_second(|| empty.exec("INSERT INTO bare () VALUES ()")),
            busy(&empty),
            busy(&full),
        ]
    });
    let daemon = empty.daemon();
    let mut rng = fastrand::Rng::with_seed(1);
    let [idle] = medians(15, || {
        std::thread::sleep(Duration::from_millis(rng.u64(2000..2200)));
        [seconds(|| _ = through_queue(&empty)) * 1000.0]
    });
    drop(daemon);
    let [unpurged] = medians(bench.rounds, || [busy_behind_a_snapshot(&bench.database())]);
    check(&empty);
    check(&full);
    show("bare commit", commit, "ms");
    show("enqueue to done, at 100 jobs/s", plain, "ms");
    show("in bare commits", plain / commit, "(target 8)");
    show(
        "the same with 1,000,000 ended and 100,000 future jobs",
        crowded,
        "ms",
    );
    show("full table / empty table", crowded / plain, "(target 1.2)");
    show(
        "the same behind a snapshot that is 100,000 jobs old",
        unpurged,
        "ms",
    );
    show("enqueue to done, on an idle queue", idle, "ms (target 100)");
}

/// IDs a second, with each client asking for the next as soon as it has the last.
fn closed_loop(db: &Db, clients: usize, call: fn(&Conn) -> i64) -> f64 {
    let conns: Vec<Conn> = (0..clients).map(|_| db.connect()).collect();
    call(&conns[0]);
    let started = Instant::now();
    let ids: Vec<i64> = std::thread::scope(|scope| {
        let client = |conn| {
            scope.spawn(move || {
                Vec::from_iter(std::iter::from_fn(|| {
                    (started.elapsed().as_secs() < 2).then(|| call(conn))
                }))
            })
        };
        let threads: Vec<_> = conns.iter().map(client).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), ids.len());
    ids.len() as f64 / started.elapsed().as_secs_f64()
}

pub fn clients(bench: &Bench) {
    let db = bench.database();
    for clients in [1, 16, 64] {
        let [procedure, queue] = medians(bench.rounds, || {
            let procedure = closed_loop(&db, clients, through_procedure);
            let _daemon = db.daemon();
            [procedure, closed_loop(&db, clients, through_queue)]
        });
        show(
            &format!("{clients} calling snowflake_next_id"),
            procedure,
            "IDs/s",
        );
        show(&format!("{clients} enqueueing and waiting"), queue, "IDs/s");
        show("queue / procedure", queue / procedure, "");
    }
}
