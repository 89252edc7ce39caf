//! Turns a survey that has passed every check into maps, members and links. Pure.

use typed_index_collections::TiVec;

use super::{
    graph,
    origins::Origins,
    row_keys,
    slots::Slots,
    spec::Spec,
    survey::{Survey, Target},
};
use crate::{
    db::TableName,
    error::{Code, Result},
    queue::JobId,
    rewrite::plan::{
        Capture, Form, Link, LinkId, Map, MapId, MapKey, Member, MemberId, Names, Origin, Plan,
        SlotId, names::documents_table,
    },
    table::{Column, Key, Retyped, Table},
    work::Report,
};

/// The plan, less what needs the tables' definitions.
pub fn plan(
    job: JobId,
    spec: &Spec,
    origins: Origins,
    mut names: Names,
    survey: &Survey,
) -> Result<Plan> {
    let mut slots = Slots::default();
    let order: TiVec<MemberId, TableName> = survey.graph.members().into();
    let members = (order.iter_enumerated())
        .map(|(id, name)| member(survey, id, survey.table(name)?, &names, &mut slots))
        .collect::<Result<TiVec<MemberId, Member>>>()?;
    let (home, mut maps) = (names.log.schema.clone(), TiVec::<MapId, Map>::new());
    for (target, (table, origin)) in survey.keys.iter().zip(origins) {
        maps.push(Map {
            id: maps.next_key(),
            table,
            key: match &origin {
                Origin::Partial { seed } => MapKey {
                    member: None,
                    column: target.column.clone(),
                    index: seed.key.clone(),
                    slot: None,
                },
                _ => map_key(survey, target, &members, &mut slots)?,
            },
            origin,
            orphans: spec.orphans,
            below: target.below,
            summary: None,
        });
    }
    if members.iter().any(|member| !member.documents().is_empty()) {
        names.documents = Some(documents_table(&home, job));
    }
    Ok(Plan {
        job,
        mode: spec.mode(),
        capture: Capture::Triggers,
        has_log_procedure: false,
        has_gate_procedure: false,
        cutover: spec.cutover,
        blackout_ms: spec.blackout(),
        reverts: None,
        names,
        maps,
        members,
        links: links(survey, &order, &mut slots)?,
        slots: slots.finish(),
        foreign_keys: survey.graph.own_keys.clone(),
        fingerprints: Vec::new(),
        stated_defaults: Vec::new(),
        report: Report::default(),
        conventions: Some(survey.conventions.clone()),
    })
}

fn member(
    survey: &Survey,
    id: MemberId,
    table: &Table,
    names: &Names,
    slots: &mut Slots,
) -> Result<Member> {
    let key = row_keys::choose(survey, table).map_err(|why| Code::UnsupportedTable.because(why))?;
    let is_swapped = survey.graph.swaps(&table.name);
    let compared = match is_swapped {
        true => stored_columns(table, &survey.rewritten(table)),
        false => passage_columns(survey, table, &key),
    };
    // A passage's shadow has only plain columns.
    let is_written = |column: &&Column| !is_swapped || column.expression.is_none();
    Ok(Member {
        id,
        name: table.name.clone(),
        shadow: names.shadow(&table.name, id),
        swap: None,
        key_slots: match &key.columns()[..] {
            // Any slot will do for a NULL.
            [] => vec![SlotId::from(0)],
            columns => slots.assign(columns),
        },
        key,
        rewrites: survey.translations(&table.name).cloned().collect(),
        redefined: redefined(survey, &table.name),
        copied: compared.iter().filter(is_written).cloned().collect(),
        compared,
        estimated_rows: table.rows,
        evaluation: None,
        lookups: Vec::new(),
        fits: Vec::new(),
    })
}

/// A widen has no rewrites, so it states every change.
fn redefined(survey: &Survey, table: &TableName) -> Vec<Retyped> {
    let mut all = survey.redefined.get(table).cloned().unwrap_or_default();
    for own in survey.rewrites(table).filter(|_| !survey.changes_values) {
        let (name, is_text) = (&own.column.name, own.form != Form::Integer);
        let is_same = is_text && own.new_type == own.column.column_type;
        if !is_same && all.iter().all(|other| other.column != *name) {
            all.push(Retyped::new(
                name,
                &own.new_type,
                is_text,
                own.keeps_counter,
            ));
        }
    }
    all
}

/// The columns whose values are on disk, but for those computed from the new IDs.
fn stored_columns(table: &Table, mapped: &[Column]) -> Vec<Column> {
    let derived = table.derived_from(mapped);
    let is_kept = |column: &&Column| !column.is_virtual() && !derived.contains(column);
    table.columns.iter().filter(is_kept).cloned().collect()
}

/// A passage's row key, and its ends of the links.
fn passage_columns(survey: &Survey, table: &Table, key: &Key) -> Vec<Column> {
    let mut names = key.names();
    for link in &survey.graph.links {
        if link.child == table.name {
            names.extend(link.columns.iter().cloned());
        }
        if link.parent == table.name {
            names.extend(link.parent_columns.iter().cloned());
        }
    }
    let is_needed = |column: &&Column| names.iter().any(|name| name.matches(&column.name));
    table.columns.iter().filter(is_needed).cloned().collect()
}

/// A key that is no part of its table's row key is logged beside that, in a slot of its own.
fn map_key(
    survey: &Survey,
    Target { table, column, .. }: &Target,
    members: &TiVec<MemberId, Member>,
    slots: &mut Slots,
) -> Result<MapKey> {
    let no_key = || Code::UnsupportedTable.because(format!("{} has no key", table.label()));
    let root = members.iter().find(|member| member.name == *table);
    let root = root.ok_or_else(no_key)?;
    let mut logged = root.key.columns();
    for key in survey.keys.iter().filter(|key| key.table == *table) {
        logged.extend((!logged.contains(&key.column)).then(|| key.column.clone()));
    }
    let mut assigned = logged.iter().zip(slots.assign(&logged));
    let (_, slot) = assigned
        .find(|(own, _)| *own == column)
        .ok_or_else(no_key)?;
    Ok(MapKey {
        member: Some(root.id),
        column: column.clone(),
        index: survey.table(table)?.index_from(column).ok_or_else(no_key)?,
        slot: Some(slot),
    })
}

fn links(
    survey: &Survey,
    members: &TiVec<MemberId, TableName>,
    slots: &mut Slots,
) -> Result<TiVec<LinkId, Link>> {
    let keys = &survey.graph.links;
    let member = |name: &TableName| members.position(|own| own == name);
    let mut links = TiVec::new();
    for key in keys {
        let parent_columns = survey
            .table(&key.parent)?
            .columns_named(&key.parent_columns);
        // A slot takes values from both ends, and the child's column may be the longer.
        slots.widen(&survey.table(&key.child)?.columns_named(&key.columns));
        let is_exposed = keys.iter().any(|upper| graph::feeds(upper, key));
        let lowers = keys
            .iter()
            .enumerate()
            .filter(|(_, lower)| graph::changes(key, lower));
        let no_shadow =
            || Code::UnsupportedTable.because(format!("{} cannot be followed", key.label()));
        links.push(Link {
            id: links.next_key(),
            key: key.clone(),
            child: member(&key.child).ok_or_else(no_shadow)?,
            slots: slots.assign(&parent_columns),
            parent_columns,
            exposed_parent: member(&key.parent).filter(|_| is_exposed),
            changes: lowers.map(|(position, _)| position.into()).collect(),
        });
    }
    Ok(links)
}
