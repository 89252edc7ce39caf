//! The enumerations that the queue stores as words.

use std::{fmt, str::FromStr};

use crate::db::FromValue;

macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
        pub enum $name { $(#[serde(rename = $word)] $variant),* }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word),* })
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.trim_end().to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(format!("expected one of {}", [$($word),*].join(", "))),
                }
            }
        }

        impl FromValue for $name {
            fn from_value(value: Option<&[u8]>) -> Option<Self> {
                String::from_value(value)?.parse().ok()
            }
        }
    };
}

words!(Kind { Allocate = "allocate", Backfill = "backfill", Rekey = "rekey" });

words!(State {
    Pending = "pending", Running = "running", Paused = "paused", Ready = "ready",
    Done = "done", Failed = "failed", Cancelled = "cancelled"
});

words!(Command {
    Pause = "pause", Resume = "resume", Cancel = "cancel", Retry = "retry", Cutover = "cutover"
});

words!(
    /// What may be done to a table job that has started.
    Stage {
        Working = "working", Gated = "gated", Irreversible = "irreversible",
        Undoing = "undoing", Ended = "ended"
    }
);

impl State {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}
