//! Applications that keep asking for IDs, whatever happens to their server.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::ledger::{self, Key, Ledger, Request};
use super::{Source, seeded};
use crate::support::{Conn, PATIENCE, SqlError, wait_until, wait_within};

/// No more is asked of a generator while this many of its jobs wait.
const BACKLOG: usize = 150;

pub struct Clients {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    ledger: Mutex<Ledger>,
    waiting: Mutex<BTreeMap<Key, Source>>,
    is_winding_down: AtomicBool,
    is_abandoned: AtomicBool,
}

impl Clients {
    /// After any error a client moves to the next of `urls`.
    pub fn start(urls: &[String]) -> Self {
        let shared = Arc::<Shared>::default();
        let threads = [use_queue, use_state_rows].map(|client| {
            let mut session = Session {
                shared: Arc::clone(&shared),
                urls: urls.to_vec(),
                conn: None,
            };
            thread::spawn(move || client(&mut session))
        });
        Self {
            shared,
            threads: threads.into(),
        }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.shared.ledger.lock().unwrap()
    }

    /// How many jobs are known to wait for `source`.
    pub fn waiting_for(&self, source: Source) -> usize {
        self.shared.waiting_for(source)
    }

    #[track_caller]
    pub fn are_served(&self) {
        self.are_served_within(PATIENCE, &Source::ALL);
    }

    /// Waits until each of `sources` has ended every job accepted so far, and a later one.
    #[track_caller]
    pub fn are_served_within(&self, limit: Duration, sources: &[Source]) {
        let mark = self.ledger().next_key();
        wait_within(limit, &format!("jobs of {sources:?}"), || {
            let ledger = self.ledger();
            let waiting = self.shared.waiting.lock().unwrap();
            sources.iter().all(|source| {
                let mut later = ledger.told.range(mark..);
                later.any(|(key, _)| ledger.accepted[key].source == *source)
                    && waiting.range(..mark).all(|(_, other)| other != source)
            })
        });
    }

    /// Stops asking, and waits for the jobs already accepted.
    #[track_caller]
    pub fn finish(mut self) -> Ledger {
        self.shared.is_winding_down.store(true, SeqCst);
        wait_until("the last jobs", || {
            self.threads.iter().all(JoinHandle::is_finished)
        });
        for thread in self.threads.drain(..) {
            thread.join().unwrap();
        }
        std::mem::take(&mut self.ledger())
    }
}

impl Drop for Clients {
    fn drop(&mut self) {
        self.shared.is_winding_down.store(true, SeqCst);
        self.shared.is_abandoned.store(true, SeqCst);
    }
}

impl Shared {
    fn waiting_for(&self, source: Source) -> usize {
        let waiting = self.waiting.lock().unwrap();
        waiting.values().filter(|other| **other == source).count()
    }
}

struct Session {
    shared: Arc<Shared>,
    urls: Vec<String>,
    conn: Option<Conn>,
}

impl Session {
    fn attempt<T>(&mut self, call: impl Fn(&Conn) -> Result<T, SqlError>) -> Option<T> {
        let conn = self
            .conn
            .take()
            .or_else(|| Conn::try_open(&self.urls[0]).ok());
        if let Some(conn) = conn
            && let Ok(value) = call(&conn)
        {
            self.conn = Some(conn);
            return Some(value);
        }
        self.urls.rotate_left(1);
        thread::sleep(Duration::from_millis(20));
        None
    }
}

fn use_queue(session: &mut Session) {
    let shared = Arc::clone(&session.shared);
    let mut rng = seeded();
    let mut unsent = Vec::new();
    while !shared.is_abandoned.load(SeqCst) {
        let is_winding_down = shared.is_winding_down.load(SeqCst);
        if unsent.is_empty() && !is_winding_down {
            unsent = invent_jobs(&shared, &mut rng);
        }
        let sql = ledger::insert(&unsent);
        if !unsent.is_empty() && session.attempt(|conn| conn.try_exec(&sql)).is_some() {
            let mut ledger = shared.ledger.lock().unwrap();
            let sources = unsent.iter().map(|(key, job)| (*key, job.source));
            shared.waiting.lock().unwrap().extend(sources);
            ledger.accepted.extend(unsent.drain(..));
        }
        thread::sleep(Duration::from_millis(15));

        let waiting = shared.waiting.lock().unwrap().clone();
        if waiting.is_empty() && unsent.is_empty() && is_winding_down {
            return;
        }
        let keys: String = waiting.keys().map(|key| format!(",'{key}'")).collect();
        let filter = format!("WHERE request_key IN (''{keys}) AND CONCAT(state) <> 'pending'");
        let ended = session.attempt(|conn| ledger::outcomes(conn, &filter));
        let mut ledger = shared.ledger.lock().unwrap();
        for (key, outcome) in ended.unwrap_or_default() {
            shared.waiting.lock().unwrap().remove(&key);
            ledger.told.insert(key, outcome);
        }
    }
}

/// Mostly a few small jobs; now and then a burst, or a job that spans milliseconds.
fn invent_jobs(shared: &Shared, rng: &mut fastrand::Rng) -> Vec<(Key, Request)> {
    let mut open = Source::ALL.to_vec();
    open.retain(|source| shared.waiting_for(*source) < BACKLOG);
    let size = if rng.u8(..20) == 0 {
        120
    } else {
        rng.usize(1..12)
    };
    let requests = (0..size).map_while(|_| {
        let count = match rng.u8(..200) {
            0 => rng.i64(4097..=100_000),
            1..20 => rng.i64(1..=4096),
            _ => rng.i64(1..=10),
        };
        let source = *rng.choice(&open)?;
        Some(Request { source, count })
    });
    let first = shared.ledger.lock().unwrap().next_key();
    (first..).zip(requests).collect()
}

/// Callers that need no daemon. An ID counts as told only if the whole call succeeded.
fn use_state_rows(session: &mut Session) {
    const CALLS: [(Source, &str); 4] = [
        (
            Source::Snowflake,
            "CALL snowflake_next_id(1, @id); SELECT @id",
        ),
        (
            Source::Shared,
            "CALL get_increment_id('shared', 1, @id); SELECT @id",
        ),
        (
            Source::Tickets,
            "UPDATE tickets SET id = LAST_INSERT_ID(id + 1); SELECT LAST_INSERT_ID()",
        ),
        (
            Source::Shared,
            "UPDATE auto_id SET id = LAST_INSERT_ID(id + 1) WHERE id_name = 'shared';
             SELECT LAST_INSERT_ID()",
        ),
    ];
    for (source, sql) in CALLS.into_iter().cycle() {
        if session.shared.is_winding_down.load(SeqCst) {
            return;
        }
        if let Some(rows) = session.attempt(|conn| conn.try_rows(sql)) {
            let id = rows[0][0].as_ref().unwrap().parse().unwrap();
            session
                .shared
                .ledger
                .lock()
                .unwrap()
                .taken
                .push((source, id));
        }
        thread::sleep(Duration::from_millis(10));
    }
}
