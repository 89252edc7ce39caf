//! Where a map's new IDs come from.

use serde::{Deserialize, Serialize};

use crate::{
    db::TableName,
    table::{Column, Key},
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Generated {
        generator: String,
    },
    /// The seed, and the generator for the keys that it lacks.
    Supplied {
        seed: Seed,
        generator: String,
    },
    /// The seed is a rekey's map, and is read backwards.
    Inverted {
        seed: Seed,
        /// The key as it was before that rekey.
        column: Box<Column>,
        newer: Newer,
    },
    /// The seed and no more. Any other value stays, so an old ID and its new one come to the same.
    Partial {
        seed: Seed,
    },
}

/// A table of `old_id, new_id`. It is copied into the job's own map, and never changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seed {
    pub table: TableName,
    /// What it is walked by.
    pub key: Key,
    pub estimated_rows: u64,
}

/// What a revert gives the keys that are newer than the rekey.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Newer {
    /// The old counter's next values.
    Counted {
        first: i64,
        step: i64,
        /// The least ID that the rekey gave. A lower value with no row is an orphan.
        rekeyed_from: i64,
    },
    /// The IDs that they have.
    Same,
    /// A new UUID each, in its usual form,
    Uuid,
    /// without its hyphens,
    HexUuid,
    /// or as 16 bytes.
    BinaryUuid,
}
