//! What a rekey costs the application that runs beside it, with each way to capture changes.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::Bench;
use crate::log_reader::beside_log_reader;
use crate::measure::{median, medians, peak_memory, seconds, settle, show};
use crate::support::Daemon;
use crate::traffic::{CAPTURES, Family, LIMIT, beside};

/// Between one write and the next, where the load is not the subject.
const PAUSE: Duration = Duration::from_millis(10);

/// Writes a second from eight clients that never pause.
fn throughput(bench: &Bench, family: &Family) -> f64 {
    throughput_and_then(bench, family, || ())
}

/// `last` runs while they are still at it.
fn throughput_and_then(bench: &Bench, family: &Family, last: impl FnOnce()) -> f64 {
    settle(&family.db);
    let span = Duration::from_secs(bench.sized(10, 1));
    let (from, writes) = family.under_writes(8, Duration::ZERO, || {
        std::thread::sleep(span / 10);
        let from = Instant::now();
        std::thread::sleep(span);
        last();
        from
    });
    let is_within = |at: &&Instant| (from..from + span).contains(at);
    writes.acknowledged.iter().filter(is_within).count() as f64 / span.as_secs_f64()
}

/// Waits until a row that is written now is in the parent's shadow, and with it all before it.
fn catch_up(family: &Family, job: i64) -> bool {
    replays_a_mark(
        family,
        job,
        &format!("NOT EXISTS (SELECT 1 FROM id_work_{job})"),
    )
}

/// The same while writers go on: no entry is left that is as old as those that came with the row.
fn overtake(family: &Family, job: i64) -> bool {
    let is_replayed = replays_a_mark(family, job, "TRUE");
    let last = (family.db).int(format!("SELECT COALESCE(MAX(seq), 0) FROM id_work_{job}"));
    let is_past = format!("SELECT NOT EXISTS (SELECT 1 FROM id_work_{job} WHERE seq <= {last})");
    is_replayed && comes_true(family, &is_past)
}

fn replays_a_mark(family: &Family, job: i64, also: &str) -> bool {
    let Family { db, schema, .. } = family;
    let shadow = db.text(format!(
        r"SELECT table_name FROM information_schema.tables
          WHERE table_schema = '{schema}' AND table_name LIKE '\_idmill\_{job}\_%\_new0'"
    ));
    let mark = -fastrand::i32(1..);
    db.exec(format!(
        "INSERT INTO {schema}.parent (code, total, note) VALUES ({mark}, 0, '')"
    ));
    let is_replayed =
        format!("SELECT EXISTS (SELECT 1 FROM {schema}.{shadow} WHERE code = {mark}) AND {also}");
    comes_true(family, &is_replayed)
}

