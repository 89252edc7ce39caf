//! A rewrite: which map applies to which rows of a column, and how the ID is held there.

use serde::{Deserialize, Serialize};

use super::{JsonPath, MapId, Pattern};
use crate::table::Column;

/// `sql/translate.rs` turns this into SQL for copy, replay and verification. A column may have
/// several, for different rows or different places in a document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrite {
    /// As it is before the job.
    pub column: Column,
    pub map: MapId,
    pub rows: Referring,
    pub form: Form,
    /// Such as `BIGINT`, and the same in all of a column's rewrites.
    pub new_type: String,
    /// The column as it will be, where that is no integer though it is one now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_column: Option<Column>,
    /// After the swap, a trigger translates an old ID in an `INSERT`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub translates_stale: bool,
    /// It is AUTO_INCREMENT afterwards.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_counter: bool,
    /// Values that mean "none", and stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
}

/// The rows in which a column holds an ID of the map's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Referring {
    All,
    /// Those that meet every one of these.
    Where(Vec<Condition>),
}

/// A column, which no rewrite changes, has one of some values.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub column: Column,
    /// `None` is NULL.
    pub values: Vec<Option<String>>,
}

/// How a column holds an ID.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// The whole value is the ID: of the key's own type before, and of the new IDs' afterwards.
    Integer,
    /// The whole value is the ID, in a column that stays a string.
    Text,
    List {
        separator: String,
    },
    Json {
        path: JsonPath,
    },
    /// With a separator, each group is a list.
    Pattern {
        pattern: Pattern,
        separator: Option<String>,
    },
}

impl Referring {
    pub fn conditions(&self) -> &[Condition] {
        match self {
            Self::All => &[],
            Self::Where(conditions) => conditions,
        }
    }
}

impl Form {
    /// Whether the value is a document: one that has IDs somewhere inside it.
    pub fn is_document(&self) -> bool {
        match self {
            Self::Integer | Self::Text => false,
            Self::List { .. } | Self::Json { .. } | Self::Pattern { .. } => true,
        }
    }

    /// Whether it leaves parts of the value to other rewrites.
    pub fn is_selective(&self) -> bool {
        match self {
            Self::Integer | Self::Text | Self::List { .. } => false,
            Self::Json { .. } | Self::Pattern { .. } => true,
        }
    }
}

impl Rewrite {
    /// The same for the column as the swap leaves it, where a string then holds what was an integer.
    pub fn afterwards(&self) -> Self {
        match self.new_column.as_ref().filter(|new| new.is_string()) {
            Some(new) => Self {
                column: new.clone(),
                form: Form::Text,
                new_column: None,
                ..self.clone()
            },
            None => self.clone(),
        }
    }

    /// Whether every value of the column is an ID, as under a foreign key.
    pub fn is_plain(&self) -> bool {
        self.rows == Referring::All && self.form == Form::Integer && self.keep.is_empty()
    }
}
