//! The names of an attached table's triggers, such as `idmill_5c1f09ab_1_before`.

use sha2::{Digest, Sha256};

use crate::db::{Ident, TableName};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// Supplies the ID.
    Before,
    /// Fails the statement if the row did not get it.
    After,
}

/// Eight hexadecimal digits.
pub fn digest(text: &str) -> String {
    let bytes = Sha256::digest(text);
    bytes
        .iter()
        .take(4)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A new pair is created before the old one is dropped, under another `number`.
pub fn trigger(table: &TableName, number: u32, part: Part) -> TableName {
    let digest = digest(table.table.as_str());
    table.sibling(format!("idmill_{digest}_{number}_{part}"))
}

/// The pair that a trigger of this name belongs to, and its part. Its table may have been renamed.
pub fn parse(name: &Ident) -> Option<(&str, Part)> {
    let (pair, part) = name.as_str().strip_prefix("idmill_")?.rsplit_once('_')?;
    let (digest, number) = pair.split_once('_')?;
    let is_ours = digest.len() == 8
        && u32::from_str_radix(digest, 16).is_ok()
        && number.parse::<u32>().is_ok();
    let mut parts = [Part::Before, Part::After].into_iter();
    let part = parts.find(|own| is_ours && own.to_string() == part)?;
    Some((pair, part))
}

/// The same test as [`parse`], for `REGEXP`.
pub const PATTERN: &str = "^idmill_[0-9a-f]{8}_[0-9]+_(before|after)$";

/// The trigger that supplies the IDs. Any other BEFORE INSERT trigger must come before it.
pub fn supplier_among(triggers: &[Ident]) -> Option<&Ident> {
    (triggers.iter()).find(|name| matches!(parse(name), Some((_, Part::Before))))
}

/// Whether it is either trigger of an attachment.
pub fn is_own_trigger(name: &Ident) -> bool {
    parse(name).is_some()
}
