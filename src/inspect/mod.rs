//! What only reads: the examinations behind `check`, `headroom`, `status` and `verify`.

mod attached;
pub mod check;
pub mod headroom;
pub mod status;
pub mod verify;
