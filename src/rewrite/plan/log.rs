//! How changes to the tables are logged, and what an entry says.

use serde::{Deserialize, Serialize};

use super::{LinkId, MemberId, SlotId, Sources};
use crate::table::{Column, ForeignKey};

/// What feeds the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    Triggers,
    Binlog(Sources),
}

/// A value column of the log and of the work table. Streams share those of like type.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub column_type: String,
}

/// A foreign key whose actions change a member's rows without firing its triggers.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub id: LinkId,
    pub key: ForeignKey,
    pub child: MemberId,
    pub parent_columns: Vec<Column>,
    /// Where an entry holds the values of `parent_columns`.
    pub slots: Vec<SlotId>,
    /// The parent's member, if cascades can reach the parent and go on through this link.
    pub exposed_parent: Option<MemberId>,
    /// The links whose referenced columns this one's actions can change.
    pub changes: Vec<LinkId>,
}

/// What an entry of the log, or of the work table, says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Someone other than idmill wrote to a shadow, or had the chance to write to a table unlogged.
    Tamper,
    /// The binary log has a write as a statement, which may have reached a member indirectly.
    Statement,
    /// An XA transaction has committed whose rows were logged before capture began.
    Unseen,
    /// This row of a member may differ from its shadow.
    Dirty(MemberId),
    /// This row of a member was seen to differ, which a later `Dirty` entry must explain.
    Suspect(MemberId),
    /// A cascade may have changed the rows that refer to this value through a link.
    Cascade(LinkId),
    /// Rows of a shadow refer to this value, and the parent's shadow may lack it.
    Watch(LinkId),
    /// Rows refer to this value in the original too, though it has no parent. It is no work to be done.
    Orphan(LinkId),
}

impl Stream {
    /// Those whose entries name no row, and have everything verified again.
    pub const DOUBTS: [Self; 3] = [Self::Tamper, Self::Statement, Self::Unseen];

    /// Stored in entries and in the triggers that write them, so it is the same in every release.
    /// Those that are work to be done have codes above 0.
    pub fn code(self) -> i64 {
        let (member, link) = (
            |id: MemberId| usize::from(id) as i64,
            |id: LinkId| usize::from(id) as i64,
        );
        match self {
            Self::Tamper => 1,
            Self::Statement => 2,
            Self::Unseen => 3,
            Self::Dirty(id) => 4 + member(id) * 4,
            Self::Suspect(id) => 5 + member(id) * 4,
            Self::Cascade(id) => 6 + link(id) * 4,
            Self::Watch(id) => 7 + link(id) * 4,
            Self::Orphan(id) => -1 - link(id),
        }
    }
}
