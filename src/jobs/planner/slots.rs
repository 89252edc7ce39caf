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
        // A member whose key has no columns needs one for its NULL.
        let spare = self.samples.is_empty().then(|| Slot {
            column_type: "BIGINT".into(),
        });
        self.samples.iter().map(widest).chain(spare).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{db::join, rewrite::plan::sample};

    fn column(data_type: &str, length: u64) -> Column {
        let column: Column = serde_json::from_value(sample::column("c", data_type)).unwrap();
        Column {
            length: Some(length),
            ..column
        }
    }

    #[test]
    fn keys_share_slots_of_like_type_but_no_two_parts_of_one_key_do() {
        let mut slots = Slots::default();
        let mut assign = |columns: &[Column]| join(slots.assign(columns), " ");
        assert_eq!(assign(&[column("int", 0), column("smallint", 0)]), "v0 v1");
        assert_eq!(assign(&[column("char", 4), column("bigint", 0)]), "v2 v0");
        assert_eq!(assign(&[column("varchar", 9)]), "v2");
        slots.widen(&[column("varchar", 20), column("varbinary", 99)]);
        let types = slots.finish().into_iter().map(|slot| slot.column_type);
        assert_eq!(join(types, " "), "BIGINT BIGINT VARCHAR(20)");
    }
}
