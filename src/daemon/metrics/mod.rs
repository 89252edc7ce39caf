//! Prometheus metrics and the health check. The database is read only when someone asks.

mod counters;
mod gauges;
mod http;
mod pages;

pub use counters::Metrics;
pub use http::{answer, listen};
pub use pages::Pages;
