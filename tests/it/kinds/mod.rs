//! Widen, remap and revert, and what a rekey does with `new_rows`, a blackout or a map of the user's.

mod blackout;
mod cleaning;
mod commands;
mod grants;
mod interruptions;
mod lull;
mod maps;
mod new_rows;
mod remap;
mod revert;
mod shapes;
mod steps;
mod widen;
mod writers;
