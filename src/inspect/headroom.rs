//! How much of its type each AUTO_INCREMENT column has used, and of the types that refer to it.

use std::collections::BTreeSet;

use super::attached;
use crate::{
    db::{Conn, Ident},
    discover::counted::{self, Counted, Referrer},
    error::{Class, Result},
    table::Column,
};

/// The share of a type from which it is time to widen it.
const WORTH_WIDENING: f64 = 0.5;

pub struct Key {
    pub counted: Counted,
    /// The highest ID that its counter has passed.
    pub highest: i128,
    pub is_attached: bool,
}

/// How far a key has come within one type.
#[derive(Clone, Copy)]
pub struct Usage {
    pub max: i128,
    /// Over 1 if the key has outgrown the type.
    pub share: f64,
    pub left: i128,
}

impl Key {
    fn usage_of(&self, column: &Column) -> Option<Usage> {
        let max = column.exact_up_to().filter(|max| *max > 0)?;
        Some(Usage {
            max,
            share: self.highest as f64 / max as f64,
            left: (max - self.highest).max(0),
        })
    }

    /// An attached key follows the clock, and lasts as long as its generator.
    pub fn usage(&self) -> Option<Usage> {
        (self.usage_of(&self.counted.column)).filter(|_| !self.is_attached)
    }

    /// The references that overflow before the key does, the fullest first.
    pub fn narrower(&self) -> Vec<(&Referrer, Usage)> {
        // No generator goes past the largest signed number.
        let max = self.usage().map_or(i64::MAX.into(), |usage| usage.max);
        let referrers = self.counted.referrers.iter();
        let measured = referrers.filter_map(|own| Some((own, self.usage_of(&own.column)?)));
        let mut narrower = Vec::from_iter(measured.filter(|(_, usage)| usage.max < max));
        narrower.sort_by_key(|(_, usage)| usage.max);
        narrower
    }

    fn usages(&self) -> impl Iterator<Item = Usage> {
        let narrower = self.narrower().into_iter().map(|(_, usage)| usage);
        narrower.chain(self.usage())
    }

    /// The share of whichever type overflows first.
    pub fn worst(&self) -> Option<f64> {
        self.usages().map(|usage| usage.share).reduce(f64::max)
    }

    /// Whether a type that BIGINT would improve on is running out.
    pub fn is_worth_widening(&self) -> bool {
        (self.usages()).any(|usage| usage.share >= WORTH_WIDENING && is_narrow(usage.max))
    }

    /// What a `widen` must be told of: also those that are as wide as the key is now.
    pub fn undeclared(&self) -> impl Iterator<Item = &Referrer> {
        (self.counted.referrers.iter())
            .filter(|own| !own.is_declared && own.column.exact_up_to().is_some_and(is_narrow))
    }
}

fn is_narrow(max: i128) -> bool {
    max < i64::MAX.into()
}

/// The fullest first.
pub async fn survey(conn: &mut Conn, schemas: &BTreeSet<Ident>) -> Result<Vec<Key>> {
    let attached = attached::tables(conn, schemas).await?;
    let mut keys = Vec::new();
    for counted in counted::read(conn, schemas).await? {
        let key = Key {
            highest: highest(conn, &counted).await?,
            is_attached: attached.contains(&counted.table),
            counted,
        };
        keys.push((key.worst().unwrap_or(-1.0), key));
    }
    keys.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    Ok(keys.into_iter().map(|(_, key)| key).collect())
}

/// The catalogue's counter is never a cached one, since every connection turns that cache off.
async fn highest(conn: &mut Conn, key: &Counted) -> Result<i128> {
    let passed = key.next_id.map_or(0, |next| (next - 1).max(0));
    // A counter may stop at the type's last value, before and after that is used.
    let last = key.column.exact_up_to().unwrap_or(i128::MAX);
    if key.next_id.is_some_and(|next| next > 0 && next < last) {
        return Ok(passed);
    }
    let sql = format!("SELECT MAX({}) FROM {}", key.column.name, key.table);
    let stored = match conn.one::<Option<String>>(&sql).await {
        Err(error) if matches!(error.class(), Some(Class::Denied | Class::Other)) => None,
        outcome => outcome?.and_then(|text| text.parse().ok()),
    };
    Ok(stored.unwrap_or(0).max(passed).min(last))
}
