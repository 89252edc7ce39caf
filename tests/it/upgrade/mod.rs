//! Upgrades of the schema from version 1, by `idmill migrate` and by `idmill sql`.

mod accounts;
mod kinds;
mod live;
mod maps;
mod schema;
mod script;
mod steps;
