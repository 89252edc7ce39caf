//! Compares the ledger with the shop's tables. It reads nothing of idmill's.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ledger::Entry;
use super::model::{Model, ROWS};
use crate::support::Conn;

/// When requests may fail, and with which of the server's errors.
pub struct Outage {
    pub time: Range<f64>,
    pub errors: &'static [u16],
}

#[derive(Debug, Default)]
pub struct Faults {
    pub wrong_answers: Vec<String>,
    pub wrong_rows: Vec<String>,
    /// Those that no outage allows.
    pub failures: Vec<String>,
}

/// The workers must have stopped. A failed request must have changed nothing.
pub fn check(tables: &Conn, ledger: &[Entry], outages: &[Outage]) -> Faults {
    let (mut model, mut faults) = (Model::default(), Faults::default());
    for entry in ledger {
        let request = format!("{:.3}..{:.3} {:?}", entry.start, entry.end, entry.request);
        if let Some(error) = &entry.error {
            let allows =
                |it: &Outage| entry.overlaps(&it.time) && it.errors.contains(&error.number);
            if !outages.iter().any(allows) {
                faults.failures.push(format!("{request}: {}", error.text));
            }
            continue;
        }
        let id = entry.supplied.or(entry.answer["id"].as_i64());
        let right = model.serve(&entry.request, id.unwrap_or(-1));
        if entry.answer != right {
            let wrong = format!("{request}: {}, not {right}", entry.answer);
            faults.wrong_answers.push(wrong);
        }
    }
    let mut surplus = BTreeMap::<String, i64>::new();
    for (rows, step) in [(tables.lines(ROWS), 1), (model.rows(), -1)] {
        for row in rows {
            *surplus.entry(row).or_default() += step;
        }
    }
    let wrong = surplus.iter().filter(|(_, count)| **count != 0);
    faults.wrong_rows = Vec::from_iter(wrong.map(|(row, count)| format!("{count:+} {row}")));
    faults
}

/// The rows that these requests made and that now have another ID than the shop was told.
pub fn changed_ids<'a>(tables: &Conn, entries: impl Iterator<Item = &'a Entry>) -> Vec<String> {
    let stored = ["customer", "order", "product"].map(|model| {
        let rows = tables.rows(format!("SELECT slug, id FROM shop_{model}"));
        let pair = |row: &Vec<Option<String>>| (row[0].clone().unwrap(), row[1].clone().unwrap());
        (model, BTreeMap::from_iter(rows.iter().map(pair)))
    });
    let stored = BTreeMap::from(stored);
    let created = Vec::from_iter(entries.filter_map(Entry::created));
    assert!(!created.is_empty(), "these requests made no row");
    let changed = created.into_iter().filter_map(|(model, slug, told)| {
        let id = stored[model].get(slug)?;
        (*id != told.to_string()).then(|| format!("{model} {slug} is {id}, not {told}"))
    });
    changed.collect()
}
