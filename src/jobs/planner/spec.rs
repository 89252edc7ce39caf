//! The spec of a rekey or a widen. Those of the other kinds are turned into one.

use serde::Deserialize;
use serde_json::Value;

use super::reference::Reference;
use crate::{
    db::{Ident, TableName, parse_path},
    rewrite::plan::{Cutover, Mode, Orphans},
};

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Fields")]
pub struct Spec {
    /// At least one.
    pub keys: Vec<KeySpec>,
    /// Whether they were written as `keys`.
    is_list: bool,
    pub orphans: Orphans,
    pub again: bool,
    dry_run: bool,
    map_only: bool,
    pub cutover: Cutover,
    /// The lockfree generator that the keys are attached to.
    pub new_rows: Option<String>,
    pub blackout_ms: Option<Blackout>,
}

/// A key to replace.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with table")]
pub struct KeySpec {
    #[serde(deserialize_with = "table")]
    pub table: TableName,
    /// The column, if it is not left to be the primary key.
    pub key: Option<String>,
    #[serde(default)]
    pub references: Vec<Reference>,
    pub below: Option<Below>,
    pub map: Option<MapTable>,
    pub map_name: Option<MapName>,
}

impl KeySpec {
    pub fn new(table: TableName, key: &Ident, references: Vec<Reference>) -> Self {
        Self {
            table,
            key: Some(key.as_str().to_owned()),
            references,
            below: None,
            map: None,
            map_name: None,
        }
    }
}

/// `schema.table`, or a name in idmill's database.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct MapTable {
    schema: Option<Ident>,
    table: Ident,
}

impl MapTable {
    pub fn within(&self, home: &Ident) -> TableName {
        TableName {
            schema: self.schema.as_ref().unwrap_or(home).clone(),
            table: self.table.clone(),
        }
    }
}

impl TryFrom<String> for MapTable {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(match parse_path(&text, "a name") {
            Ok([table]) => Self {
                schema: None,
                table,
            },
            Err(_) => {
                let TableName { schema, table } = TableName::parse(&text)?;
                Self {
                    schema: Some(schema),
                    table,
                }
            }
        })
    }
}

/// It needs no quotes, and means the same on a server that folds the names of tables.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct MapName(pub Ident);

impl TryFrom<String> for MapName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        match name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(is_plain)
            && name.len() <= 64
        {
            true => Ok(Self(Ident::new(name))),
            false => Err(
                "give a table's name with no schema, such as customer_ids: up to 64 small letters, \
                 digits and underscores, starting with a letter",
            ),
        }
    }
}

/// In milliseconds. 0 is none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Blackout(pub u32);

impl TryFrom<Value> for Blackout {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let millis = value.as_u64().and_then(|millis| u32::try_from(millis).ok());
        (millis.filter(|millis| *millis <= 60_000).map(Self))
            .ok_or("give a whole number of milliseconds from 0 to 60000")
    }
}

fn table<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<TableName, D::Error> {
    TableName::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// Also as a string, in which JavaScript cannot round it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Below(pub i64);

impl TryFrom<Value> for Below {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = value.as_i64().or_else(|| value.as_str()?.parse().ok());
        number
            .map(Self)
            .ok_or("give a whole number up to 2^63 - 1, such as 4294967296")
    }
}

/// As it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    table: Option<String>,
    key: Option<String>,
    references: Vec<Reference>,
    below: Option<Below>,
    map: Option<MapTable>,
    map_name: Option<MapName>,
    keys: Option<Vec<KeySpec>>,
    new_rows: Option<String>,
    blackout_ms: Option<Blackout>,
    orphans: Orphans,
    again: bool,
    dry_run: bool,
    map_only: bool,
    cutover: Cutover,
}

impl TryFrom<Fields> for Spec {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Self, String> {
        let misplaced = [
            ("table", fields.table.is_some()),
            ("key", fields.key.is_some()),
            ("references", !fields.references.is_empty()),
            ("below", fields.below.is_some()),
            ("map", fields.map.is_some()),
            ("map_name", fields.map_name.is_some()),
        ];
        let misplaced = misplaced.into_iter().find(|(_, is_given)| *is_given);
        let is_list = fields.keys.is_some();
        let keys = match (fields.keys, fields.table, misplaced) {
            (Some(_), _, Some((field, _))) => {
                return Err(format!(
                    "{field} cannot stand beside keys; move it into one of the keys"
                ));
            }
            (Some(keys), ..) if keys.is_empty() => {
                return Err("keys is empty; list at least one object with table".into());
            }
            (Some(keys), ..) => keys,
            (None, Some(table), _) => vec![KeySpec {
                table: TableName::parse(&table).map_err(|why| format!("table: {why}"))?,
                key: fields.key,
                references: fields.references,
                below: fields.below,
                map: fields.map,
                map_name: fields.map_name,
            }],
            (None, None, _) => return Err("missing field `table`; give that, or keys".into()),
        };
        Ok(Self {
            keys,
            is_list,
            orphans: fields.orphans,
            again: fields.again,
            dry_run: fields.dry_run,
            map_only: fields.map_only,
            cutover: fields.cutover,
            new_rows: fields.new_rows,
            blackout_ms: fields.blackout_ms,
        })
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
    /// For a kind with a spec of its own.
    pub fn new(
        keys: Vec<KeySpec>,
        dry_run: bool,
        cutover: Cutover,
        blackout_ms: Option<Blackout>,
    ) -> Self {
        Self {
            is_list: keys.len() > 1,
            keys,
            orphans: Orphans::Fail,
            again: false,
            dry_run,
            map_only: false,
            cutover,
            new_rows: None,
            blackout_ms,
        }
    }

    pub fn blackout(&self) -> Option<u32> {
        self.blackout_ms
            .map(|own| own.0)
            .filter(|millis| *millis > 0)
    }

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

    /// Where a field of one of the keys stands, such as `keys[1].below`.
    pub fn path(&self, key: usize, field: &str) -> String {
        match self.is_list {
            true => format!("keys[{key}].{field}"),
            false => field.to_owned(),
        }
    }

    /// Whether two specs ask for the same, whatever defaults they leave out.
    pub fn are_alike(a: &Value, b: &Value) -> bool {
        let read = |value: &Value| -> Option<Self> {
            let mut spec = Self::deserialize(value).ok()?;
            for key in &mut spec.keys {
                key.references.sort_by(|a, b| a.column.cmp(&b.column));
            }
            spec.is_list = false;
            Some(spec)
        };
        read(a).is_some_and(|a| Some(a) == read(b))
    }
}
