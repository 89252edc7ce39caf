//! What a rekey should make of a twin's rows and types, worked out from the maps alone.

mod json;
mod reference;

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use self::reference::Reference;
use super::picture::{self, Cell};
use crate::support::Conn;

#[derive(Default)]
pub struct Expected {
    keys: Vec<Key>,
    /// The columns that do not become BIGINT: each is `same`, a type, or `varchar(N..)` for a
    /// length of at least N.
    types: BTreeMap<String, String>,
    /// The keys that end up AUTO_INCREMENT and attached.
    pub attached: Vec<String>,
    /// Whether a key that its map lacks stays as it is.
    pub has_unmapped_keys: bool,
    /// The columns that are compared without regard to case.
    pub folded: Vec<String>,
}

struct Key {
    map: String,
    below: Option<i128>,
    /// The key's own column comes first.
    references: Vec<Reference>,
}

/// `id_map_JOB`, then `id_map_JOB_2` and so on.
pub fn map_name(job: i64, index: usize) -> String {
    match index {
        0 => format!("id_map_{job}"),
        _ => format!("id_map_{job}_{}", index + 1),
    }
}

/// For each key of a case, its part of the spec, and its `mapped` columns.
pub fn keys_of(case: &Value) -> (Vec<Value>, Vec<Vec<String>>) {
    let (specs, mapped) = match case["spec"]["keys"].as_array() {
        Some(keys) => (keys.clone(), case["mapped"].clone()),
        None => (vec![case["spec"].clone()], [case["mapped"].clone()].into()),
    };
    let mapped: Vec<Vec<String>> = serde_json::from_value(mapped).unwrap();
    assert_eq!(specs.len(), mapped.len(), "a list of columns for each key");
    (specs, mapped)
}

impl Expected {
    /// Jobs of one key each, whose columns hold one ID in every row.
    pub fn plain(jobs: &[(i64, &[String])]) -> Self {
        let key = |(job, columns): &(i64, &[String])| Key {
            map: map_name(*job, 0),
            below: None,
            references: columns.iter().map(|name| Reference::plain(name)).collect(),
        };
        Self {
            keys: jobs.iter().map(key).collect(),
            ..Self::default()
        }
    }

    /// From the `spec`, `mapped` and `types` of a case, which [`super::shapes`] describes.
    pub fn of(job: i64, case: &Value) -> Self {
        let (specs, mapped) = keys_of(case);
        let key = |(index, (spec, columns)): (usize, (&Value, &Vec<String>))| Key {
            map: map_name(job, index),
            below: spec["below"].as_i64().map(i128::from),
            references: (columns.iter())
                .flat_map(|column| Reference::all_of(column, spec))
                .collect(),
        };
        let types: Option<_> = serde_json::from_value(case["types"].clone()).unwrap();
        Self {
            keys: specs.iter().zip(&mapped).enumerate().map(key).collect(),
            types: types.unwrap_or_default(),
            ..Self::default()
        }
    }

    /// No value changes, and these columns get these types.
    pub fn retyped(types: BTreeMap<String, String>) -> Self {
        Self {
            types,
            ..Self::default()
        }
    }

    /// With these tables in place of the job's numbered maps.
    pub fn through(mut self, maps: &[&str]) -> Self {
        for (key, map) in self.keys.iter_mut().zip(maps) {
            key.map = (*map).to_owned();
        }
        self
    }

    /// With every key attached.
    pub fn attaching(mut self) -> Self {
        let column = |key: &Key| key.references[0].column.clone();
        self.attached = self.keys.iter().map(column).collect();
        self
    }

    pub fn fold(&self, cell: &Cell, value: Option<Vec<u8>>) -> Option<Vec<u8>> {
        match self.folded.contains(&cell.column) {
            true => value.map(|value| value.to_ascii_lowercase()),
            false => value,
        }
    }

    pub fn maps(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(|key| key.map.as_str())
    }

    fn references(&self) -> impl Iterator<Item = &Reference> {
        self.keys.iter().flat_map(|key| &key.references)
    }

    /// The columns that are read as UTF-8, whatever their character set.
    pub fn decoded(&self) -> Vec<String> {
        self.references().flat_map(Reference::reads).collect()
    }

