//! The only ways in which a name or a text reaches SQL.

use std::fmt::{self, Display, Write};

use serde::{Deserialize, Serialize};

/// An identifier. `Display` quotes it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ident(String);

impl Ident {
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// A name that a user typed, refused unless the server could hold it.
    pub fn checked(name: &str) -> Result<Self, String> {
        if !(1..=64).contains(&name.chars().count()) {
            return Err("a name has 1 to 64 characters".into());
        }
        if name.ends_with(' ') || name.chars().any(|c| c == '\0' || c > '\u{ffff}') {
            return Err("a name cannot end in a space, or hold NUL or an emoji".into());
        }
        Ok(Self::new(name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name as a string literal, for the catalogue.
    pub fn text(&self) -> Text<'_> {
        Text(&self.0)
    }

    /// Column and index names match without regard to case.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.to_lowercase() == other.0.to_lowercase()
    }

    /// The name as people write it, and as [`parse_path`] reads it.
    pub fn label(&self) -> String {
        let is_plain = |c: char| -> bool { c.is_alphanumeric() || "_$-".contains(c) };
        if self.0.chars().all(is_plain) {
            self.0.clone()
        } else {
            self.to_string()
        }
    }
}

impl Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0.replace('`', "``"))
    }
}

/// A table with its schema. `Display` quotes both.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    pub schema: Ident,
    pub table: Ident,
}

impl TableName {
    pub fn parse(text: &str) -> Result<Self, String> {
        let [schema, table] = parse_path(text, "schema.table")?;
        Ok(Self { schema, table })
    }

    /// Another object of the same schema.
    pub fn sibling(&self, name: impl Into<String>) -> Self {
        Self {
            schema: self.schema.clone(),
            table: Ident::new(name),
        }
    }

    pub fn label(&self) -> String {
        format!("{}.{}", self.schema.label(), self.table.label())
    }

    pub fn column_label(&self, column: &Ident) -> String {
        format!("{}.{}", self.label(), column.label())
    }
}

impl Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.table)
    }
}

/// Splits `N` names at dots. Backticks protect a name that holds a dot or starts with a backtick.
pub fn parse_path<const N: usize>(text: &str, shape: &str) -> Result<[Ident; N], String> {
    let shown: String = text.chars().take(200).collect();
    let wrong = |why: &str| -> String { format!("{shown:?} is not {shape}: {why}") };
    let mut chars = text.chars().peekable();
    let mut names = Vec::new();
    loop {
        let mut name = String::new();
        if chars.next_if_eq(&'`').is_some() {
            loop {
                match chars.next() {
                    Some('`') if chars.next_if_eq(&'`').is_none() => break,
                    Some(c) => name.push(c),
                    None => return Err(wrong("a backtick is never closed")),
                }
            }
        } else {
            name.extend(std::iter::from_fn(|| chars.next_if(|c| *c != '.')));
        }
        names.push(Ident::checked(&name).map_err(|why| wrong(&why))?);
        match chars.next() {
            Some('.') => {}
            Some(_) => return Err(wrong("a dot must follow a closing backtick")),
            None => break,
        }
    }
    names.try_into().map_err(|_| {
        wrong(&format!(
            "write {N} names with dots between them, and backticks round a name that holds a dot"
        ))
    })
}

/// A string literal. It relies on the session's character set and `sql_mode`.
#[derive(Debug, Clone, Copy)]
pub struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('\'')?;
        for c in self.0.chars() {
            match c {
                '\'' => f.write_str("''")?,
                '\\' => f.write_str("\\\\")?,
                '\0' => f.write_str("\\0")?,
                c => f.write_char(c)?,
            }
        }
        f.write_char('\'')
    }
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(separator)
}

pub fn or_null(value: Option<impl Display>) -> String {
    value.map_or_else(|| "NULL".into(), |value| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_parses_back_to_the_same_names() {
        for name in [
            "plain",
            "a.b",
            "`",
            "x`y",
            "'; DROP TABLE t; --",
            "é ü",
            "a\nb",
        ] {
            let table = TableName {
                schema: Ident::new(name),
                table: Ident::new(name),
            };
            assert_eq!(TableName::parse(&table.label()), Ok(table));
        }
    }

    #[test]
    fn a_malformed_path_says_what_is_wrong() {
        for (text, why) in [
            ("customer", "write 2 names"),
            ("a.b.c", "write 2 names"),
            ("a.", "1 to 64"),
            ("`a.b", "never closed"),
            ("`a`b.c", "a dot must follow"),
        ] {
            assert!(TableName::parse(text).unwrap_err().contains(why), "{text}");
        }
    }
}
