//! `SHOW CREATE TABLE`, split into its items. Names and strings may hold commas and line breaks.

use serde::{Deserialize, Serialize};

use super::{
    Column,
    tokens::{inside, tokens},
};
use crate::{
    db::{Conn, Ident, TableName, join},
    error::{DbError, Result},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Definition {
    pub items: Vec<Item>,
    /// The table's options and partitions, less the counter.
    pub(super) options: String,
    pub auto_increment: Option<u64>,
}

/// A column, index or constraint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item(pub String);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Column,
    Index,
    UniqueIndex,
    Check,
    ForeignKey,
    Other,
}

impl Role {
    pub const INDEXES: [Self; 2] = [Self::Index, Self::UniqueIndex];
}

impl Definition {
    pub async fn read(conn: &mut Conn, table: &TableName) -> Result<Self> {
        let (_, text): (String, String) = conn.one(&format!("SHOW CREATE TABLE {table}")).await?;
        let unreadable =
            || DbError::Reply(format!("cannot read the definition of {}", table.label()));
        Ok(Self::parse(&text).ok_or_else(unreadable)?)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let outer = tokens(text);
        let body = outer.iter().position(|token| token.starts_with('('))?;
        let inner = tokens(inside(outer[body])?);
        let item = |tokens: &[&str]| -> Item { Item(tokens.concat().trim().to_owned()) };
        let counter =
            |token: &str| -> Option<u64> { token.strip_prefix("AUTO_INCREMENT=")?.parse().ok() };
        let rest = outer[body + 1..]
            .iter()
            .filter(|token| !token.trim().is_empty());
        let options: Vec<&str> = rest
            .clone()
            .filter(|token| counter(token).is_none())
            .copied()
            .collect();
        Some(Self {
            items: inner.split(|token| *token == ",").map(item).collect(),
            options: options.join(" "),
            auto_increment: rest.clone().find_map(|token| counter(token)),
        })
    }

    /// The server always prints some after the closing bracket.
    pub fn has_options(&self) -> bool {
        self.options.starts_with("ENGINE=")
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |item| item.role() == role)
    }

    pub fn column(&self, name: &Ident) -> Option<&Item> {
        self.with_role(Role::Column)
            .find(|item| item.name() == *name)
    }

    pub fn has(&self, role: Role, name: &Ident) -> bool {
        self.with_role(role).any(|item| item.name().matches(name))
    }

    /// Whether it has a CHECK, on the table or on a column.
    pub fn has_checks(&self) -> bool {
        self.items
            .iter()
            .any(|item| item.words().contains(&"CHECK"))
    }

    /// A CHECK, a generated column or an indexed expression that names the column.
    pub fn computed_from(&self, column: &Column) -> Option<&Item> {
        self.items.iter().find(|item| {
            let words = item.words();
            let stated = (words.windows(2)).filter(|pair| ["CHECK", "AS"].contains(&pair[0]));
            let indexed = item
                .index_parts()
                .into_iter()
                .filter(|part| part.starts_with('('));
            (stated.map(|pair| pair[1]).chain(indexed)).any(|text| column.is_named_in(text))
        })
    }

    pub fn indexed_expressions(&self) -> impl Iterator<Item = &str> {
        let parts = self.items.iter().flat_map(Item::index_parts);
        parts.filter(|part| part.starts_with('('))
    }

    /// The reverse of [`Self::lines`].
    pub(super) fn from_lines(lines: &[String]) -> Self {
        let mut lines = lines.to_vec();
        Self {
            options: lines.pop().unwrap_or_default(),
            items: lines.into_iter().map(Item).collect(),
            auto_increment: None,
        }
    }

    /// Everything but the table's name and counter.
    pub fn lines(&self) -> Vec<String> {
        self.items
            .iter()
            .map(|item| item.0.clone())
            .chain([self.options.clone()])
            .collect()
    }
}

impl Item {
    pub(super) fn words(&self) -> Vec<&str> {
        tokens(&self.0)
            .into_iter()
            .filter(|token| !token.trim().is_empty())
            .collect()
    }

    pub fn role(&self) -> Role {
        match self.words()[..] {
            [name, ..] if name.starts_with('`') => Role::Column,
            ["KEY" | "SPATIAL", ..] => Role::Index,
            ["UNIQUE", ..] => Role::UniqueIndex,
            ["CONSTRAINT", _, "CHECK", ..] => Role::Check,
            ["CONSTRAINT", _, "FOREIGN", ..] => Role::ForeignKey,
            _ => Role::Other,
        }
    }

    pub fn name(&self) -> Ident {
        let quoted = self
            .words()
            .into_iter()
            .find_map(|word| word.strip_prefix('`')?.strip_suffix('`'));
        Ident::new(quoted.unwrap_or_default().replace("``", "`"))
    }

    /// The tokens within its first brackets.
    pub(super) fn list(&self) -> Vec<&str> {
        let list = self.words().into_iter().find_map(inside);
        tokens(list.unwrap_or_default())
    }

    /// Whether `column` is among the columns of this index or foreign key.
    pub fn lists(&self, column: &Ident) -> bool {
        self.list().contains(&column.to_string().as_str())
    }

    /// An ordinary index's quoted columns and bracketed expressions. Nothing for any other item.
    pub(super) fn index_parts(&self) -> Vec<&str> {
        if !matches!(self.role(), Role::Index | Role::UniqueIndex) {
            return Vec::new();
        }
        let list = self.list();
        let parts = list.split(|token| *token == ",");
        parts
            .filter_map(|part| part.iter().copied().find(|token| !token.trim().is_empty()))
            .collect()
    }

    /// A foreign key less its own name and its parent's.
    pub fn without_names(&self) -> Self {
        let mut words = self.words();
        words.retain(|word| !word.starts_with('`') && *word != ".");
        Self(format!(
            "CONSTRAINT `…` {}",
            join(words.iter().skip(1), " ")
        ))
    }

    /// A column's default, unless that is NULL.
    pub fn default(&self) -> Option<String> {
        let words = self.words();
        let value = words.iter().skip_while(|word| **word != "DEFAULT").nth(1);
        value
            .filter(|value| **value != "NULL")
            .map(ToString::to_string)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_inside_names_and_strings_splits_nothing() {
        let definition = Definition::parse(
            "CREATE TABLE `a(b` (\n  `x,``)\n` int DEFAULT NULL COMMENT 'it''s, \\\\',\n  \
             KEY `k` (`x,``)\n`,`y`)\n) ENGINE=InnoDB AUTO_INCREMENT=7 COMMENT=' AUTO_INCREMENT=9'",
        )
        .unwrap();
        let items: Vec<_> = definition
            .items
            .iter()
            .map(|item| (item.role(), item.name()))
            .collect();
        assert_eq!(
            items,
            [
                (Role::Column, Ident::new("x,`)\n")),
                (Role::Index, Ident::new("k"))
            ]
        );
        assert_eq!(definition.auto_increment, Some(7));
        assert_eq!(
            definition.options,
            "ENGINE=InnoDB COMMENT= ' AUTO_INCREMENT=9'"
        );
    }
}