    pub fn bigints(&self) -> Vec<String> {
        let columns = self.references().map(|reference| reference.column.clone());
        columns
            .filter(|column| !self.types.contains_key(column))
            .collect()
    }

    /// The other columns whose type changes. A range of lengths is settled by what `live` has.
    #[track_caller]
    pub fn new_types(&self, conn: &Conn, live: &str) -> Vec<(String, String)> {
        let length = |text: &str, end: &str| -> Option<u32> {
            let digits = text.strip_prefix("varchar(")?.strip_suffix(end)?;
            digits.parse().ok()
        };
        let settle = |(column, wanted): (&String, &String)| {
            let Some(least) = length(wanted, "..)") else {
                return (column.clone(), wanted.clone());
            };
            let found = conn.text(format!(
                "SELECT column_type FROM information_schema.columns
                 WHERE table_schema = '{live}' AND CONCAT(table_name, '.', column_name) = '{column}'"
            ));
            assert!(
                length(&found, ")") >= Some(least),
                "{column} is {found}, not {wanted}"
            );
            (column.clone(), found)
        };
        let changed = self.types.iter().filter(|(_, wanted)| *wanted != "same");
        changed.map(settle).collect()
    }

    /// Reads the maps. The result gives the bytes that a cell of one of the twin's rows should have.
    pub fn translator(
        &self,
        conn: &Conn,
        folds_case: bool,
    ) -> impl Fn(&Cell, &[Cell]) -> Option<Vec<u8>> {
        let maps: Vec<Map> = (self.keys.iter())
            .map(|key| Map::read(conn, key, folds_case))
            .collect();
        move |cell, row| {
            let mut value = cell.value.clone()?;
            let mut edits = Vec::new();
            for (key, map) in self.keys.iter().zip(&maps) {
                for (position, reference) in key.references.iter().enumerate() {
                    for place in reference.places(cell, row, map.is_of_integers) {
                        let old = &value[place.clone()];
                        let new = map.get(old);
                        assert!(
                            position > 0
                                || self.has_unmapped_keys
                                || key.spares(old)
                                || new.is_some_and(|new| new != old),
                            "{} has no new ID for the key {}",
                            key.map,
                            old.escape_ascii()
                        );
                        edits.extend(new.map(|new| (place, new)));
                    }
                }
            }
            edits.sort_by_key(|(place, _)| place.start);
            edits.dedup();
            for (place, new) in edits.into_iter().rev() {
                value.splice(place, new.iter().copied());
            }
            Some(value)
        }
    }
}

impl Key {
    fn spares(&self, old: &[u8]) -> bool {
        let number = || str::from_utf8(old).unwrap().parse::<i128>().unwrap();
        self.below.is_some_and(|below| number() >= below)
    }
}

/// IDs are looked up by their digits, so that nothing is rounded and `007` is not 7.
struct Map {
    entries: HashMap<Vec<u8>, Vec<u8>>,
    is_of_integers: bool,
    folds_case: bool,
}

impl Map {
    fn read(conn: &Conn, key: &Key, folds_case: bool) -> Self {
        let mut map = Self {
            entries: HashMap::new(),
            is_of_integers: false,
            folds_case,
        };
        let (home, mut issued) = (conn.text("SELECT DATABASE()"), HashSet::new());
        let decoded = [format!("{}.old_id", key.map)];
        for row in picture::cells(conn, &home, &key.map, &decoded) {
            let cell = |name: &str| row.iter().find(|cell| cell.name == name).unwrap();
            let [old, new] = ["old_id", "new_id"].map(|name| cell(name).value.clone().unwrap());
            let shown = old.escape_ascii();
            assert!(!key.spares(&old), "{} holds {shown}", key.map);
            assert!(issued.insert(new.clone()), "{shown} shares its new ID");
            map.is_of_integers = cell("old_id").data_type.ends_with("int");
            map.entries.insert(map.fold(&old), new);
        }
        map
    }

    fn fold(&self, old: &[u8]) -> Vec<u8> {
        match self.folds_case {
            true => old.to_ascii_lowercase(),
            false => old.to_vec(),
        }
    }

    fn get(&self, old: &[u8]) -> Option<&Vec<u8>> {
        self.entries.get(&self.fold(old))
    }
}
