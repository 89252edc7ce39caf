//! What a rekey is asked to do.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    pub table: String,
    /// The column to replace, if it is not left to be the primary key.
    #[serde(default)]
    pub key: Option<String>,
    #[serde(default)]
    pub references: Vec<Reference>,
    #[serde(default)]
    pub orphans: Orphans,
    #[serde(default)]
    pub again: bool,
    #[serde(default)]
    pub dry_run: bool,
    #[serde(default)]
    pub map_only: bool,
    #[serde(default)]
    pub cutover: Cutover,
}

/// Written as an object, or as the column alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Reference {
    pub column: String,
    /// `{}` says that every row refers to the key.
    #[serde(rename = "where")]
    pub condition: Option<Map<String, Value>>,
}

impl TryFrom<Value> for Reference {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields {
            column: String,
            #[serde(rename = "where")]
            condition: Option<Map<String, Value>>,
        }
        let Fields { column, condition } = match value {
            Value::String(column) => Fields {
                column,
                condition: None,
            },
            Value::Object(_) => Fields::deserialize(value).map_err(|error| error.to_string())?,
            _ => return Err("expected schema.table.column, or an object with column".into()),
        };
        if condition.as_ref().is_some_and(|values| !values.is_empty()) {
            return Err(
                "where takes only {}, which says that every row refers to the key; \
                        a rekey cannot translate some rows of a column and leave others"
                    .into(),
            );
        }
        Ok(Self { column, condition })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Orphans {
    #[default]
    Fail,
    Keep,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cutover {
    #[default]
    Manual,
    Auto,
}

impl Spec {
    pub fn changes_tables(&self) -> bool {
        !self.dry_run && !self.map_only
    }

    /// Whether two specs ask for the same, whatever defaults they leave out.
    pub fn are_alike(a: &Value, b: &Value) -> bool {
        let read = |value: &Value| -> Option<Self> {
            let mut spec = Self::deserialize(value).ok()?;
            spec.references.sort_by(|a, b| a.column.cmp(&b.column));
            Some(spec)
        };
        read(a).is_some_and(|a| Some(a) == read(b))
    }
}
