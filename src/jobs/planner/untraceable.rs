//! The cascades that can move a row to where no entry of the log leads. Pure.

use super::{row_keys, survey::Survey};
use crate::{
    db::Ident,
    table::{ForeignKey, Table},
};

/// Why the link must be refused, if it must.
pub fn check(survey: &Survey, link: &ForeignKey) -> Option<String> {
    check_no_rival(survey, link).or_else(|| check_not_cut_loose(survey, link))
}

/// A row whose key a cascade has changed is found by the values of the link's columns.
fn check_no_rival(survey: &Survey, link: &ForeignKey) -> Option<String> {
    let row_key = row_keys::choose(survey, survey.tables.get(&link.child)?)
        .ok()?
        .names();
    let mut outside_key = link.columns.clone();
    outside_key.retain(|column| !row_key.iter().any(|part| part.matches(column)));
    let mut rivals = survey
        .graph
        .links
        .iter()
        .filter(|other| other.child == link.child && *other != link);
    let rival = rivals.find(|other| link.rewrites(&row_key) && other.rewrites(&outside_key))?;
    Some(format!(
        "{} cascades into the table's row key, and {} can change another of its columns, so a \
         moved row could not be traced; make one of them RESTRICT for the time of the job",
        link.label(),
        rival.label()
    ))
}

/// An update that sets one of the link's columns to NULL leaves no value by which to find the rows that
/// it has moved through the others. InnoDB refuses an update that would cascade within one table.
fn check_not_cut_loose(survey: &Survey, link: &ForeignKey) -> Option<String> {
    let (child, parent) = (
        survey.tables.get(&link.child)?,
        survey.tables.get(&link.parent)?,
    );
    if !link.cascades_updates() || link.child == link.parent {
        return None;
    }
    let mut needed = row_keys::choose(survey, child).ok()?.names();
    let lowers = (survey.graph.links.iter()).filter(|lower| lower.parent == link.child);
    needed.extend(lowers.flat_map(|lower| lower.parent_columns.clone()));
    let allows_null =
        |table: &Table, name: &Ident| table.column(name).is_some_and(|own| own.is_nullable);
    let mut pairs = link.columns.iter().zip(&link.parent_columns);
    let (cleared, _) = pairs.find(|(name, referred)| {
        let mut others = link.columns.iter().filter(|other| other != name);
        allows_null(child, name)
            && allows_null(parent, referred)
            && others.any(|other| needed.iter().any(|own| own.matches(other)))
    })?;
    Some(format!(
        "{} can change a row's key and set {} to NULL in one update, so a moved row could not be \
         traced; make the column that it refers to NOT NULL, or make the foreign key ON UPDATE \
         RESTRICT for the time of the job",
        link.label(),
        link.child.column_label(cleared)
    ))
}
