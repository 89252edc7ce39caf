//! Finds the columns that refer to a key, by their names, their types and a sample of their values.
//!
//! It only reads, in autocommit. Names give each column a claim on a table, the sample gives the
//! form in which it holds IDs, and looking those up in the key settles the verdict.

mod aliases;
mod candidate;
mod catalog;
mod claim;
mod columns;
mod comments;
mod contents;
pub mod counted;
mod documents;
mod draft;
mod finding;
mod forms;
mod goals;
pub mod key;
mod labels;
mod mentions;
mod names;
pub mod pairs;
mod probe;
mod roles;
mod sample;
mod search;
mod verdicts;
mod vocabulary;
mod weigh;
mod words;

pub use draft::{Draft, find_schemas};
pub use finding::{Finding, Target, Verdict};
pub use search::{SAMPLE_ROWS, Search};
