//! The user's tables: what the catalogue says of them, and walking them by chunk.

pub mod capacity;
mod catalog;
mod chunk;
mod column;
pub mod computed;
pub mod ddl_counts;
pub mod definition;
mod dictionary;
mod directory;
pub mod fingerprint;
mod foreign_key;
mod grants;
pub mod groups;
pub mod holders;
mod index;
mod insert_rules;
mod key;
mod lookup;
pub mod misprint;
mod outline;
pub mod retype;
pub mod routines;
mod stated_default;
pub mod strictness;
mod tokens;
pub mod transactions;
mod trial;
mod trigger;

pub use catalog::Table;
pub use chunk::{Chunk, Walk};
pub use column::{Column, Family};
pub use computed::Fit;
pub use definition::Definition;
pub use directory::Directory;
pub use foreign_key::ForeignKey;
pub use grants::Grants;
pub use insert_rules::InsertRules;
pub use key::Key;
pub use lookup::{Lookup, Lookups};
pub use outline::Outline;
pub use retype::Retyped;
pub use stated_default::StatedDefault;
pub use trial::{Privilege, Trial, Verdict};
pub use trigger::Trigger;

use crate::db::{Ident, TableName};

/// Every table and trigger that idmill puts into a user's schema starts with this.
pub const HELPER_PREFIX: &str = "_idmill_";

/// A table that does not exist, for a statement that is to get only so far.
pub fn absent(schema: &Ident) -> TableName {
    TableName {
        schema: schema.clone(),
        table: Ident::new(format!("{HELPER_PREFIX}no_such_table")),
    }
}

/// Counts the table's rows, but stops at `most`.
pub fn count_sql(table: &TableName, most: u64) -> String {
    format!("SELECT COUNT(*) FROM (SELECT 1 FROM {table} LIMIT {most}) few")
}

/// The condition that finds a table in most views of the catalogue.
fn is_table(name: &TableName) -> String {
    format!(
        "table_schema = {} AND table_name = {}",
        name.schema.text(),
        name.table.text()
    )
}
