//! What a rewrite means in SQL. Copy, replay, verification and the maps all ask here, so this is the
//! one file that knows which rows refer to a key, and how a column holds an ID.

use super::lists::columns_of;
use crate::{
    db::Ident,
    error::number,
    rewrite::plan::{Form, Member, Plan, Referring, Rewrite},
};

/// The values that stand for some others, and the joins to the maps that yield them.
pub struct Translation {
    /// A `LEFT JOIN` for each column that is rewritten.
    pub joins: String,
    pub values: Vec<String>,
}

/// New values for `values`, which are old values of the member's `columns`. The maps get the alias
/// `map`, followed by the column's position.
pub fn to_new(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    values: &[String],
    map: &str,
) -> Translation {
    through_maps(plan, member, columns, values, map, ("old_id", "new_id"))
}

/// The old values of these columns of a shadow row.
pub fn to_old(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    shadow: &str,
    map: &str,
) -> Translation {
    let values = columns_of(shadow, columns);
    through_maps(plan, member, columns, &values, map, ("new_id", "old_id"))
}

fn through_maps(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    values: &[String],
    map: &str,
    (known, wanted): (&str, &str),
) -> Translation {
    let (mut joins, mut values) = (Vec::new(), values.to_vec());
    for (position, (column, value)) in columns.iter().zip(&mut values).enumerate() {
        let Some(rewrite) = member.rewrite(column) else {
            continue;
        };
        let (table, alias) = (&plan.maps[rewrite.map].table, format!("{map}{position}"));
        match (rewrite.rows, rewrite.form) {
            (Referring::All, Form::Integer) => {
                joins.push(format!(
                    "LEFT JOIN {table} {alias} ON {alias}.{known} = {value}"
                ));
                *value = format!("{alias}.{wanted}");
            }
        }
    }
    Translation {
        joins: joins.join(" "),
        values,
    }
}

/// The ID that `row` holds in the rewritten column, or NULL if it holds none.
pub fn held_id(rewrite: &Rewrite, row: &str) -> String {
    match (rewrite.rows, rewrite.form) {
        (Referring::All, Form::Integer) => format!("{row}.{}", rewrite.column.name),
    }
}

/// The error with which [`written`] fails a statement whole if the map lacks a value, where otherwise
/// it would write NULL. Nothing of the user's can raise it: a generated column or a CHECK cannot hold
/// a subquery, and a shadow has none of the user's triggers.
pub const UNMAPPED: u16 = number::SUBQUERY_HAS_MANY_ROWS;

/// What the copy of `original` gets, where `new` is from [`to_new`]. The subquery uses `new` so that
/// the server cannot evaluate it ahead of time.
pub fn written(rewrite: &Rewrite, original: &str, new: &str) -> String {
    let old = held_id(rewrite, original);
    match (rewrite.rows, rewrite.form) {
        (Referring::All, Form::Integer) => {
            format!(
                "IF({old} IS NULL, NULL, COALESCE({new}, (SELECT {new} UNION ALL SELECT {new})))"
            )
        }
    }
}

/// True if `shadow` holds what it should for `original`, where `new` is from [`to_new`].
pub fn is_rewritten(rewrite: &Rewrite, original: &str, shadow: &str, new: &str) -> String {
    let (old, found) = (held_id(rewrite, original), held_id(rewrite, shadow));
    match (rewrite.rows, rewrite.form) {
        (Referring::All, Form::Integer) => {
            format!("IF({old} IS NULL, {found} IS NULL, ({found} = {new}) IS TRUE)")
        }
    }
}
