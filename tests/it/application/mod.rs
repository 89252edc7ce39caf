//! A Django shop, `tests/clients/shop`, that runs unchanged while jobs work on its tables.

mod checker;
mod controls;
mod frameworks;
mod ledger;
mod model;
mod operator;
mod shop;
mod stories;
