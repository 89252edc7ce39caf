//! A session's settings, as values and as SQL. Nothing here uses a connection.

mod defaults;
mod evaluation;
mod mode;
pub mod variables;

pub use defaults::Defaults;
pub use evaluation::Evaluation;
pub use mode::{own_mode, own_mode_sql};
pub use variables::{IDLE_SECONDS, SQL_MODE};
