//! A generator's name.

use std::{cmp::Ordering, fmt, str::FromStr};

use crate::db::Text;

/// Keeps its spelling, and compares without regard to case.
#[derive(Debug, Clone)]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn text(&self) -> Text<'_> {
        Text(&self.0)
    }

    fn folded(&self) -> impl Iterator<Item = u8> {
        self.0.bytes().map(|byte| byte.to_ascii_lowercase())
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim_end_matches(' ');
        let is_legal = |c: char| -> bool { c.is_ascii_alphanumeric() || "_.-".contains(c) };
        if (1..=64).contains(&name.len()) && name.chars().all(is_legal) {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "{text:?} is not a generator name, which is 1 to 64 of A-Z a-z 0-9 _ . -"
        ))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.folded().cmp(other.folded())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Name {}
