//! Follows the foreign keys outwards from the key. Pure: it reads no catalogue.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    db::{Ident, TableName},
    table::ForeignKey,
};

#[derive(Debug, Default)]
pub struct Graph {
    /// The tables to swap, the key's own first, each with the columns that hold the key's values.
    pub set: Vec<(TableName, Vec<Ident>)>,
    /// Outside tables that cascades pass through on their way into the set.
    pub passages: Vec<TableName>,
    /// The foreign keys that cascade into the set or into a passage.
    pub links: Vec<ForeignKey>,
    /// The foreign keys from or to the set.
    pub own_keys: Vec<ForeignKey>,
    /// Outside tables whose writes could break a foreign key while the swap has dropped it.
    guards: BTreeMap<TableName, Writes>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Writes {
    deletes: bool,
    updates_of: BTreeSet<Ident>,
}

/// Whether an action of `upper` can set off an action of `lower`.
pub fn feeds(upper: &ForeignKey, lower: &ForeignKey) -> bool {
    let deletes = upper.deletes_children() && lower.acts_on_delete();
    upper.child == lower.parent && (deletes || (changes(upper, lower) && lower.acts_on_update()))
}

/// Whether an action of `upper` can take away, or bring, a value that `lower` refers to.
pub fn changes(upper: &ForeignKey, lower: &ForeignKey) -> bool {
    upper.child == lower.parent && upper.rewrites(&lower.parent_columns)
}

impl Graph {
    /// `seeds` are the key and the listed references.
    pub fn new(seeds: &[(TableName, Ident)], keys: &[ForeignKey]) -> Self {
        let mut graph = Self::default();
        graph.find_set(seeds, keys);
        graph.own_keys = (keys
            .iter()
            .filter(|key| graph.swaps(&key.child) || graph.swaps(&key.parent)))
        .cloned()
        .collect();
        graph.find_links(keys);
        graph.find_guards(keys);
        graph
    }

    pub fn swaps(&self, table: &TableName) -> bool {
        self.set.iter().any(|(name, _)| name == table)
    }

    pub fn maps(&self, table: &TableName, column: &Ident) -> bool {
        self.set
            .iter()
            .any(|(name, columns)| name == table && columns.iter().any(|own| own.matches(column)))
    }

    /// The tables with shadows: the set, then the passages.
    pub fn members(&self) -> Vec<TableName> {
        self.set
            .iter()
            .map(|(name, _)| name)
            .chain(&self.passages)
            .cloned()
            .collect()
    }

    /// Every table that gets triggers, the members first.
    pub fn tables(&self) -> Vec<TableName> {
        let mut tables = self.members();
        for name in self
            .links
            .iter()
            .map(|link| &link.parent)
            .chain(self.guards.keys())
        {
            if !tables.contains(name) {
                tables.push(name.clone());
            }
        }
        tables
    }

    fn find_set(&mut self, seeds: &[(TableName, Ident)], keys: &[ForeignKey]) {
        let mut queue: std::collections::VecDeque<_> = seeds.iter().cloned().collect();
        while let Some((table, column)) = queue.pop_front() {
            if self.maps(&table, &column) {
                continue;
            }
            for key in keys.iter().filter(|key| key.parent == table) {
                let pairs = key.columns.iter().zip(&key.parent_columns);
                let referring = pairs.filter(|(_, referred)| referred.matches(&column));
                queue.extend(referring.map(|(own, _)| (key.child.clone(), own.clone())));
            }
            match self.set.iter_mut().find(|(name, _)| *name == table) {
                Some((_, columns)) => columns.push(column),
                None => self.set.push((table, vec![column])),
            }
        }
    }

    fn find_links(&mut self, keys: &[ForeignKey]) {
        let acts = |key: &&ForeignKey| key.acts_on_delete() || key.acts_on_update();
        self.links = keys
            .iter()
            .filter(acts)
            .filter(|key| self.swaps(&key.child))
            .cloned()
            .collect();
        let mut next = 0;
        while let Some(lower) = self.links.get(next).cloned() {
            next += 1;
            let uppers = keys.iter().filter(|upper| feeds(upper, &lower));
            if uppers.count() == 0
                || self.swaps(&lower.parent)
                || self.passages.contains(&lower.parent)
            {
                continue;
            }
            // A shadow must follow every cascade into its table, or it would fail verification.
            self.links.extend(
                keys.iter()
                    .filter(acts)
                    .filter(|key| key.child == lower.parent)
                    .cloned(),
            );
            self.passages.push(lower.parent);
        }
    }

    fn find_guards(&mut self, keys: &[ForeignKey]) {
        let mut guards = BTreeMap::<TableName, Writes>::new();
        let guard_parent = |guards: &mut BTreeMap<TableName, Writes>, key: &ForeignKey| {
            if !self.swaps(&key.parent) {
                let writes = guards.entry(key.parent.clone()).or_default();
                writes.deletes = true;
                writes.updates_of.extend(key.parent_columns.iter().cloned());
            }
        };
        for key in &self.own_keys {
            guard_parent(&mut guards, key);
            if !self.swaps(&key.child) {
                let writes = guards.entry(key.child.clone()).or_default();
                writes.updates_of.extend(key.columns.iter().cloned());
            }
        }
        // A cascade makes the same writes without a trigger, so its source is guarded too.
        loop {
            let before = guards.clone();
            for key in keys {
                let is_harmful = before.get(&key.child).is_some_and(|writes| {
                    (writes.deletes && key.deletes_children())
                        || key.rewrites(&Vec::from_iter(writes.updates_of.iter().cloned()))
                });
                if is_harmful {
                    guard_parent(&mut guards, key);
                }
            }
            if guards == before {
                break;
            }
        }
        self.guards = guards;
    }
}
