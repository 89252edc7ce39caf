//! Shapes of table that a job cannot handle safely.

use super::{graph, rewrites::Use, row_keys, survey::Survey, untraceable};
use crate::{
    db::{Conn, Ident, TableName},
    error::Result,
    generator::Generator,
    rewrite::plan::Form,
    table::{Column, Family, ForeignKey, HELPER_PREFIX, Table, Trigger},
    work::Objections,
};

/// The tables that have triggers of idmill's. With the tables held, those belong to another
/// installation of idmill, or to no job.
pub async fn find_occupied(conn: &mut Conn, survey: &Survey) -> Result<Vec<TableName>> {
    let mut occupied = Vec::new();
    for table in survey.tables.keys() {
        let triggers = Trigger::names(conn, table).await?;
        if triggers
            .iter()
            .any(|name| name.as_str().starts_with(HELPER_PREFIX))
        {
            occupied.push(table.clone());
        }
    }
    Ok(occupied)
}

pub fn check_tables(survey: &Survey, occupied: &[TableName], objections: &mut Objections) {
    let mut reasons = Vec::new();
    for table in survey.tables.values() {
        reasons.extend(table.objection());
        if occupied.contains(&table.name) {
            reasons.push(format!(
                "{} has triggers of another rekey; if another idmill database runs it, let it end, \
                 and if a dump brought them back, run `idmill strays --drop`",
                table.name.label()
            ));
        }
    }
    reasons
        .into_iter()
        .for_each(|reason| objections.unsupported(reason));
}

/// Call once the rows are counted, on which it depends what stands in for a missing key.
pub fn check_row_keys(survey: &Survey, objections: &mut Objections) {
    let members = survey.graph.members();
    for table in survey
        .tables
        .values()
        .filter(|own| members.contains(&own.name))
    {
        (check_row_key(survey, table).into_iter()).for_each(|why| objections.unsupported(why));
    }
}

/// An attached column goes on taking IDs from its own generator, beside the new ones.
pub fn check_attachments(survey: &Survey, generator: &Generator, objections: &mut Objections) {
    let layout = generator.kind.snowflake().map(|(layout, _)| layout);
    for (table, mapped) in survey.set() {
        for column in &mapped {
            let source = survey.attachment(&table.name, column);
            if let Some(source) = source.filter(|source| Some(source.layout) != layout) {
                objections.unsupported(format!(
                    "{} is attached to generator {1}, whose IDs could repeat those of generator {2}; \
                     rekey from {1}, or run `idmill detach` first",
                    table.name.column_label(&column.name),
                    source.name,
                    generator.name
                ));
            }
        }
    }
}

/// The columns that get new IDs, and the foreign keys around them.
pub fn check_references(survey: &Survey, objections: &mut Objections) {
    let (graph, mut reasons) = (&survey.graph, Vec::new());
    for (table, _) in survey.set() {
        for each in survey.uses.iter().filter(|each| each.table == table.name) {
            reasons.extend(check_type(each, &survey.keys[each.rewrite.map].column));
            reasons.extend(check_uses(table, each, survey.changes_values));
        }
        reasons.extend(check_derived(survey, table, &survey.rewritten(table)));
    }
    reasons.extend(check_foreign_keys(survey));
    reasons.extend(
        graph
            .own_keys
            .iter()
            .filter_map(|key| check_soundness(survey, key)),
    );
    reasons.extend(
        graph
            .links
            .iter()
            .filter_map(|link| untraceable::check(survey, link)),
    );
    reasons
        .into_iter()
        .for_each(|reason| objections.unsupported(reason));
}

fn check_row_key(survey: &Survey, table: &Table) -> Option<String> {
    match row_keys::choose(survey, table) {
        Err(why) => Some(why),
        // The catalogue shows `?` for a character beyond three bytes, so the log could not hold it.
        Ok(key) => key.columns().iter().find(|column| column.column_type.contains('?')).map(|column| {
            let label = table.name.column_label(&column.name);
            format!("{label} is part of the row key and has a member with `?` or an emoji; rename the member")
        }),
    }
}

/// The server would compare other types as DOUBLEs, which takes neighbouring IDs for equal.
fn check_type(each: &Use, key: &Column) -> Option<String> {
    let column = &each.rewrite.column;
    let is_alike = column.family() == key.family()
        && (key.family() != Family::Quoted || column.data_type == key.data_type);
    (each.rewrite.form == Form::Integer && !is_alike).then(|| {
        format!(
            "{} is {} and the key is {}, so their values do not compare exactly; \
             give it the key's type first",
            each.label(),
            column.column_type,
            key.column_type
        )
    })
}

