//! What an entry of the log must hold to lead to a member's rows, and to their copies. Pure.

use super::survey::Survey;
use crate::{
    db::Ident,
    table::{Column, ForeignKey, Key, Table, groups},
};

/// The table's row key, or what stands in for one, and the columns that say how to translate it.
pub fn choose(survey: &Survey, table: &Table) -> Result<Key, String> {
    let asked = |column: &Ident| -> Vec<Column> {
        let own = (survey.translations(&table.name)).filter(|own| own.column.name == *column);
        let conditions = own.flat_map(|rewrite| rewrite.rows.conditions());
        conditions.map(|own| own.column.clone()).collect()
    };
    let is_traceable = |column: &Column| -> bool {
        let mut links = survey.graph.links.iter();
        column.expression.is_none()
            && !column.is_timestamp()
            && !links.any(|link| link.child == table.name && can_clear(survey, link, column))
    };
    // An entry could not be translated by itself, so a key with one of these counts as none.
    let has_documents = |column: &Column| -> bool {
        (survey.translations(&table.name))
            .any(|own| own.column == *column && own.form.is_document())
    };
    // After a remap, the rows of two groups could be in one.
    let is_merged = |column: &Column| -> bool {
        let mut own = survey
            .translations(&table.name)
            .filter(|own| own.column == *column);
        own.any(|own| !survey.graph.swaps(&survey.keys[own.map].table))
    };
    let is_steady = |column: &Column| -> bool {
        is_traceable(column)
            && !is_merged(column)
            && !has_documents(column)
            && asked(&column.name).iter().all(is_traceable)
    };
    let own = table.row_key().ok();
    let own = own.filter(|key| !key.columns().iter().any(has_documents));
    let mut key = own.unwrap_or_else(|| groups::key(table, is_steady));
    if key.names().is_empty() && survey.keys.iter().any(|own| own.table == table.name) {
        let label = table.name.label();
        return Err(format!(
            "{label} has no column to find its rows by; add a primary key"
        ));
    }
    for column in key.names().iter().flat_map(asked) {
        if key.has(&column.name) {
            continue;
        }
        if !is_traceable(&column) {
            return Err(format!(
                "{} says what a part of its table's row key refers to, so it cannot be generated, nor \
                 set to NULL by a foreign key; name another column in where",
                table.name.column_label(&column.name)
            ));
        }
        key.beside.push(column);
    }
    Ok(key)
}

/// Whether the link's actions can set the column to NULL. No entry would lead to such a row's new place.
fn can_clear(survey: &Survey, link: &ForeignKey, column: &Column) -> bool {
    let parent = survey.tables.get(&link.parent);
    let mut pairs = link.columns.iter().zip(&link.parent_columns);
    let passes_null = |referred: &Ident| -> bool {
        let referred = parent.and_then(|parent| parent.column(referred));
        link.acts_on_update() && referred.is_none_or(|referred| referred.is_nullable)
    };
    column.is_nullable
        && pairs.any(|(own, referred)| {
            own.matches(&column.name) && (link.sets_null() || passes_null(referred))
        })
}
