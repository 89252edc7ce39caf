//! Connections, their settings, quoting and migrations.

mod conn;
mod database;
mod endpoint;
pub mod lock;
pub mod migrate;
mod name;
mod row;
mod server;
mod session;

pub use conn::Conn;
pub use database::{Database, Link};
pub use name::{Ident, TableName, Text, join, or_null, parse_path};
pub use row::{Bytes, FromRow, FromValue, Row, integer_max};
pub use server::{Flavor, Server};
pub use session::{Conventions, Evaluation, Hazards};
