//! Tells systemd and the log how the loops are doing.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use sd_notify::NotifyState;

use crate::{
    error::{Class, Error},
    work::{Backoff, Context},
};

pub struct Health(Mutex<Board>);

#[derive(Default)]
struct Board {
    /// For each loop, whether it has come round since the watchdog was last fed.
    has_beaten: BTreeMap<usize, bool>,
    next_loop: usize,
    /// How often to feed the watchdog, and when that was last done.
    watchdog: Option<(Duration, Instant)>,
    /// What is wrong, by the loop that is held up by it.
    troubles: BTreeMap<usize, String>,
    status: String,
}

impl Health {
    pub fn new() -> Self {
        let watchdog = sd_notify::watchdog_enabled().map(|limit| (limit / 8, Instant::now()));
        Self(Mutex::new(Board {
            watchdog,
            ..Board::default()
        }))
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Registers a loop. The watchdog is fed only while every registered loop keeps coming round.
    pub fn pulse(&self, name: &'static str) -> Pulse<'_> {
        let mut board = self.board();
        let id = board.next_loop;
        board.next_loop += 1;
        board.has_beaten.insert(id, true);
        Pulse {
            health: self,
            id,
            name,
            backoff: Backoff::new(20, 1000),
        }
    }

    pub fn announce_ready(&self) {
        self.announce_status("serving");
        notify(NotifyState::Ready);
    }

    pub fn announce_stopping(&self) {
        notify(NotifyState::Stopping);
    }

    /// Sets systemd's status line. Trouble takes the place of `normal`.
    pub fn announce_status(&self, normal: &str) {
        let mut board = self.board();
        let status = match board.troubles.values().next() {
            Some(trouble) => format!("waiting: {}", trouble.replace('\n', " ")),
            None => normal.to_owned(),
        };
        if status != board.status {
            notify(NotifyState::Status(&status));
            board.status = status;
        }
    }

    /// Why the daemon is not serving, if it is not.
    pub fn unfitness(&self) -> Option<String> {
        let is_starting = self.board().status.is_empty();
        self.trouble().or(is_starting.then(|| "starting".into()))
    }

    /// What holds the loops up, if anything does.
    pub fn trouble(&self) -> Option<String> {
        self.board().troubles.values().next().cloned()
    }
}

fn notify(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::debug!("cannot notify systemd: {error}");
    }
}

/// One loop's handle on [`Health`].
pub struct Pulse<'a> {
    health: &'a Health,
    id: usize,
    name: &'static str,
    backoff: Backoff,
}

impl Pulse<'_> {
    pub fn beat(&self) {
        let board = &mut *self.health.board();
        board.has_beaten.insert(self.id, true);
        if let Some((interval, last_fed)) = &mut board.watchdog
            && last_fed.elapsed() >= *interval
            && board.has_beaten.values().all(|has| *has)
        {
            notify(NotifyState::Watchdog);
            *last_fed = Instant::now();
            board.has_beaten.values_mut().for_each(|has| *has = false);
        }
    }

    pub fn succeeded(&mut self) {
        self.beat();
        self.backoff.reset();
        let mut board = self.health.board();
        if board.troubles.remove(&self.id).is_some() && board.troubles.is_empty() {
            tracing::info!("the database is usable again");
        }
    }

    /// Logs an error unless some loop already has, and backs off. A loop that fails is not stuck.
    pub async fn failed(&mut self, context: &Context, error: &Error) {
        self.beat();
        if matches!(error.class(), Some(Class::Conflict | Class::LockTimeout)) {
            tracing::debug!("{} will try again: {error}", self.name);
        } else {
            let trouble = error.to_string();
            let mut board = self.health.board();
            if !board.troubles.values().any(|known| *known == trouble) {
                tracing::warn!("{} will keep trying: {trouble}", self.name);
            }
            board.troubles.insert(self.id, trouble);
            drop(board);
            self.health.announce_status("serving");
        }
        let pause = self.backoff.grow();
        self.rest(context, pause).await;
    }

    /// Sleeps without starving the watchdog.
    pub async fn rest(&self, context: &Context, mut length: Duration) {
        while !length.is_zero() && !context.shutdown.is_cancelled() {
            let slice = length.min(Duration::from_millis(250));
            context.pause(slice).await;
            length -= slice;
            self.beat();
        }
    }
}

impl Drop for Pulse<'_> {
    fn drop(&mut self) {
        let mut board = self.health.board();
        board.has_beaten.remove(&self.id);
        board.troubles.remove(&self.id);
    }
}
