//! What a member's rewrites mean in SQL. Copy, replay and verification all ask here, so each takes
//! a column to the same new value.

use super::{
    held::{Cells, Held, Side, cells_of},
    lists::columns_of,
    staged::Document,
    summary,
};
use crate::{
    db::Ident,
    error::number,
    rewrite::plan::{Form, Member, Plan, Rewrite},
    table::Column,
};

/// The servers join at most 61 tables, and a statement can have two translations.
const MOST_JOINS: usize = 24;

/// Picks some of a member's rewrites.
pub type Choice<'a> = &'a dyn Fn(&Rewrite) -> bool;

/// The values that stand for some others, and the joins to the maps that yield them. A value is
/// NULL where a map lacks its ID.
pub struct Translation {
    pub joins: String,
    pub values: Vec<String>,
}

/// New values for `values`, which are old values of the member's `columns`: its key's, or a link's.
/// The maps' aliases start with `map`.
pub fn to_new(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    values: &[String],
    map: &str,
) -> Translation {
    let cells = cells_among(columns, values);
    through_maps(plan, member, columns, (Side::Original, &cells), Some(map))
}

/// The new values of these columns of an original row. The rewrites that are `is_summarised` go through
/// their maps' summaries, where those exist.
pub fn row_to_new(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    original: &str,
    map: &str,
    is_summarised: Choice<'_>,
) -> Translation {
    let row: (Side, Cells<'_>) = (Side::Original, &cells_of(original));
    by_either(plan, member, columns, row, Some(map), is_summarised)
}

/// The old values of these columns of a shadow row. None holds documents.
pub fn to_old(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    shadow: &str,
    map: &str,
) -> Translation {
    let cells = cells_of(shadow);
    through_maps(plan, member, columns, (Side::Shadow, &cells), Some(map))
}

/// What an entry for a shadow row holds in the member's slots.
pub fn old_key(plan: &Plan, member: &Member, shadow: &str, map: &str) -> Translation {
    let mut old = to_old(plan, member, &member.key.names(), shadow, map);
    old.values.resize(member.key_slots.len(), "NULL".into());
    old
}

/// Every list of old values that comes to the same new ones as `values`, those first. Only a partial
/// map gives several: a column can hold an ID in its old form or in its new.
pub fn spellings(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    values: &[String],
) -> Vec<Vec<String>> {
    let partial = |column: &Ident| -> Option<&Rewrite> {
        (member.rewrite(column)).filter(|rewrite| plan.maps[rewrite.map].is_partial())
    };
    if !columns.iter().any(|column| partial(column).is_some()) {
        return vec![values.to_vec()];
    }
    let cells = cells_among(columns, values);
    let new = through_maps(plan, member, columns, (Side::Original, &cells), None).values;
    let cells = cells_among(columns, &new);
    let old = through_maps(plan, member, columns, (Side::Shadow, &cells), None).values;
    let mut lists = vec![values.to_vec()];
    for (position, (column, old)) in columns.iter().zip(&old).enumerate() {
        let Some(rewrite) = partial(column) else {
            continue;
        };
        let as_new = Held::new(plan, rewrite, Side::Shadow, &cells).staying();
        for list in lists.clone() {
            for other in [old, &as_new] {
                let mut list = list.clone();
                list[position] = format!("COALESCE({other}, {})", values[position]);
                lists.push(list);
            }
        }
    }
    lists
}

fn cells_among<'a>(columns: &'a [Ident], values: &'a [String]) -> impl Fn(&Ident) -> String {
    move |name| {
        let mut cells = columns.iter().zip(values);
        let cell = cells.find(|(own, _)| own.matches(name));
        cell.map_or_else(|| "NULL".into(), |(_, value)| value.clone())
    }
}

