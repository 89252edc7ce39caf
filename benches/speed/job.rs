//! One table job, from its row's insert to its end, and where its time went.

use std::time::{Duration, Instant};

use crate::measure::median;
use crate::support::Db;

/// The last stands for all the others.
const PHASES: [&str; 6] = ["inspect", "map", "copy", "index", "verify", "the rest"];

pub struct Run {
    pub job: i64,
    pub seconds: f64,
    /// As seen by a poll every 100 ms.
    phases: [f64; PHASES.len()],
}

/// Needs a daemon that is serving.
pub fn run(db: &Db, kind: &str, spec: &str) -> Run {
    let job = db.insert(format!(
        "INSERT INTO id_jobs (kind, spec) VALUES ('{kind}', '{spec}')"
    ));
    let phase = format!(
        "SELECT c.phase FROM id_jobs j LEFT JOIN id_job_checkpoints c ON c.job_id = j.id
         WHERE j.id = {job} AND j.finished_at IS NULL"
    );
    let (mut phases, mut last_poll) = ([0.0; PHASES.len()], Instant::now());
    while let Some(phase) = db.lines(&phase).first() {
        let place = PHASES.iter().position(|name| name == phase);
        phases[place.unwrap_or(PHASES.len() - 1)] += last_poll.elapsed().as_secs_f64();
        last_poll = Instant::now();
        std::thread::sleep(Duration::from_millis(100));
    }
    let ending = format!("SELECT state, error FROM id_jobs WHERE id = {job}");
    assert_eq!(db.lines(ending), ["done NULL"]);
    let micros = db.int(format!(
        "SELECT TIMESTAMPDIFF(MICROSECOND, created_at, finished_at) FROM id_jobs WHERE id = {job}"
    ));
    Run {
        job,
        seconds: micros as f64 / 1e6,
        phases,
    }
}

/// Prints the median of each phase.
pub fn show_phases(runs: &[Run]) {
    let show = |(place, name): (usize, &&str)| {
        let times = Vec::from_iter(runs.iter().map(|run| run.phases[place]));
        format!("{name} {:.1}", median(&times))
    };
    let phases = Vec::from_iter(PHASES.iter().enumerate().map(show));
    println!("    its phases, s: {}", phases.join(", "));
}
