//! What `/metrics` and `/health` say.

use std::time::Duration;

use hyper::StatusCode;
use prometheus::TextEncoder;

use super::{Metrics, gauges};
use crate::{
    daemon::{aside::Aside, health::Health},
    error::{Result, Wait},
    inspect::status::Status,
    work::Context,
};

/// Every row of `auto_id` is a generator, and there may be one for each tenant.
const MOST_COUNTERS: usize = 100;

pub struct Pages<'a> {
    pub context: &'a Context,
    pub health: &'a Health,
    pub aside: &'a Aside,
    pub metrics: &'a Metrics,
}

impl Pages<'_> {
    pub(super) async fn get(&self, path: &str) -> (StatusCode, String) {
        match path {
            "/metrics" => match self.scrape().await {
                Ok(text) => (StatusCode::OK, text),
                Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
            },
            "/health" => match self.health.unfitness() {
                None => (StatusCode::OK, "ok\n".into()),
                Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
            },
            _ => (StatusCode::NOT_FOUND, "try /metrics or /health\n".into()),
        }
    }

    async fn scrape(&self) -> prometheus::Result<String> {
        // Prometheus gives up after 10 s by default, and should still learn that we are alive.
        let status = tokio::time::timeout(Duration::from_secs(5), self.read_status()).await;
        let status = status.ok().and_then(Result::ok);
        let mut families = self.metrics.registry.gather();
        families.extend(gauges::of(status.as_ref())?.gather());
        TextEncoder::new().encode_to_string(&families)
    }

    async fn read_status(&self) -> Result<Status> {
        let mut conn = self.context.database.connect().await?;
        let mut status = Status::read(&mut conn, Some(MOST_COUNTERS)).await?;
        conn.close().await;
        for (name, wait) in self.aside.blocked() {
            if let (Some(Ok(standing)), Wait::Locked) = (status.generators.get_mut(&name), wait) {
                standing.wait.get_or_insert(wait);
            }
        }
        Ok(status)
    }
}
