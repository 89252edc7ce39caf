//! Definitions in a form that can be compared, to show that a job has changed only what it names.

use super::{
    Definition, Retyped,
    definition::{Item, Role},
    retype,
};
use crate::db::join;

/// The order of the lines does not matter, and so each column's holds its position.
pub struct Outline(Vec<String>);

impl Outline {
    /// Of a table in which `keys` have their new types.
    pub fn of(definition: &Definition, keys: &[Retyped]) -> Self {
        let is_key = |item: &Item| keys.iter().any(|key| key.column.matches(&item.name()));
        Self::with(definition, keys, |item| is_key(item).then(|| item.clone()))
    }

    /// What [`Self::of`] should give once they have.
    pub fn expected(definition: &Definition, keys: &[Retyped]) -> Self {
        Self::with(definition, keys, |item| retype::column(item, keys))
    }

    fn with(
        definition: &Definition,
        keys: &[Retyped],
        as_key: impl Fn(&Item) -> Option<Item>,
    ) -> Self {
        let line = |(position, item): (usize, &Item)| -> String {
            let text = match item.role() {
                Role::Column => {
                    let new = keys.iter().find(|key| key.column.matches(&item.name()));
                    (new.zip(as_key(item))).map_or(item.0.clone(), |(new, key)| plain(new, &key))
                }
                Role::Check | Role::ForeignKey => item.0.clone(),
                _ => retype::index(item, keys),
            };
            match item.role() {
                Role::Column => format!("column {position}, {}", without_introducers(&text)),
                _ => without_introducers(&text),
            }
        };
        let lines = (1..).zip(&definition.items).map(line);
        Self(lines.chain([definition.options.clone()]).collect())
    }

    /// Whether `found` is what the change has made of `old`, whatever has become of its counter.
    pub fn is_result(change: &Retyped, old: &Item, found: &Item) -> bool {
        let text = |item: &Item| plain(change, item).replace(" AUTO_INCREMENT", "");
        text(&change.apply(old)) == text(found)
    }

    /// Says how `found` departs from this, if it does.
    pub fn difference(&self, found: &Self) -> Option<String> {
        let only_in = |one: &Self, other: &Self| -> Option<String> {
            let count =
                |outline: &Self, line: &String| outline.0.iter().filter(|own| *own == line).count();
            let mut lines = one.0.iter();
            lines
                .find(|line| count(one, line) > count(other, line))
                .cloned()
        };
        match (only_in(self, found), only_in(found, self)) {
            (Some(lost), Some(gained)) => Some(format!("{gained} in place of {lost}")),
            (Some(lost), None) => Some(format!("nothing in place of {lost}")),
            (None, gained) => gained.map(|gained| format!("{gained} added")),
        }
    }
}

/// A column that has been changed, less what the servers print in their own way.
fn plain(change: &Retyped, column: &Item) -> String {
    let text = plain_string(column);
    match change.stays_string {
        true => text,
        false => plain_integer(&Item(text)),
    }
}

/// An integer column less what the servers print in different ways, or add by themselves.
fn plain_integer(column: &Item) -> String {
    let (mut kept, mut has_counter) = (Vec::new(), false);
    let mut words = column.words().into_iter().peekable();
    while let Some(word) = words.next() {
        match word {
            // The type follows the name, and may have a display width.
            _ if kept.len() == 1 => {
                words.next_if(|width| width.starts_with('('));
                kept.push(word.to_lowercase());
            }
            "AUTO_INCREMENT" => has_counter = true,
            "UNSIGNED" => kept.push(word.to_lowercase()),
            "DEFAULT" if words.next_if_eq(&"NULL").is_some() => {}
            _ => kept.push(match word.trim_matches('\'').parse::<i64>() {
                Ok(number) => number.to_string(),
                Err(_) => word.to_owned(),
            }),
        }
    }
    kept.extend(has_counter.then(|| "AUTO_INCREMENT".to_owned()));
    kept.join(" ")
}

/// Once a column has been defined again in its own words, MySQL prints more of its character set.
fn plain_string(column: &Item) -> String {
    let mut kept = Vec::new();
    let mut words = column.words().into_iter();
    while let Some(word) = words.next() {
        match word {
            "CHARACTER" => {}
            "SET" | "COLLATE" => drop(words.next()),
            word => kept.push(word),
        }
    }
    kept.join(" ")
}

/// Every ALTER on MySQL may restate a literal's character set, as in `_utf8mb3'x'`.
fn without_introducers(line: &str) -> String {
    let is_introducer =
        |word: &str| word.starts_with('_') && word[1..].chars().all(|c| c.is_ascii_alphanumeric());
    let strip = |before_quote: &str| -> String {
        let start = before_quote
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .len();
        let end = if is_introducer(&before_quote[start..]) {
            start
        } else {
            before_quote.len()
        };
        before_quote[..end].to_owned()
    };
    join(line.split('\'').map(strip), "'")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(before: &str, after: &str) -> Option<String> {
        let parse =
            |items: &str| Definition::parse(&format!("CREATE TABLE `t` ({items})")).unwrap();
        let keys = [Retyped::new(
            &crate::db::Ident::new("k"),
            "BIGINT",
            false,
            false,
        )];
        Outline::expected(&parse(before), &keys).difference(&Outline::of(&parse(after), &keys))
    }

    #[test]
    fn only_the_change_of_a_key_column_is_expected() {
        let before =
            "`k` int(5) unsigned zerofill DEFAULT '00007', `a` int, KEY `x` (`k`), KEY `y` (`a`)";
        let after = "`k` bigint(20) DEFAULT 7, `a` int, KEY `y` (`a`), KEY `x` (`k`)";
        assert_eq!(difference(before, after), None);
        for (from, to) in [
            ("bigint(20)", "bigint(20) unsigned"),
            ("DEFAULT 7", "DEFAULT NULL"),
            (
                "`k` bigint(20) DEFAULT 7, `a` int",
                "`a` int, `k` bigint(20) DEFAULT 7",
            ),
            (", KEY `x` (`k`)", ""),
            ("(`k`)", "(`k`), KEY `z` (`a`)"),
        ] {
            assert!(
                difference(before, &after.replace(from, to)).is_some(),
                "{to}"
            );
        }
    }
}
