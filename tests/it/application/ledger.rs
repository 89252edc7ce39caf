//! What the shop's workers write of each request.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::Value;

/// Seconds since 1970, by the clock that the workers read.
pub fn now() -> f64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    since.unwrap().as_secs_f64()
}

#[derive(Debug, Deserialize)]
pub struct Entry {
    pub request: Request,
    pub start: f64,
    pub end: f64,
    pub answer: Value,
    pub error: Option<Failure>,
    /// The ID that the worker itself gave a new row.
    pub supplied: Option<i64>,
}

#[derive(Debug, Deserialize)]
pub struct Failure {
    /// The server's, or 0 for an error of Django's own.
    pub number: u16,
    pub text: String,
}

/// The views, with their arguments. Every string but a note's text is a slug.
#[derive(Debug, Deserialize)]
#[serde(tag = "view", rename_all = "snake_case")]
pub enum Request {
    Account {
        customer: String,
    },
    Invoice {
        order: String,
    },
    SignIn {
        customer: String,
    },
    Launch {
        product: String,
    },
    CheckOut {
        customer: String,
        order: String,
        items: BTreeMap<String, i64>,
    },
    Pay {
        order: String,
        amount: i64,
    },
    TopUp {
        customer: String,
        amount: i64,
    },
    Reward {
        customer: String,
        amount: i64,
    },
    Restock {
        product: String,
        amount: i64,
    },
    Like {
        customer: String,
        product: String,
    },
    Unlike {
        customer: String,
        product: String,
    },
    Annotate {
        model: String,
        subject: String,
        text: String,
    },
    Cancel {
        order: String,
    },
}

pub const VIEWS: usize = 13;

impl Entry {
    pub fn overlaps(&self, time: &Range<f64>) -> bool {
        self.start < time.end && time.start < self.end
    }

    /// The model and slug of the row that it made, and the ID that it was told.
    pub fn created(&self) -> Option<(&'static str, &str, i64)> {
        let (model, slug) = match &self.request {
            Request::SignIn { customer } => ("customer", customer),
            Request::Launch { product } => ("product", product),
            Request::CheckOut { order, .. } => ("order", order),
            _ => return None,
        };
        Some((model, slug, self.answer["id"].as_i64()?))
    }
}

/// Each worker's entries in its own order, after the catalogue's. A line that is being written is left out.
pub fn read(folder: &Path) -> Vec<Entry> {
    let mut entries = Vec::new();
    for file in std::fs::read_dir(folder).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let lines = text.split_inclusive('\n').filter(|it| it.ends_with('\n'));
        entries.extend(lines.map(|line| serde_json::from_str::<Entry>(line).unwrap()));
    }
    entries.sort_by(|a, b| a.start.total_cmp(&b.start));
    entries
}
