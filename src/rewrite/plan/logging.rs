//! Which entries a write to a table gives.

use super::{Plan, SlotId, Stream};
use crate::{db::TableName, table::Column};

/// The entries of one stream.
pub struct Logging {
    pub stream: Stream,
    pub columns: Vec<Column>,
    /// Where an entry holds the values of `columns`.
    pub slots: Vec<SlotId>,
    /// Whether an insert logs the new values.
    pub on_insert: bool,
    /// Whether every update logs the old values.
    pub on_update: bool,
    /// Whether an update that changes the values logs the old ones and the new.
    pub on_change: bool,
    /// Whether a delete logs the old values.
    pub on_delete: bool,
}

impl Logging {
    pub fn of(plan: &Plan, table: &TableName) -> Vec<Self> {
        let mut all = Vec::new();
        if let Some(member) = plan.members.iter().find(|member| member.name == *table) {
            let (mut columns, mut slots) = (member.key.columns(), member.key_slots.clone());
            slots.truncate(columns.len());
            for map in plan.maps_of(member.id) {
                if let Some(slot) = map.key.slot.filter(|slot| !slots.contains(slot)) {
                    columns.push(map.key.column.clone());
                    slots.push(slot);
                }
            }
            all.push(Self {
                stream: Stream::Dirty(member.id),
                columns,
                slots,
                on_insert: true,
                on_update: true,
                on_change: !member.key.names().is_empty(),
                on_delete: true,
            });
        }
        for link in plan.links.iter().filter(|link| link.key.parent == *table) {
            // Through cascades that nothing logged, a value that arrives may have left before, and one
            // that leaves may have just brought its children.
            let is_exposed = link.exposed_parent.is_some();
            all.push(Self {
                stream: Stream::Cascade(link.id),
                columns: link.parent_columns.clone(),
                slots: link.slots.clone(),
                on_insert: is_exposed,
                on_update: false,
                on_change: is_exposed || link.key.acts_on_update(),
                on_delete: is_exposed || link.key.acts_on_delete(),
            });
        }
        all
    }
}
