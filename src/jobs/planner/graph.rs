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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{db::join, rewrite::plan::sample};

    const NONE: &str = "RESTRICT";

    /// `child.{parent}_id` refers to `parent.id`.
    fn key(child: &str, parent: &str, on_delete: &str, on_update: &str) -> ForeignKey {
        serde_json::from_value(sample::foreign_key(child, parent, on_delete, on_update)).unwrap()
    }

    fn through(mut key: ForeignKey, columns: &[&str], parent_columns: &[&str]) -> ForeignKey {
        key.columns = columns.iter().copied().map(Ident::new).collect();
        key.parent_columns = parent_columns.iter().copied().map(Ident::new).collect();
        key
    }

    fn graph(seeds: &[(&str, &str)], keys: &[ForeignKey]) -> Graph {
        let seed = |(table, column): &(&str, &str)| {
            (
                TableName::parse(&format!("app.{table}")).unwrap(),
                Ident::new(*column),
            )
        };
        Graph::new(&Vec::from_iter(seeds.iter().map(seed)), keys)
    }

    fn set(graph: &Graph) -> String {
        let table = |(name, columns): &(TableName, Vec<Ident>)| {
            format!(
                "{}({})",
                name.table.label(),
                join(columns.iter().map(Ident::label), " ")
            )
        };
        join(graph.set.iter().map(table), " ")
    }

    fn names(tables: &[TableName]) -> String {
        join(tables.iter().map(|name| name.table.label()), " ")
    }

    fn links(graph: &Graph) -> String {
        let link =
            |key: &ForeignKey| format!("{}>{}", key.parent.table.label(), key.child.table.label());
        join(graph.links.iter().map(link), " ")
    }

    #[test]
    fn the_set_follows_the_keys_values_and_not_every_foreign_key() {
        let keys = [
            through(key("profile", "customer", NONE, NONE), &["id"], &["ID"]),
            key("photo", "profile", NONE, NONE),
            key("orders", "customer", NONE, NONE),
            key("item", "orders", NONE, NONE),
            through(
                key("line", "orders", NONE, NONE),
                &["no", "buyer"],
                &["id", "customer_id"],
            ),
            key("elsewhere", "other", NONE, NONE),
        ];
        let graph = graph(&[("customer", "id")], &keys);
        assert_eq!(
            set(&graph),
            "customer(id) profile(id) orders(customer_id) photo(profile_id) line(buyer)"
        );
        assert_eq!(graph.own_keys, keys[..5]);
        assert_eq!(
            names(&graph.tables()),
            "customer profile orders photo line item"
        );
        assert_eq!(links(&graph), "");
    }

    #[test]
    fn cycles_and_repeated_seeds_give_each_column_once() {
        let keys = [
            key("customer", "customer", NONE, NONE),
            through(key("a", "customer", NONE, NONE), &["id"], &["id"]),
            through(key("customer", "a", NONE, NONE), &["id"], &["id"]),
            through(key("copy", "audit", NONE, NONE), &["who"], &["who"]),
        ];
        let graph = graph(&[("customer", "id"), ("audit", "who"), ("a", "ID")], &keys);
        assert_eq!(
            set(&graph),
            "customer(id customer_id) audit(who) a(ID) copy(who)"
        );
    }

    #[test]
    fn an_outside_table_gets_a_shadow_only_if_cascades_pass_through_it() {
        let graph_with = |on_delete: &str| {
            let keys = [
                key("customer", "region", "CASCADE", NONE),
                key("region", "country", on_delete, NONE),
                key("region", "manager", "SET NULL", NONE),
            ];
            graph(&[("customer", "id")], &keys)
        };
        let direct = graph_with(NONE);
        assert_eq!(
            (names(&direct.members()), links(&direct)),
            ("customer".into(), "region>customer".into())
        );
        let deep = graph_with("CASCADE");
        assert_eq!(names(&deep.members()), "customer region");
        assert_eq!(
            links(&deep),
            "region>customer country>region manager>region"
        );
    }

    #[test]
    fn one_action_feeds_another_only_by_a_delete_or_a_changed_value_that_it_refers_to() {
        let upper = |on_delete: &str, on_update: &str| key("b", "a", on_delete, on_update);
        let by_id = key("c", "b", "CASCADE", "CASCADE");
        let by_reference =
            |on_update: &str| through(key("c", "b", NONE, on_update), &["a_id"], &["a_id"]);
        assert!(feeds(&upper("CASCADE", NONE), &by_id));
        assert!(!feeds(&upper("SET NULL", "CASCADE"), &by_id));
        assert!(!feeds(&by_id, &upper("CASCADE", "CASCADE")));
        assert!(feeds(&upper(NONE, "CASCADE"), &by_reference("CASCADE")));
        assert!(feeds(&upper("SET NULL", NONE), &by_reference("CASCADE")));
        assert!(changes(&upper(NONE, "CASCADE"), &by_reference(NONE)));
        assert!(!feeds(&upper(NONE, "CASCADE"), &by_reference(NONE)));
    }

    #[test]
    fn the_gate_reaches_whatever_could_cascade_into_a_dropped_foreign_key() {
        let keys = [
            key("customer", "store", NONE, NONE),
            key("store", "chain", "CASCADE", NONE),
            key("chain", "owner", "CASCADE", NONE),
            key("store", "town", NONE, NONE),
            key("store", "keeper", "SET NULL", NONE),
        ];
        let graph = graph(&[("customer", "id")], &keys);
        assert_eq!(names(&graph.members()), "customer");
        assert_eq!(names(&graph.tables()), "customer chain owner store");
    }
}
