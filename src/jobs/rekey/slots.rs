//! Lays out the log's value columns. Streams share those of like type, so the row stays narrow.

use typed_index_collections::TiVec;

use crate::{
    rewrite::plan::{Slot, SlotId},
    table::Column,
};

#[derive(Default)]
pub struct Slots {
    /// For each slot, a column of its type.
    samples: TiVec<SlotId, Column>,
    /// Every column whose values may land in a slot.
    sources: Vec<Column>,
}

fn is_alike(a: &Column, b: &Column) -> bool {
    a.holder_type(0) == b.holder_type(0)
}

impl Slots {
    /// Makes the slots of these columns' types long enough for them.
    pub fn widen(&mut self, columns: &[Column]) {
        self.sources.extend_from_slice(columns);
    }

    /// A slot of its own for each column. The same leading columns always get the same slots.
    pub fn assign(&mut self, columns: &[Column]) -> Vec<SlotId> {
        self.widen(columns);
        let mut chosen = Vec::new();
        for column in columns {
            let is_free =
                |id: &SlotId| is_alike(&self.samples[*id], column) && !chosen.contains(id);
            let free = self.samples.keys().find(is_free);
            chosen.push(free.unwrap_or_else(|| self.samples.push_and_get_key(column.clone())));
        }
        chosen
    }

    pub fn finish(self) -> TiVec<SlotId, Slot> {
        let widest = |sample: &Column| -> Slot {
            let alike = self
                .sources
                .iter()
                .filter(|source| is_alike(source, sample));
            let length = alike.filter_map(|source| source.length).max();
            Slot {
                column_type: sample.holder_type(length.unwrap_or(1)),
            }
        };
        self.samples.iter().map(widest).collect()
    }
}
