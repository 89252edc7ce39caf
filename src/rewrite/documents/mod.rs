//! Documents: lists, JSON values and other texts that hold IDs among other bytes.
//!
//! Neither server can say where in a text a JSON path leads, and both lay a text out afresh when they
//! change it. So the daemon reads each document to find its IDs, and the server replaces just those.

mod fit;
mod inspect;
mod locate;
mod reading;
mod remains;
mod stage;

pub use inspect::inspect;
pub use remains::find_old;
pub use stage::stage;
