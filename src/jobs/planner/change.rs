//! What a job does to the columns that its spec names.

use crate::{
    db::{Ident, TableName},
    generator::Generator,
    rewrite::plan::{Member, Plan, Rewrite},
    table::{Column, Table},
};

pub enum Change {
    /// New IDs, from the generator where the spec has no map or that lacks a key.
    Rekey(Generator),
    /// Wider types, and the same values.
    Widen,
    /// The old IDs of a map become new ones.
    Remap {
        map: Box<Table>,
        /// The table whose IDs they are, if that is known.
        subject: Option<TableName>,
        /// The jobs that have translated columns through it before.
        earlier: Vec<Plan>,
    },
    Revert(Earlier),
}

impl Change {
    /// Whether an earlier job has lengthened the column for these same IDs.
    pub fn has_made_room(&self, table: &TableName, column: &Column) -> bool {
        let Self::Remap { earlier, .. } = self else {
            return false;
        };
        let members = earlier.iter().flat_map(|plan| &plan.members);
        (members.filter(|member| member.name == *table)).any(|member| {
            (member.rewrite(&column.name)).is_some_and(|own| own.new_type == column.column_type)
        })
    }
}

/// The plans of a rekey, and of the jobs that have remapped columns through its maps.
pub struct Earlier {
    pub rekey: Box<Plan>,
    pub remaps: Vec<Plan>,
    /// The columns that hold the IDs of a later rekey too, and so must stay as wide as they are.
    pub shared: Vec<(TableName, Ident)>,
}

impl Earlier {
    pub fn is_shared(&self, table: &TableName, column: &Ident) -> bool {
        (self.shared.iter()).any(|(own, name)| own == table && name.matches(column))
    }

    /// The first of them to have changed the column.
    pub fn rewrite(&self, table: &TableName, column: &Ident) -> Option<(&Member, &Rewrite)> {
        let plans = [&*self.rekey].into_iter().chain(&self.remaps);
        let mut members = plans.flat_map(|plan| &plan.members);
        members.find_map(|member| {
            Some((
                member,
                member.rewrite(column).filter(|_| member.name == *table)?,
            ))
        })
    }
}
