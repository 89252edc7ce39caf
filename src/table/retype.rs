//! What a change of type makes of a column's definition, and of the indexes on it.

use serde::{Deserialize, Serialize};

use super::{
    Definition,
    definition::{Item, Role},
    tokens::{inside, tokens},
};
use crate::db::Ident;

/// A column that becomes a plain integer or a longer string, or goes back to what it once was.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Retyped {
    pub column: Ident,
    /// Such as `BIGINT` or `varchar(20)`.
    pub new_type: String,
    /// It keeps its character set, its default and its indexes' prefixes.
    pub stays_string: bool,
    /// Whether an integer is `AUTO_INCREMENT` afterwards.
    pub has_counter: bool,
    /// All of its new definition, where that does not follow from the present one.
    pub whole: Option<Item>,
    /// Each index in which it gets a prefix, and that length.
    pub prefixes: Vec<(Ident, u64)>,
}

impl Retyped {
    pub fn new(column: &Ident, new_type: &str, stays_string: bool, has_counter: bool) -> Self {
        Self {
            column: column.clone(),
            new_type: new_type.to_owned(),
            stays_string,
            has_counter,
            whole: None,
            prefixes: Vec::new(),
        }
    }

    /// The column's new definition, where `item` is its present one. An integer loses a default that
    /// is no integer.
    pub fn apply(&self, item: &Item) -> Item {
        let name = item.name();
        if let Some(whole) = &self.whole {
            return whole.clone();
        }
        if self.stays_string {
            let mut rest = tokens(&item.0).into_iter().skip(3).peekable();
            rest.next_if(|token| token.starts_with('('));
            let rest: String = rest.collect();
            return Item(format!("{name} {}{rest}", self.new_type));
        }
        let words = item.words();
        let mut kept = vec![name.to_string(), self.new_type.clone()];
        let mut rest = words.iter().copied().skip(2).peekable();
        rest.next_if(|word| word.starts_with('('));
        while let Some(word) = rest.next() {
            match word {
                "unsigned" | "zerofill" | "CHARACTER" | "AUTO_INCREMENT" => {}
                "NOT" if self.has_counter && rest.next_if_eq(&"NULL").is_some() => {
                    kept.push("NOT NULL AUTO_INCREMENT".into());
                }
                "SET" | "COLLATE" => drop(rest.next()),
                "DEFAULT" => {
                    let value = rest.next().unwrap_or_default();
                    // The arguments of a function, or the string after a character set.
                    rest.next_if(|word| word.starts_with(['(', '\'']));
                    let is_integer = words.get(1).is_some_and(|name| name.ends_with("int"))
                        && value.trim_matches('\'').parse::<i128>().is_ok();
                    if !self.has_counter && (is_integer || value == "NULL") {
                        kept.push(format!("DEFAULT {value}"));
                    }
                }
                word => kept.push(word.to_owned()),
            }
        }
        Item(kept.join(" "))
    }
}

/// The new definition of a column, if it is one of `columns`.
pub fn column(item: &Item, columns: &[Retyped]) -> Option<Item> {
    let own = columns.iter().find(|new| new.column.matches(&item.name()));
    own.map(|new| new.apply(item))
}

/// An index with the prefixes that `columns` then have. An integer has none.
pub fn index(item: &Item, columns: &[Retyped]) -> String {
    let changed = |part: &str| -> Option<&Retyped> {
        (columns.iter()).find(|new| !new.stays_string && new.column.to_string() == part)
    };
    let rewrite = |list: &str| -> String {
        let (mut parts, mut text) = (tokens(list).into_iter().peekable(), String::new());
        while let Some(part) = parts.next() {
            text += part;
            if let Some(new) = changed(part) {
                parts.next_if(|length| length.starts_with('('));
                let prefix = new.prefixes.iter().find(|(index, _)| *index == item.name());
                text.extend(prefix.map(|(_, length)| format!("({length})")));
            }
        }
        format!("({text})")
    };
    let each = |token: &str| -> String { inside(token).map_or_else(|| token.to_owned(), rewrite) };
    tokens(&item.0).into_iter().map(each).collect()
}

/// The secondary indexes that have a prefix of the column, each with that length.
pub fn prefixes(definition: &Definition, column: &Ident) -> Vec<(Ident, u64)> {
    let prefix = |index: &Item| -> Option<(Ident, u64)> {
        let list = index.list();
        let pair = list.windows(2).find(|pair| pair[0] == column.to_string())?;
        Some((index.name(), inside(pair[1])?.parse().ok()?))
    };
    let indexes = (Role::INDEXES.into_iter()).flat_map(|role| definition.with_role(role));
    indexes.filter_map(prefix).collect()
}

/// The definition with its columns changed, and all else as it is.
pub fn table(definition: &Definition, columns: &[Retyped]) -> Definition {
    let mut new = definition.clone();
    for item in (new.items.iter_mut()).filter(|item| item.role() == Role::Column) {
        if let Some(changed) = column(item, columns) {
            *item = changed;
        }
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bigint(column: &str, has_counter: bool) -> Retyped {
        Retyped::new(&Ident::new(column), "BIGINT", false, has_counter)
    }

    #[test]
    fn a_key_column_keeps_all_but_its_type_counter_and_unfit_default() {
        for (before, after) in [
            (
                "`a` int(5) unsigned zerofill NOT NULL AUTO_INCREMENT",
                "`a` BIGINT NOT NULL",
            ),
            (
                "`a` int NOT NULL DEFAULT '0' COMMENT 'a SET'",
                "`a` BIGINT NOT NULL DEFAULT '0' COMMENT 'a SET'",
            ),
            (
                "`a` char(36) CHARACTER SET ascii COLLATE ascii_bin DEFAULT uuid()",
                "`a` BIGINT",
            ),
            (
                "`a` binary(16) DEFAULT NULL /*!80023 INVISIBLE */",
                "`a` BIGINT DEFAULT NULL /*!80023 INVISIBLE */",
            ),
        ] {
            assert_eq!(bigint("a", false).apply(&Item(before.into())).0, after);
        }
    }

    #[test]
    fn a_counter_takes_the_place_of_a_default() {
        for before in ["AUTO_INCREMENT", "DEFAULT '0'", ""] {
            let item = Item(format!("`a` int NOT NULL {before} COMMENT 'x'"));
            assert_eq!(
                bigint("a", true).apply(&item).0,
                "`a` BIGINT NOT NULL AUTO_INCREMENT COMMENT 'x'"
            );
        }
    }

    #[test]
    fn only_the_named_columns_lose_their_prefix_and_get_it_back() {
        let text = "KEY `k` (`a`(4),`b`(5) DESC)";
        let before = Definition::parse(&format!("CREATE TABLE `t` ({text})")).unwrap();
        let mut new = [bigint("b", false)];
        let stripped = index(&before.items[0], &new);
        assert_eq!(stripped, "KEY `k` (`a`(4),`b` DESC)");
        new[0].prefixes = prefixes(&before, &Ident::new("b"));
        assert_eq!(index(&Item(stripped), &new), text);
    }
}
