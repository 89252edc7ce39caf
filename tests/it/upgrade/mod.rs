//! Upgrades of the schema from version 1, by `idmill migrate` and by `idmill sql`.

mod accounts;
mod live;
mod schema;
mod script;
mod steps;
