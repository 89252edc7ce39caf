//! Positions in a plan's lists. Each indexes only its own list.

use derive_more::{Display, From, Into};
use serde::{Deserialize, Serialize};

use crate::db::Ident;

#[derive(Debug, Clone, Copy, PartialEq, Eq, From, Into, Display, Serialize, Deserialize)]
pub struct MapId(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, From, Into, Display, Serialize, Deserialize)]
pub struct MemberId(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, From, Into, Serialize, Deserialize)]
pub struct LinkId(usize);

/// Shown as the name of the slot's column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, From, Into, Display, Serialize, Deserialize)]
#[display("v{_0}")]
pub struct SlotId(usize);

impl SlotId {
    pub fn column(self) -> Ident {
        Ident::new(self.to_string())
    }
}