fn comes_true(family: &Family, select: &str) -> bool {
    let started = Instant::now();
    while started.elapsed() < LIMIT {
        if family.db.int(select) == 1 {
            return true;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    false
}

/// A job that is `ready`, and its daemon.
fn make_ready(family: &Family, capture: &str) -> (i64, Daemon) {
    let (daemon, job) = (family.daemon(capture), family.enqueue("manual"));
    assert!(family.reaches(job, "ready"));
    family.check_capture(capture);
    (job, daemon)
}

pub fn ready(bench: &Bench) {
    let family = Family::load(bench, 1, bench.sized(50_000, 500));
    let mut bare = vec![throughput(bench, &family)];
    // Against the runs just before and after it, so that drift cancels out.
    let mut ratio = |rate: f64| -> f64 {
        bare.push(throughput(bench, &family));
        2.0 * rate / bare.iter().rev().take(2).sum::<f64>()
    };
    let (mut floors, mut figures) = (Vec::new(), <[[Vec<f64>; 4]; 2]>::default());
    for _ in 0..bench.rounds {
        let rate = beside_log_reader(bench.server, || throughput(bench, &family));
        floors.push(ratio(rate));
        for (capture, [rates, ratios, delays, lags]) in CAPTURES.into_iter().zip(&mut figures) {
            let (job, daemon) = make_ready(&family, capture);
            let rate = throughput_and_then(bench, &family, || {
                delays.push(seconds(|| assert!(overtake(&family, job))));
            });
            lags.push(seconds(|| assert!(catch_up(&family, job))));
            family.command(job, "cancel");
            assert!(family.reaches(job, "cancelled"));
            drop(daemon);
            ratios.push(ratio(rate));
            rates.push(rate);
        }
    }
    show("8 writers, no job", median(&bare), "writes/s");
    let label = "beside a client that only reads the log / no job";
    show(label, median(&floors), "");
    for (capture, [rates, ratios, delays, lags]) in CAPTURES.into_iter().zip(figures) {
        println!("  a job is ready, with {capture}");
        show("  8 writers", median(&rates), "writes/s");
        show(
            "  ready / no job",
            median(&ratios),
            "(target 0.9 with binlog)",
        );
        show(
            "  a write's wait for its replay, after 10 s of them",
            median(&delays),
            "s",
        );
        show("  replay, after the writers stop", median(&lags), "s");
    }
}

/// One job from its start to its end, under four writers.
struct Run {
    is_done: bool,
    /// From the command to the job's end.
    cutover_seconds: f64,
    attempts: usize,
    longest_stop: Duration,
    /// The same from the command on.
    cutover_stop: Duration,
    failed_writes: u64,
}

fn run(family: &Family, capture: &str) -> Run {
    let ((daemon, is_done, [start, asked, end]), writes) = family.under_writes(4, PAUSE, || {
        std::thread::sleep(PAUSE * 20);
        let start = Instant::now();
        let (daemon, job) = (family.daemon(capture), family.enqueue("manual"));
        let is_ready = family.reaches(job, "ready");
        if is_ready {
            family.check_capture(capture);
        }
        let asked = Instant::now();
        let is_done = is_ready && {
            family.command(job, "cutover");
            family.reaches(job, "done")
        };
        (daemon, is_done, [start, asked, Instant::now()])
    });
    Run {
        is_done,
        cutover_seconds: (end - asked).as_secs_f64(),
        attempts: daemon.log().matches("cut-over postponed").count() + usize::from(is_done),
        longest_stop: writes.longest_stop(start, end),
        cutover_stop: writes.longest_stop(asked, end),
        failed_writes: writes.failed,
    }
}

/// A promise about pauses is about the worst round, so that is shown beside the median.
fn show_runs(capture: &str, runs: &[Run], figures: &[Figure]) {
    let done = runs.iter().filter(|run| run.is_done).count();
    println!(
        "  with {capture}: {done} of {} cut over within {LIMIT:?}",
        runs.len()
    );
    let common: [Figure; 3] = [
        ("from the command to done", &|run| run.cutover_seconds, "s"),
        (
            "attempts that closed the gate",
            &|run| run.attempts as f64,
            "",
        ),
        ("writes that failed", &|run| run.failed_writes as f64, ""),
    ];
    for (label, figure, unit) in common.iter().chain(figures) {
        let values = Vec::from_iter(runs.iter().map(figure));
        let worst = values.iter().copied().fold(0.0, f64::max);
        show(
            &format!("  {label} (worst {worst:.2})"),
            median(&values),
            unit,
        );
    }
}

type Figure<'a> = (&'a str, &'a dyn Fn(&Run) -> f64, &'a str);

pub fn readers(bench: &Bench) {
    for capture in CAPTURES {
        let round = |_| -> Run {
            let family = Family::load(bench, 10, bench.sized(2000, 20));
            let read = |is_over: &AtomicBool| {
                let conn = family.connect();
                while !is_over.load(SeqCst) {
                    let (length, schema) = (0.2 + 1.8 * fastrand::f64(), &family.schema);
                    let sql = format!("SELECT SLEEP({length:.3}) FROM {schema}.parent LIMIT 1");
                    if let Err(error) = conn.try_exec(sql) {
                        assert_eq!(error.number, 1205, "{error}");
                    }
                }
            };
            beside(3, read, || run(&family, capture)).0
        };
        let stop = |run: &Run| run.longest_stop.as_secs_f64();
        let runs = Vec::from_iter((0..bench.rounds).map(round));
        show_runs(
            capture,
            &runs,
            &[("longest time with no write", &stop, "s (target 4)")],
        );
    }
}

/// The seconds for the one statement that no swap can do without, with no writer, lock or trigger.
/// Both sets of tables have their foreign keys already, so that nothing is left to follow it.
fn bare_rename(bench: &Bench, children: u64) -> f64 {
    let families = [(); 2].map(|()| Family::load(bench, children, 5));
    let ([old, new], db) = (families.each_ref().map(|it| &it.schema), &families[0].db);
    let kept = db.schema("kept");
    let tables = (0..children).map(|child| format!("child{child}"));
    let swap = |table: String| -> String {
        format!("{old}.{table} TO {kept}.{table}, {new}.{table} TO {old}.{table}")
    };
    let moves = Vec::from_iter(["parent".into()].into_iter().chain(tables).map(swap));
    let took = seconds(|| db.exec(format!("RENAME TABLE {}", moves.join(", "))));
    let attached = db.int(format!(
        "SELECT COUNT(*) FROM information_schema.referential_constraints
         WHERE constraint_schema = '{old}' AND unique_constraint_schema = '{old}'"
    ));
    assert_eq!(attached as u64, children);
    took
}

pub fn children(bench: &Bench) {
    let (children, unrelated) = (bench.sized(300, 5), bench.sized(5000, 20));
    // With foreign keys of their own, as the tables of a real schema have.
    let others = bench.server.database();
    others.exec("CREATE TABLE other0 (id INT PRIMARY KEY)");
    for table in 1..unrelated {
        others.exec(format!(
            "CREATE TABLE other{table} (id INT PRIMARY KEY, other_id INT,
               FOREIGN KEY (other_id) REFERENCES other{} (id))",
            table / 10
        ));
    }
    println!("  {children} children beside {unrelated} unrelated tables");
    let [bare] = medians(bench.rounds, || [bare_rename(bench, children)]);
    let each = bare * 1000.0 / (children + 1) as f64;
    show("a bare RENAME of them, for each table", each, "ms");
    for capture in CAPTURES {
        let round = |_| run(&Family::load(bench, children, 5), capture);
        let runs = Vec::from_iter((0..bench.rounds).map(round));
        let each = |run: &Run| run.cutover_stop.as_secs_f64() * 1000.0 / (children + 1) as f64;
        let stop = |run: &Run| run.longest_stop.as_secs_f64();
        let figures: [Figure; 2] = [
            ("longest time with no write", &stop, "s"),
            (
                "that of the cut-over, for each table",
                &each,
                "ms (target 20)",
            ),
        ];
        show_runs(capture, &runs, &figures);
    }
}

pub fn memory(bench: &Bench) {
    let rows = bench.sized(1_000_000, 3000);
    for capture in CAPTURES {
        let [before, peak, took] = medians(bench.rounds, || {
            let family = Family::load(bench, 0, rows);
            let (job, daemon) = make_ready(&family, capture);
            let (db, schema, before) = (&family.db, &family.schema, peak_memory(&daemon));
            db.exec(format!("UPDATE {schema}.parent SET total = total + 1"));
            let took = seconds(|| assert!(catch_up(&family, job)));
            family.command(job, "cutover");
            assert!(family.reaches(job, "done"));
            let sum = db.int(format!(
                "SELECT SUM(total) FROM {schema}.parent WHERE id > 1e15"
            ));
            assert_eq!(sum as u64, rows);
            [before, peak_memory(&daemon), took]
        });
        println!("  one UPDATE of {rows} rows while a job is ready, with {capture}");
        show("  peak memory before it", before, "MB");
        show("  peak memory in all", peak, "MB (target 40)");
        show("  replay", took, "s");
    }
}
