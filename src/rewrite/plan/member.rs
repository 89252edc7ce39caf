//! A member: a table that has a shadow, and the columns of it that are rewritten.

use serde::{Deserialize, Serialize};

use super::{Form, MemberId, Referring, Rewrite, SlotId};
use crate::{
    attach::Planned,
    db::{Evaluation, Ident, TableName},
    table::{
        Column, Definition, Fit, Key, Lookup, Retyped, Trigger,
        definition::{Item, Role},
    },
};

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub id: MemberId,
    pub name: TableName,
    pub shadow: TableName,
    /// `None` for a table that cascades merely pass through. Its shadow holds only keys.
    pub swap: Option<Swap>,
    /// Identifies its rows, or groups of them. It has every column that its own translation asks about.
    pub key: Key,
    /// Where an entry holds the values of `key`. A key of no columns has one, which is always NULL.
    pub key_slots: Vec<SlotId>,
    pub rewrites: Vec<Rewrite>,
    /// The columns whose new definitions do not follow from their rewrites, or that have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redefined: Vec<Retyped>,
    pub copied: Vec<Column>,
    pub compared: Vec<Column>,
    pub estimated_rows: u64,
    /// `None` if the server computes nothing from its rows.
    pub evaluation: Option<Evaluation>,
    pub lookups: Vec<Lookup>,
    pub fits: Vec<Fit>,
}

/// How a shadow takes its original's place.
#[derive(Serialize, Deserialize)]
pub struct Swap {
    /// The shadow's name within the table's own schema. It is built elsewhere if it has CHECKs
    /// whose names must be unique in a schema, and moves here after the point of no return.
    pub landing: TableName,
    /// The original's name after the cut-over.
    pub kept: TableName,
    pub definition: Definition,
    /// The indexes that the shadow has from the start; the others are built after the copy.
    pub early_indexes: Vec<Ident>,
    pub triggers: Vec<Trigger>,
    /// Triggers that idmill has left on the table before, and that the new one does not get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<Ident>,
    /// For a table that was not attached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Planned>,
}

impl Member {
    /// A statement that writes, indexes or compares what the server computes from its rows.
    pub fn evaluated(&self, sql: &str) -> String {
        match &self.evaluation {
            Some(evaluation) => evaluation.around(sql),
            None => sql.to_owned(),
        }
    }

    /// A statement that picks the rows of a rewrite, whose conditions may be on computed columns.
    pub fn choosing(&self, rewrite: &Rewrite, sql: &str) -> String {
        match rewrite.rows {
            Referring::All => sql.to_owned(),
            Referring::Where(_) => self.evaluated(sql),
        }
    }

    pub fn rewrites_of<'a>(&'a self, column: &'a Ident) -> impl Iterator<Item = &'a Rewrite> {
        (self.rewrites.iter()).filter(|rewrite| rewrite.column.name.matches(column))
    }

    /// The first of the column's rewrites.
    pub fn rewrite(&self, column: &Ident) -> Option<&Rewrite> {
        (self.rewrites.iter()).find(|rewrite| rewrite.column.name.matches(column))
    }

    /// The first rewrite of each column.
    pub fn first_rewrites(&self) -> impl Iterator<Item = &Rewrite> {
        (self.rewrites.iter()).filter(|rewrite| self.rewrite(&rewrite.column.name) == Some(rewrite))
    }

    pub fn rewritten_columns(&self) -> Vec<Column> {
        let columns = self.first_rewrites().map(|rewrite| rewrite.column.clone());
        columns.collect()
    }

    /// For each column that holds documents, the rewrites that find IDs in them.
    pub fn documents(&self) -> Vec<Vec<&Rewrite>> {
        let columns = self.first_rewrites().map(|first| {
            let rewrites = self.rewrites_of(&first.column.name);
            Vec::from_iter(rewrites.filter(|rewrite| rewrite.form.is_document()))
        });
        columns.filter(|rewrites| !rewrites.is_empty()).collect()
    }

    pub fn retyped(&self) -> Vec<Retyped> {
        let retype = |rewrite: &Rewrite| -> Option<Retyped> {
            let (name, stays_string) = (&rewrite.column.name, rewrite.form != Form::Integer);
            let is_stated = self.redefined.iter().any(|own| own.column == *name);
            (!is_stated && (!stays_string || rewrite.new_type != rewrite.column.column_type))
                .then(|| Retyped::new(name, &rewrite.new_type, stays_string, rewrite.keeps_counter))
        };
        let implied = self.first_rewrites().filter_map(retype);
        implied.chain(self.redefined.iter().cloned()).collect()
    }

    /// The column that is AUTO_INCREMENT afterwards.
    pub fn own_counter(&self) -> Option<&Column> {
        let retyped = self.retyped();
        self.copied.iter().find(|column| {
            let new = retyped.iter().find(|new| new.column.matches(&column.name));
            new.map_or(column.is_auto_increment(), |new| new.has_counter)
        })
    }
}

impl Swap {
    /// The indexes that are built after the copy, which is faster than keeping them up during it.
    pub fn late_indexes<'a>(&'a self, roles: &'a [Role]) -> impl Iterator<Item = &'a Item> {
        let indexes = (roles.iter()).flat_map(|role| self.definition.with_role(*role));
        indexes.filter(|item| !self.early_indexes.contains(&item.name()))
    }
}
