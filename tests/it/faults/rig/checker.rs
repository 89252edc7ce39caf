//! Compares what clients were told with the database, using none of idmill's own arithmetic.

use std::collections::BTreeMap;

use super::Source;
use super::ledger::{self, Ledger, Outcome, Request};
use crate::support::Conn;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Broken {
    Duplicate,
    Lost,
    FilledTwice,
    Changed,
    Gap,
    /// The result does not hold the number of IDs asked for, or not in the promised form.
    Misshapen,
    /// The state row is below an issued ID, so the next reservation would repeat it.
    StateBehind,
}

type Violation = (Broken, String);

/// Call it when no client and no job is at work.
pub fn violations(conn: &Conn, ledger: &Ledger) -> Vec<Violation> {
    let stored: BTreeMap<_, _> = ledger::outcomes(conn, "").unwrap().into_iter().collect();
    let mut found = Vec::new();
    let mut ranges = BTreeMap::<Source, Vec<(i64, i64)>>::new();
    for (key, request) in &ledger.accepted {
        let (now, told) = (stored.get(key), ledger.told.get(key));
        let mut report = |broken| {
            found.push((broken, format!("{request:?}: told {told:?}, now {now:?}")));
        };
        if now.is_none_or(|job| job.state != "done") {
            report(Broken::Lost);
        } else if told.is_some() && told != now {
            report(Broken::Changed);
        }
        if let Some(job) = told.or(now).filter(|job| job.state == "done") {
            if !has_shape(request, job) {
                report(Broken::Misshapen);
            }
            let range = (job.first, job.last);
            ranges.entry(request.source).or_default().push(range);
        }
    }
    for job in conn.lines("SELECT job_id FROM refills") {
        found.push((Broken::FilledTwice, format!("job {job}")));
    }
    for &(source, id) in &ledger.taken {
        ranges.entry(source).or_default().push((id, id));
    }
    for (source, mut ranges) in ranges {
        ranges.sort_unstable();
        check_line(source, &ranges, state(conn, source), &mut found);
    }
    found
}

/// A job owns every ID of its generator from its first to its last, so ranges must not overlap.
fn check_line(source: Source, ranges: &[(i64, i64)], state: i64, found: &mut Vec<Violation>) {
    let is_gapless = source == Source::Orders;
    let mut report = |broken, what: String| found.push((broken, format!("{source:?}: {what}")));
    let mut highest = if is_gapless { 997 } else { 0 };
    for &(first, last) in ranges {
        if first <= highest {
            report(Broken::Duplicate, format!("{first} is not above {highest}"));
        } else if is_gapless && first != highest + 3 {
            report(Broken::Gap, format!("{first} follows {highest}"));
        }
        highest = highest.max(last);
    }
    if state < highest {
        report(Broken::StateBehind, format!("{state} is below {highest}"));
    } else if is_gapless && state > highest {
        report(Broken::Gap, format!("{state} is stored after {highest}"));
    }
}

fn has_shape(request: &Request, job: &Outcome) -> bool {
    let is_series =
        |step| job.step == Some(step) && job.last == job.first + (request.count - 1) * step;
    match request.source {
        Source::Orders => is_series(3),
        Source::Shared | Source::Tickets => is_series(1),
        Source::Snowflake => {
            let position = |id: i64| (id >> 22) * 4096 + (id & 4095);
            let is_worker_1 = |id: i64| (id >> 12) & 1023 == 1;
            let is_whole = match request.count {
                ..=4096 => is_series(1),
                count => {
                    job.step.is_none() && position(job.last) - position(job.first) + 1 == count
                }
            };
            is_whole && is_worker_1(job.first) && is_worker_1(job.last)
        }
    }
}

/// The last ID issued, according to the state row.
fn state(conn: &Conn, source: Source) -> i64 {
    conn.int(match source {
        Source::Snowflake => {
            "SELECT (last_millis - 1577808000000) << 22 | worker_id << 12 | `sequence`
             FROM t_snowflake_state WHERE worker_id = 1"
        }
        Source::Orders => "SELECT id FROM auto_id WHERE id_name = 'orders'",
        Source::Shared => "SELECT id FROM auto_id WHERE id_name = 'shared'",
        Source::Tickets => "SELECT id FROM tickets",
    })
}
