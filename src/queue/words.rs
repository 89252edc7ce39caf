//! The enumerations that the queue stores as words. SQL, JSON and flags all spell them as strum does.

use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr, VariantNames};

use crate::db::{FromValue, Word, join};

fn unknown<T: VariantNames>(_: &str) -> String {
    format!("expected one of {}", T::VARIANTS.join(", "))
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
    EnumIter,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown::<Self>)]
#[serde(into = "&str")]
pub enum Kind {
    Allocate,
    Backfill,
    Rekey,
    Widen,
    Remap,
    Revert,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, EnumString, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown::<Self>)]
#[serde(into = "&str")]
pub enum State {
    Pending,
    Running,
    Paused,
    Ready,
    Done,
    Failed,
    Cancelled,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, EnumString, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown::<Self>)]
#[serde(into = "&str")]
pub enum Command {
    Pause,
    Resume,
    Cancel,
    Retry,
    Cutover,
}

/// What may be done to a table job that has started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Working,
    Gated,
    Irreversible,
    Undoing,
    Ended,
}

/// What a table job is doing, in the order of the work. Each can be interrupted anywhere and run again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    /// Stored only for a job that was refused.
    Plan,
    /// A backfill's only phase. The rest are a rewrite's.
    Fill,
    Inspect,
    Prepare,
    Capture,
    Map,
    Copy,
    Index,
    Verify,
    Follow,
    Swap,
    Cleanup,
}

/// A kind that does not exist is read as the default one, which has no plan and no tables, so that one
/// odd row cannot hide a whole list. No claim takes it for that: the job fails, with its kind in the error.
impl FromValue for Kind {
    fn from_value(value: Option<&[u8]>) -> Option<Self> {
        Some(Self::stored_as(&String::from_value(value)?).unwrap_or(Self::Allocate))
    }
}

impl Word for State {}
impl Word for Stage {}
impl Word for Phase {}

impl Kind {
    pub fn has_cutover(self) -> bool {
        match self {
            Self::Allocate | Self::Backfill => false,
            Self::Rekey | Self::Widen | Self::Remap | Self::Revert => true,
        }
    }

    /// A comparison in SQL ignores trailing spaces.
    pub(super) fn stored_as(word: &str) -> Option<Self> {
        word.trim_end_matches(' ').parse().ok()
    }

    /// Every kind, for `IN (…)`.
    pub(super) fn all_sql() -> String {
        join(Self::iter().map(|kind| format!("'{kind}'")), ", ")
    }

    /// Every kind of table job, for `IN (…)`.
    pub(super) fn table_jobs_sql() -> String {
        let kinds = Self::iter().filter(|kind| *kind != Self::Allocate);
        join(kinds.map(|kind| format!("'{kind}'")), ", ")
    }
}

impl State {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

impl Phase {
    /// Whether the job's `rows_done` moves during it.
    pub fn counts_rows(self) -> bool {
        matches!(self, Self::Fill | Self::Map | Self::Copy | Self::Verify)
    }
}
