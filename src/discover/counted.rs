//! Every AUTO_INCREMENT column of some schemas, with what refers to it. It reads no row.

use std::collections::BTreeSet;

use super::{
    catalog::{self, Entry, Field},
    finding::Target,
    goals::{Goals, Place},
    names::Names,
    pairs::{self, Kind},
    words::Name,
};
use crate::{
    db::{Conn, Ident, TableName},
    error::Result,
    table::Column,
};

pub struct Counted {
    pub table: TableName,
    pub column: Column,
    pub is_primary: bool,
    /// The table's counter.
    pub next_id: Option<i128>,
    pub referrers: Vec<Referrer>,
}

pub struct Referrer {
    pub table: TableName,
    pub column: Column,
    /// Foreign keys lead from it to the key. Otherwise only its name does.
    pub is_declared: bool,
}

pub async fn read(conn: &mut Conn, schemas: &BTreeSet<Ident>) -> Result<Vec<Counted>> {
    Ok(among(&catalog::read(conn, schemas).await?))
}

fn among(tables: &[Entry]) -> Vec<Counted> {
    let target = |entry: &Entry| -> Option<Target> {
        let key = entry.key().filter(|key| key.column.is_auto_increment())?;
        Some(Target {
            table: entry.name.clone(),
            key: key.name().clone(),
        })
    };
    let targets = Vec::from_iter(tables.iter().filter_map(target));
    let names = Names::new(tables);
    let goals = Goals::new(tables, &targets, &names);
    let mut counted = Vec::from_iter(goals.all.iter().map(|goal| Counted {
        table: goal.entry.name.clone(),
        column: goal.key.column.clone(),
        is_primary: goal.key.is_primary,
        next_id: goal.entry.next_id,
        referrers: Vec::new(),
    }));
    for (table, entry) in tables.iter().enumerate() {
        for (place, field) in entry.fields.iter().enumerate() {
            let declared = goals.declared.get(&(table, place)).map(|(goal, _)| *goal);
            if let Some(goal) = declared.or_else(|| named(tables, &names, &goals, (table, place))) {
                counted[goal].referrers.push(Referrer {
                    table: entry.name.clone(),
                    column: field.column.clone(),
                    is_declared: declared.is_some(),
                });
            }
        }
    }
    counted
}

/// The goal that a column's name points at so surely that it takes values to say otherwise.
fn named(tables: &[Entry], names: &Names, goals: &Goals, (table, place): Place) -> Option<usize> {
    let field: &Field = &tables[table].fields[place];
    let name = Name::parse(field.name().as_str());
    // `country` may be a text that holds a code, and `comments` a count.
    let holds_one_id = match field.is_integer() {
        true => name.is_id() || !name.is_plural,
        false => name.marker.as_deref() == Some("id") && !name.is_plural,
    };
    if !field.is_candidate() || !holds_one_id {
        return None;
    }
    let claim = (names.of_column(table, field)).filter(|claim| claim.is_strong())?;
    let is_polymorphic = (claim.is_role || name.is_vague())
        && pairs::selector(&tables[table], field).is_some_and(|by| by.kind == Kind::Type);
    match goals.meant(&claim, &name, field)[..] {
        [goal] if !is_polymorphic => Some(goal),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_keys_and_sure_names_lead_to_each_counted_key() {
        let tables = catalog::sketch(
            "users: id!; countries: id!; codes: id*;
             posts: id! writer>users country$ country_id$ users code_id;
             notes: id! post_id owner_id owner_type",
        );
        let line = |key: &Counted| -> String {
            let referrers = key.referrers.iter().map(|own| {
                let mark = if own.is_declared { ">" } else { "" };
                format!(" {}{mark}", own.column.name.as_str())
            });
            key.table.table.as_str().to_owned() + &referrers.collect::<String>()
        };
        assert_eq!(
            Vec::from_iter(among(&tables).iter().map(line)),
            [
                "countries country_id",
                "notes",
                "posts post_id",
                "users writer>"
            ]
        );
    }
}
