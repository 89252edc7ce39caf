//! Drives the real binary against real servers. Run with `scripts/test`.

#[macro_use]
mod support;

mod adoption;
mod advance;
mod faults;
mod harness;
mod inspection;
mod procedures;
