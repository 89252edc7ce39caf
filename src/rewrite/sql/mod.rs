//! The engine's statements. Each function is pure, and gives whole statements from a plan.
//!
//! A statement's template declares every alias that it uses, and passes it to whatever builds an
//! expression for it. By habit `s` is an original, `d` its shadow and `b` a batch of entries. Entries
//! hold old values, so reaching a shadow goes through the maps, and coming from one goes back.
//!
//! An original is only ever read by `SELECT` or `INSERT … SELECT`, which take no row locks under
//! READ COMMITTED. Joining one into an `UPDATE` or `DELETE` would lock the application's rows.

pub mod binlog;
pub mod carrier;
pub mod cascade;
pub mod clash;
pub mod copy;
pub mod documents;
pub mod fit;
pub mod gate;
mod groups;
pub mod held;
mod lists;
pub mod log;
pub mod map;
pub mod objects;
pub mod orphans;
pub mod records;
mod rows;
pub mod seed;
pub mod shadow;
mod staged;
pub mod stale;
pub mod summary;
pub mod swap;
#[cfg(test)]
mod tests;
mod translate;
pub mod triggers;
pub mod verify;

pub use log::{Batch, Numbers};
pub use rows::Rows;
pub use translate::UNMAPPED;
