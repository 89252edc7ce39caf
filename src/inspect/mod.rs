//! What only reads: the examinations behind `check`, `status` and `verify`.

pub mod check;
pub mod status;
pub mod verify;
