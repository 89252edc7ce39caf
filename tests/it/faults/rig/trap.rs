//! Injects one fault at a chosen moment of a daemon's work.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use crate::support::{Action, Proxy, Statement, wait_until};

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    /// Whatever statement comes after this many.
    After(u32),
    /// The statement that locks this table's row, sent while the claimed jobs are locked.
    Locking(&'static str),
    /// The COMMIT that follows a statement with this text.
    CommitOf(&'static str),
}

impl Moment {
    pub const COMMIT_OF_RESULTS: Self = Self::CommitOf("first_id = ");

    pub fn random(rng: &mut fastrand::Rng) -> Self {
        match rng.u8(..10) {
            0 => Self::COMMIT_OF_RESULTS,
            1 => Self::CommitOf("UPDATE auto_id"),
            2 => Self::CommitOf("UPDATE t_snowflake_state"),
            3 => Self::CommitOf("`tickets` SET"),
            4 => Self::Locking("auto_id"),
            _ => Self::After(rng.u32(..40)),
        }
    }
}

pub struct Trap(Arc<Mutex<State>>);

struct State {
    /// `None` once it has sprung.
    moment: Option<Moment>,
    /// Connections whose next COMMIT is the one.
    marked: BTreeSet<usize>,
}

impl Trap {
    pub fn set(
        proxy: &Proxy,
        moment: Moment,
        spring: impl Fn() -> Action + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new(Mutex::new(State {
            moment: Some(moment),
            marked: BTreeSet::new(),
        }));
        let trap = Self(Arc::clone(&state));
        proxy.on_moment(format!("the moment {moment:?}"), move |statement| {
            let mut state = state.lock().unwrap();
            if !state.is_due(statement) {
                return None;
            }
            state.moment = None;
            Some(spring())
        });
        trap
    }

    #[track_caller]
    pub fn wait(self) {
        let moment = || self.0.lock().unwrap().moment;
        wait_until(&format!("the moment {:?}", moment()), || moment().is_none());
    }
}

impl State {
    fn is_due(&mut self, &Statement { text, connection }: &Statement) -> bool {
        match &mut self.moment {
            None => false,
            Some(Moment::After(0)) => true,
            Some(Moment::After(left)) => {
                *left -= 1;
                false
            }
            Some(Moment::Locking(table)) => text.contains(*table) && text.contains("FOR UPDATE"),
            Some(Moment::CommitOf(marker)) => {
                if text.contains(*marker) {
                    self.marked.insert(connection);
                } else if text.contains("ROLLBACK") {
                    self.marked.remove(&connection);
                }
                text.ends_with("COMMIT") && self.marked.contains(&connection)
            }
        }
    }
}
