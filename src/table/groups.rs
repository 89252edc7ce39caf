//! What stands in for the row key of a table that has none: some columns, whose values name a group
//! of rows.

use super::{
    Column, Family, Key, Table, capacity,
    index::{Index, IndexPart},
    key::Part,
};

/// With no index, the server matches a batch through a temporary one, whose length is limited.
const MOST_COLUMNS: usize = 4;
const MOST_BYTES: u64 = 900;

/// An index with fewer values, in a table with more rows, makes groups that take longer to copy
/// again than the whole table takes to read.
const FEW_VALUES: u64 = 100;
const MANY_ROWS: u64 = 5000;

/// `is_steady` says whether every change of a column would be noticed. If none can serve, the key has
/// no columns, and all rows are one group.
pub fn key(table: &Table, is_steady: impl Fn(&Column) -> bool) -> Key {
    let serves = |column: &&Column| -> bool {
        const TYPES: [&str; 8] = [
            "char",
            "varchar",
            "binary",
            "varbinary",
            "enum",
            "decimal",
            "date",
            "datetime",
        ];
        (column.family() == Family::Integer || TYPES.contains(&column.data_type.as_str()))
            && column.expression.is_none()
            && is_steady(column)
    };
    let on_index = |index: &Index| -> Option<Key> {
        let part = |(position, part): (usize, &IndexPart)| -> Option<Part> {
            let column = table.column(part.column.as_ref()?).filter(serves)?;
            let is_walkable = position == 0
                || !(column.is_nullable || part.is_descending || index.parts[0].is_descending);
            (is_walkable && part.length.is_none()).then(|| Part {
                column: column.clone(),
                is_descending: false,
            })
        };
        let parts: Vec<Part> = index.parts.iter().enumerate().map_while(part).collect();
        (index.is_ordered && !parts.is_empty()).then(|| Key {
            index: index.name.clone(),
            parts,
            beside: Vec::new(),
            has_duplicates: true,
        })
    };
    // A shadow has its primary key from the start, and by another index a row could be copied twice.
    let may_lead = |index: &&Index| -> bool { index.is_primary() || table.primary_key().is_none() };
    // The more values it has, the smaller the groups.
    let indexed = table.indexes.iter().filter(may_lead).filter_map(|index| {
        let key = on_index(index)?;
        let values = index.parts.get(key.parts.len() - 1)?.values;
        let is_fine = values >= FEW_VALUES || table.rows / values.max(1) <= MANY_ROWS;
        is_fine.then_some(((values, key.parts.len()), key))
    });
    if let Some((_, key)) = indexed.rev().max_by_key(|(fineness, _)| *fineness) {
        return key;
    }
    let mut beside: Vec<&Column> = table.columns.iter().filter(serves).collect();
    beside.sort_by_key(|column| (column.family() != Family::Integer, column.is_string()));
    let mut bytes = 0;
    beside.retain(|column| {
        let fits = bytes + capacity::bytes(column) <= MOST_BYTES;
        bytes += if fits { capacity::bytes(column) } else { 0 };
        fits
    });
    Key {
        beside: beside.into_iter().take(MOST_COLUMNS).cloned().collect(),
        ..Key::none()
    }
}
