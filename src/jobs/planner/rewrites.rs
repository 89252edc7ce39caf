//! Gathers each column's rewrites, from the keys, the listed references and the foreign keys. Pure.

use std::collections::BTreeMap;

use super::{graph::Graph, listed};
use crate::{
    db::TableName,
    rewrite::plan::{Form, Referring, Rewrite},
    table::{Table, capacity},
};

/// Holds any BIGINT in decimal.
pub const ID_CHARACTERS: u64 = 20;

/// A rewrite, and where it comes from.
#[derive(Clone)]
pub struct Use {
    pub table: TableName,
    pub rewrite: Rewrite,
    /// A field of the spec, such as `references[2]`, or a foreign key.
    pub source: String,
}

impl Use {
    pub fn shares_column_with(&self, other: &Self) -> bool {
        self.table == other.table && self.rewrite.column == other.rewrite.column
    }

    /// Whether the two would do the same to a row that both reach, `keep` aside.
    pub fn is_like(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.rewrite, &other.rewrite);
        self.shares_column_with(other) && own.map == theirs.map && own.form == theirs.form
    }

    /// Whether the column is an ID in every row, as a foreign key needs it to be.
    pub fn is_whole(&self) -> bool {
        self.rewrite.rows == Referring::All && self.rewrite.form == Form::Integer
    }

    /// Whether a widen may have to change it. Lists and the like have room for counted IDs as they are.
    pub fn is_narrow(&self, gets_long_ids: bool) -> bool {
        let Rewrite { column, form, .. } = &self.rewrite;
        let room =
            capacity::of(&column.column_type).filter(|_| !column.data_type.starts_with("long"));
        match form {
            Form::Integer => column.data_type != "bigint",
            Form::Text => room.is_some_and(|room| room < ID_CHARACTERS),
            _ => gets_long_ids && room.is_some(),
        }
    }

    pub fn label(&self) -> String {
        self.table.column_label(&self.rewrite.column.name)
    }
}

/// `stated` are the keys and the listed references. The result is in the order of the graph's set.
pub fn gather(stated: Vec<Use>, graph: &Graph, tables: &BTreeMap<TableName, Table>) -> Vec<Use> {
    let mut uses = Vec::new();
    for each in stated {
        merge(&mut uses, each);
    }
    let mut is_growing = true;
    while is_growing {
        let inherited: Vec<Use> = (uses.iter().filter(|each| each.is_whole()))
            .flat_map(|parent| children(parent, graph, tables))
            .collect();
        is_growing = false;
        for each in inherited {
            is_growing |= merge(&mut uses, each);
        }
    }
    uses.sort_by_key(|each| {
        let table = graph.set.iter().position(|(name, _)| *name == each.table);
        let mut columns = table.iter().flat_map(|table| &graph.set[*table].1);
        (
            table,
            columns.position(|name| name.matches(&each.rewrite.column.name)),
        )
    });
    uses
}

/// A column under a foreign key holds what its parent's does.
fn children(parent: &Use, graph: &Graph, tables: &BTreeMap<TableName, Table>) -> Vec<Use> {
    let mut found = Vec::new();
    for key in graph
        .own_keys
        .iter()
        .filter(|key| key.parent == parent.table)
    {
        for (own, referred) in key.columns.iter().zip(&key.parent_columns) {
            let column = tables.get(&key.child).and_then(|table| table.column(own));
            if let Some(column) = column.filter(|_| referred.matches(&parent.rewrite.column.name)) {
                found.push(Use {
                    table: key.child.clone(),
                    rewrite: Rewrite {
                        keep: parent.rewrite.keep.clone(),
                        ..listed::plain(column, parent.rewrite.map)
                    },
                    source: key.label(),
                });
            }
        }
    }
    found
}

/// Adds one, unless it is there already. Returns whether anything has changed.
fn merge(uses: &mut Vec<Use>, new: Use) -> bool {
    let repeats = |a: &Use, b: &Use| -> bool { a.is_like(b) && a.rewrite.rows == b.rewrite.rows };
    let Some(old) = uses.iter_mut().find(|old| repeats(old, &new)) else {
        uses.push(new);
        return true;
    };
    let (kept, mut more) = (&mut old.rewrite.keep, new.rewrite.keep);
    more.retain(|value| !kept.contains(value));
    kept.extend_from_slice(&more);
    !more.is_empty()
}