fn through_maps(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    row: (Side, Cells<'_>),
    map: Option<&str>,
) -> Translation {
    by_either(plan, member, columns, row, map, &|_| false)
}

/// With no start for the maps' aliases, there are no joins.
fn by_either(
    plan: &Plan,
    member: &Member,
    columns: &[Ident],
    (side, cells): (Side, Cells<'_>),
    map: Option<&str>,
    is_summarised: Choice<'_>,
) -> Translation {
    let wanted = match side {
        Side::Original => "new_id",
        Side::Shadow => "old_id",
    };
    let rewrites = columns.iter().flat_map(|column| member.rewrites_of(column));
    let may_join = rewrites.count() <= MOST_JOINS && map.is_some();
    let map = map.unwrap_or(wanted);
    let (mut joins, mut values) = (Vec::new(), Vec::new());
    for (position, column) in columns.iter().enumerate() {
        let (in_documents, whole): (Vec<&Rewrite>, Vec<&Rewrite>) =
            (member.rewrites_of(column)).partition(|rewrite| rewrite.form.is_document());
        let (mut otherwise, mut cases) = (cells(column), String::new());
        for (number, rewrite) in whole.into_iter().enumerate() {
            let held = Held::new(plan, rewrite, side, cells);
            let alias = match number {
                0 => format!("{map}{position}"),
                _ => format!("{map}{position}_{number}"),
            };
            let (table, is_entry) = (&held.map.table, held.is_entry(&alias));
            let subquery =
                format!("(SELECT {alias}.{wanted} FROM {table} {alias} WHERE {is_entry})");
            let mut other = held.holding(&if may_join {
                let quick = summary::look_up(rewrite, &held, &format!("{alias}_s"), &subquery);
                let (join, id) = quick.filter(|_| is_summarised(rewrite)).unwrap_or_else(|| {
                    let join = format!("LEFT JOIN {table} {alias} ON {is_entry}");
                    (join, format!("{alias}.{wanted}"))
                });
                joins.push(join);
                id
            } else {
                subquery
            });
            if held.map.is_partial() {
                other = format!("COALESCE({other}, {})", held.staying());
            }
            match rewrite.is_plain() {
                true => otherwise = other,
                false => cases += &format!("WHEN {} THEN {other} ", held.is_claimed()),
            }
        }
        if let Some(document) = Document::new(plan, member, &in_documents, cells) {
            cases += &format!(
                "WHEN {} THEN {} ",
                document.is_claimed,
                document.new_value()
            );
        }
        values.push(match cases.is_empty() {
            true => otherwise,
            false => format!("CASE {cases}ELSE {otherwise} END"),
        });
    }
    Translation {
        joins: joins.join(" "),
        values,
    }
}

/// The error with which [`written`] fails a statement whole if the map lacks a value, where otherwise
/// it would write NULL. Nothing of the user's can raise it: a generated column or a CHECK cannot hold
/// a subquery, and a shadow has none of the user's triggers.
pub const UNMAPPED: u16 = number::SUBQUERY_HAS_MANY_ROWS;

/// What the copy of `original` gets in a column, where `new` is from [`row_to_new`]. The subquery uses
/// the row so that the server cannot evaluate it ahead of time.
pub fn written(member: &Member, column: &Ident, original: &str, new: &str) -> String {
    let mut whole = (member.rewrites_of(column)).filter(|rewrite| !rewrite.form.is_document());
    let old = format!("{original}.{column}");
    let any = match whole.next() {
        None => return new.to_owned(),
        Some(rewrite) if rewrite.is_plain() => new,
        Some(_) => &old,
    };
    format!("IF({old} IS NULL, NULL, COALESCE({new}, (SELECT {any} UNION ALL SELECT {any})))")
}

/// True if `shadow` holds what it should for `original`, where `new` is from [`row_to_new`].
pub fn is_rewritten(rewrite: &Rewrite, original: &str, shadow: &str, new: &str) -> String {
    let name = std::slice::from_ref(&rewrite.column.name);
    let [old, found] = [original, shadow].map(|row| columns_of(row, name).concat());
    let is_new = match rewrite.form {
        Form::Integer if !rewrite.new_column.as_ref().is_some_and(Column::is_string) => {
            format!("{found} = {new}")
        }
        _ => format!("CAST({found} AS BINARY) = CAST({new} AS BINARY)"),
    };
    format!("IF({old} IS NULL, {found} IS NULL, ({is_new}) IS TRUE)")
}
