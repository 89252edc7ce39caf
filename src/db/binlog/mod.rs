//! Reads the server's binary log, as a replica does.
//!
//! `mysql_async` carries the stream and nothing else. It gives some values wrongly, so the bodies of
//! events are read here.

mod connect;
mod event;
mod input;
mod parser;
mod position;
mod raw;
mod rows;
mod shape;
mod statement;
mod status;
mod stream;
mod temporal;
#[cfg(test)]
mod tests;
mod value;

pub use event::{Event, Watched, missed};
pub use position::Position;
pub use rows::{Cell, Change, Rows};
pub use statement::{Statement, prepared_xids};
pub use status::{Status, folds_names, objection};
pub use stream::{Stream, stream_lock};
pub use value::Encoding;