fn check_uses(table: &Table, each: &Use, changes_values: bool) -> Vec<String> {
    let (column, becomes_integer) = (&each.rewrite.column, each.rewrite.form == Form::Integer);
    let is_in_fulltext = table.indexes.iter().any(|index| {
        index.is_fulltext
            && index
                .parts
                .iter()
                .any(|part| part.column.as_ref() == Some(&column.name))
    });
    let is_in_ranges = table
        .partitioned_by
        .as_deref()
        .is_some_and(|text| column.is_named_in(text));
    let unique = table.indexes.iter().filter(|index| index.is_unique);
    let is_cut_short = unique.flat_map(|index| &index.parts).any(|part| {
        part.column.as_ref() == Some(&column.name) && part.length.is_some_and(|length| length < 19)
    });
    let uses = [
        (
            is_cut_short && !becomes_integer && changes_values,
            "has a unique index on too few characters to tell new IDs apart; lengthen that prefix to 20",
        ),
        (
            column.expression.is_some(),
            "is a generated column, which cannot be written",
        ),
        (
            is_in_fulltext && becomes_integer,
            "is in a FULLTEXT index, which cannot hold a BIGINT; drop it from there",
        ),
        (
            column.name.as_str() == "FTS_DOC_ID",
            "is InnoDB's own document number, whose type is fixed",
        ),
        (
            is_in_ranges && changes_values,
            "decides RANGE or LIST partitions, whose bounds are old IDs; partition it another way first",
        ),
    ];
    let label = table.name.column_label(&column.name);
    uses.iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, why)| format!("{label} {why}"))
        .collect()
}

/// A generated column that depends on the key changes with it, so it cannot identify a row. Nor can
/// a virtual one that depends on the time zone, since rows are found in UTC.
fn check_derived(survey: &Survey, table: &Table, mapped: &[Column]) -> Vec<String> {
    let mut identifying = row_keys::choose(survey, table)
        .map(|key| key.names())
        .unwrap_or_default();
    for key in &survey.graph.own_keys {
        if key.child == table.name {
            identifying.extend(key.columns.iter().cloned());
        }
        if key.parent == table.name {
            identifying.extend(key.parent_columns.iter().cloned());
        }
    }
    let mut local = table.local_columns();
    local.retain(|column| column.is_virtual() && !survey.conventions.is_utc());
    let derived = (table
        .derived_from(mapped)
        .into_iter()
        .map(|column| (column, "the key")))
    .chain(local.iter().map(|column| (column, "a local time")));
    let clashing =
        derived.filter(|(column, _)| identifying.iter().any(|name| name.matches(&column.name)));
    let reason = |(column, source): (&Column, &str)| -> String {
        let label = table.name.column_label(&column.name);
        format!(
            "{label} is generated from {source} and is itself part of a row key or a foreign key"
        )
    };
    clashing.map(reason).collect()
}

fn check_foreign_keys(survey: &Survey) -> Vec<String> {
    let graph = &survey.graph;
    let mut reasons = Vec::new();
    for key in &graph.own_keys {
        for (own, referred) in key.columns.iter().zip(&key.parent_columns) {
            let mut uses = survey.uses.iter().filter(|each| each.is_whole());
            let child =
                uses.find(|each| each.table == key.child && own.matches(&each.rewrite.column.name));
            if child.is_some() && !graph.maps(&key.parent, referred) {
                reasons.push(format!(
                    "{} would get new IDs, but {} ties it to {}, which would not; rekey that \
                     table instead, or list that column in references",
                    key.child.column_label(own),
                    key.label(),
                    key.parent.column_label(referred)
                ));
            }
        }
    }
    for link in graph
        .links
        .iter()
        .filter(|link| graph.links.iter().any(|upper| graph::feeds(upper, link)))
    {
        if survey
            .tables
            .get(&link.parent)
            .is_some_and(|parent| !parent.is_unique_on(&link.parent_columns))
        {
            reasons.push(format!(
                "{} passes cascades on from columns of {} that are not unique, and those cannot \
                 be followed; add a unique index on them",
                link.label(),
                link.parent.label()
            ));
        }
    }
    reasons
}

/// With checks off, a foreign key can outlive what the server requires to create it. The swap
/// could then not put it back, and would find that out only past its point of no return.
fn check_soundness(survey: &Survey, key: &ForeignKey) -> Option<String> {
    let (child, parent) = (
        survey.tables.get(&key.child)?,
        survey.tables.get(&key.parent)?,
    );
    let is_fit = |(own, referred): (&Ident, &Ident)| -> bool {
        let (Some(a), Some(b)) = (child.column(own), parent.column(referred)) else {
            return false;
        };
        let is_same_integer = a.family() != Family::Integer || a.exact_up_to() == b.exact_up_to();
        survey.graph.maps(&key.child, own) || (a.collation == b.collation && is_same_integer)
    };
    let is_sound = key.columns.iter().zip(&key.parent_columns).all(is_fit)
        && parent.is_indexed_on(&key.parent_columns);
    (!is_sound).then(|| {
        format!(
            "{} could not be created again, since its columns differ from those of {} or those \
             have no index; repair or drop it",
            key.label(),
            key.parent.label()
        )
    })
}
