//! Makes the shadows equal their originals, and shows that they do: copy, replay and verify.

pub mod cascade;
pub mod copy;
mod entries;
mod replay;
pub mod suspects;
mod sweep;
pub mod verify;

pub use replay::Replay;
