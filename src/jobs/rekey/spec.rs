//! What a rekey is asked to do.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::rewrite::plan::{Cutover, Mode, Orphans};

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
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
    dry_run: bool,
    #[serde(default)]
    map_only: bool,
    #[serde(default)]
    pub cutover: Cutover,
}

/// Written as an object, or as the column alone.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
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

/// What a plan provides for, whether or not it is then only a dry run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The key's map, and nothing of its references.
    Map,
    Tables,
}

impl Spec {
    pub fn mode(&self) -> Mode {
        match (self.dry_run, self.goal()) {
            (true, _) => Mode::DryRun,
            (false, Goal::Map) => Mode::MapOnly,
            (false, Goal::Tables) => Mode::Live,
        }
    }

    pub fn goal(&self) -> Goal {
        if self.map_only {
            Goal::Map
        } else {
            Goal::Tables
        }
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
