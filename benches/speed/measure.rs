//! Timing, statistics and printing.

use std::time::{Duration, Instant};

use crate::support::{Daemon, Db};

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

pub fn percentile(values: &[f64], share: f64) -> f64 {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

pub fn median(values: &[f64]) -> f64 {
    percentile(values, 0.5)
}

/// The median of each figure. A round measures all of them, so that drift affects them alike.
pub fn medians<const N: usize>(rounds: usize, mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let results: Vec<[f64; N]> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|figure| {
        median(&Vec::from_iter(results.iter().map(|result| result[figure])))
    })
}

pub fn show(label: &str, value: f64, unit: &str) {
    let decimals = if value >= 100.0 { 0 } else { 2 };
    println!("  {label:58} {value:>10.decimals$} {unit}");
}

/// Calls `step` at `rate` a second while it returns true. Jitter keeps it out of step with polls.
pub fn paced(rate: f64, mut step: impl FnMut() -> bool) {
    let (mut rng, mut next) = (fastrand::Rng::with_seed(1), Instant::now());
    while step() {
        next = Instant::now().max(next + Duration::from_secs_f64((0.5 + rng.f64()) / rate));
        std::thread::sleep(next.saturating_duration_since(Instant::now()));
    }
}

/// The process's peak resident memory in MB.
pub fn peak_memory(daemon: &Daemon) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.pid())).unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1000.0
}

/// The seconds that the process's main thread, which does all its work, has been on a core.
pub fn cpu_time(daemon: &Daemon) -> f64 {
    let figures = std::fs::read_to_string(format!("/proc/{}/schedstat", daemon.pid())).unwrap();
    figures.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
}

/// A derived table `numbers` of `n` from 0 up to `count`, in order. Up to a billion.
pub fn numbers(db: &Db, count: u64) -> String {
    format!(
        "(SELECT a.n * 1000000 + b.n * 1000 + c.n AS n FROM {0}.id_numbers a
          STRAIGHT_JOIN {0}.id_numbers b ON a.n * 1000000 + b.n * 1000 < {count}
          STRAIGHT_JOIN {0}.id_numbers c ON a.n * 1000000 + b.n * 1000 + c.n < {count}) numbers",
        db.name
    )
}

/// Lets the server finish with what loading left behind, so that it is not charged to what follows.
pub fn settle(db: &Db) {
    let backlog =
        "SELECT `count` FROM information_schema.innodb_metrics WHERE name = 'trx_rseg_history_len';
                   SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_dirty'";
    db.exec("SET GLOBAL innodb_max_dirty_pages_pct_lwm = 0, GLOBAL innodb_max_dirty_pages_pct = 0");
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(10)
        && db.rows(backlog).iter().any(|row| {
            row.last()
                .unwrap()
                .as_ref()
                .unwrap()
                .parse::<u64>()
                .unwrap()
                > 500
        })
    {
        std::thread::sleep(Duration::from_millis(100));
    }
    db.exec("SET GLOBAL innodb_max_dirty_pages_pct = DEFAULT, GLOBAL innodb_max_dirty_pages_pct_lwm = DEFAULT");
}
