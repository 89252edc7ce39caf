//! A reference as a spec states it.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Map, Value, json};

use crate::{
    db::{Ident, TableName, parse_path},
    rewrite::plan::{Form, JsonPath, Pattern, Rewrite},
};

/// Written as an object, or as the column alone.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Reference {
    pub column: ColumnName,
    /// For each column, the values that a referring row has there. `{}` says that every row refers.
    #[serde(rename = "where")]
    pub condition: Option<BTreeMap<String, Values>>,
    #[serde(default)]
    pub keep: Values,
    pub separator: Option<Separator>,
    pub json: Option<JsonPath>,
    pub pattern: Option<Pattern>,
}

impl<'de> Deserialize<'de> for Reference {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either)
    }
}

/// What a spec would say to get this rewrite.
pub fn stating(table: &TableName, rewrite: &Rewrite) -> Value {
    let conditions = rewrite.rows.conditions().iter();
    let conditions = conditions.map(|own| (own.column.name.as_str().to_owned(), json!(own.values)));
    let mut reference = json!({
        "column": table.column_label(&rewrite.column.name),
        "where": Map::from_iter(conditions),
    });
    let (separator, json, pattern) = match &rewrite.form {
        Form::Integer | Form::Text => (None, None, None),
        Form::List { separator } => (Some(separator), None, None),
        Form::Json { path } => (None, Some(path), None),
        Form::Pattern { pattern, separator } => (separator.as_ref(), None, Some(pattern)),
    };
    let keep = Some(&rewrite.keep).filter(|keep| !keep.is_empty());
    for (field, value) in [
        ("separator", json!(separator)),
        ("json", json!(json)),
        ("pattern", json!(pattern)),
        ("keep", json!(keep)),
    ] {
        if !value.is_null() {
            reference[field] = value;
        }
    }
    reference
}

struct Either;

impl<'de> Visitor<'de> for Either {
    type Value = Reference;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("schema.table.column, or an object with column")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Reference, E> {
        Ok(Reference {
            column: text.to_owned().try_into().map_err(E::custom)?,
            condition: None,
            keep: Values::default(),
            separator: None,
            json: None,
            pattern: None,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Reference, A::Error> {
        let reference = Reference::deserialize(MapAccessDeserializer::new(map))?;
        let separator = reference.separator.as_ref().map(|_| "separator");
        let other = separator.or(reference.pattern.as_ref().map(|_| "pattern"));
        if let (Some(other), Some(_)) = (other, &reference.json) {
            return Err(A::Error::custom(format!(
                "{other} and json cannot be used together; give the one that the column has"
            )));
        }
        Ok(reference)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ColumnName {
    pub table: TableName,
    pub name: Ident,
}

impl TryFrom<String> for ColumnName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let [schema, table, name] = parse_path(&text, "schema.table.column")?;
        let table = TableName { schema, table };
        Ok(Self { table, name })
    }
}

/// One value or a list of them, each as its text. `None` is null, and booleans are 1 and 0.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Values(pub Vec<Option<String>>);

impl TryFrom<Value> for Values {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let read = |value: Value| -> Result<Option<String>, String> {
            match value {
                Value::Null => Ok(None),
                Value::Bool(is_set) => Ok(Some(u8::from(is_set).to_string())),
                Value::String(text) => Ok(Some(text)),
                Value::Number(number) if !number.is_f64() => Ok(Some(number.to_string())),
                other => Err(format!(
                    "{:.60} is not a value to compare; give a string, a whole number or null, or a \
                     list of those",
                    other.to_string()
                )),
            }
        };
        let values = match value {
            Value::Array(values) => values,
            value => vec![value],
        };
        values
            .into_iter()
            .map(read)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Separator(pub String);

impl TryFrom<String> for Separator {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match !text.is_empty() && text.trim_matches(|c: char| c.is_ascii_digit()) == text {
            true => Ok(Self(text)),
            false => Err(
                "it cannot be empty, nor start or end with a digit; give what stands between two \
                 IDs, such as \",\"",
            ),
        }
    }
}
