//! Requests that could be carried out, but are probably not what the user means. Each has a way to insist.

use super::{change::Change, replaced, rewrites::Use, spec::Spec, survey::Survey};
use crate::{
    db::{Conn, Ident, TableName},
    discover::{
        key::rival_id,
        pairs::{names_class, names_table, stem, tells_type, type_stem},
    },
    error::{Code, Result},
    table::{Column, Family},
    work::Objections,
};

/// The rows read to see whether a column holds the names of tables.
const SAMPLE: u64 = 10_000;

pub async fn check(
    conn: &mut Conn,
    (spec, change): (&Spec, &Change),
    survey: &Survey,
    objections: &mut Objections,
) -> Result<()> {
    // An objection may be that the account cannot read a table.
    let is_readable = objections.is_empty();
    let mut reasons = Vec::new();
    for (own, (map, target)) in spec.keys.iter().zip(survey.keys.iter_enumerated()) {
        let subject = match change {
            Change::Remap {
                subject: Some(subject),
                ..
            } => subject,
            _ => &target.table,
        };
        let vague = (survey.unconditional.iter())
            .filter(|each| each.rewrite.map == map && survey.changes_values);
        let mut doubts = Vec::new();
        for each in vague {
            let (table, name) = (&each.table, &each.rewrite.column.name);
            let found = find_type_column(conn, survey, subject, table, name, is_readable).await?;
            doubts.extend(found.map(|other| polymorphic(subject, each, &other.name)));
        }
        let (Some(root), column) = (survey.tables.get(&target.table), &target.column) else {
            reasons.extend(doubts);
            continue;
        };
        let key = root.name.column_label(&column.name);
        let doubt = match rival_id(root, column) {
            Some(id) => Some(format!(
                "{} looks like the table's ID",
                root.name.column_label(&id.name)
            )),
            None => (column.is_invisible()).then(|| "the application does not see it".into()),
        };
        reasons.extend(doubt.filter(|_| own.key.is_none()).map(|doubt| {
            format!(
                "the primary key is {key}, but {doubt}; say which column is to get new values, with \
                 --key or key in the spec"
            )
        }));
        reasons.extend(doubts);
        if matches!(change, Change::Rekey(_))
            && !spec.again
            && is_readable
            && let Some(job) = replaced::find(conn, root, column).await?
        {
            reasons.push(format!(
                "job {job} has already replaced the IDs in {key}; to change every one a second time, \
                 add --again, or \"again\": true in the spec"
            ));
        }
    }
    for reason in reasons {
        objections.add(Code::InvalidRequest, reason);
    }
    Ok(())
}

/// The column that seems to say which table `reference` refers to, by its name or by its values.
async fn find_type_column<'a>(
    conn: &mut Conn,
    survey: &'a Survey,
    root: &TableName,
    table: &TableName,
    reference: &Ident,
    is_readable: bool,
) -> Result<Option<&'a Column>> {
    let mut keys = survey.graph.own_keys.iter();
    let is_declared = keys.any(|key| key.child == *table && key.columns.contains(reference));
    let Some(found) = survey.tables.get(table).filter(|_| !is_declared) else {
        return Ok(None);
    };
    let mut others = found.columns.iter();
    let named = others.find(|other| tells_type(&other.name, reference, root));
    let names_root = |name: &str| names_table(name, root);
    if named.is_some() || !is_readable || stem(reference).is_some_and(|stem| names_root(&stem)) {
        return Ok(named);
    }
    // `subject_type` is there for `subject_id`, and says nothing of an `author_id` beside them.
    let is_taken = |other: &Column| -> bool {
        let own = type_stem(&other.name);
        (found.columns.iter()).any(|third| third.name != *reference && stem(&third.name) == own)
    };
    let is_candidate = |other: &&Column| -> bool {
        matches!(other.family(), Family::Text | Family::Coded)
            && type_stem(&other.name).is_some()
            && !is_taken(other)
    };
    for other in found.columns.iter().filter(is_candidate) {
        let sql = format!(
            "SELECT DISTINCT RIGHT(v, 100) FROM (SELECT {} AS v FROM {table} LIMIT {SAMPLE}) few
             WHERE v IS NOT NULL",
            other.name
        );
        let values: Vec<String> = conn.rows(&sql).await?;
        if values.len() > 1 && values.iter().any(|value| names_class(value, root)) {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

fn polymorphic(root: &TableName, each: &Use, type_column: &Ident) -> String {
    let label = each.label();
    format!(
        "{source}: {label} looks polymorphic, since {} seems to say what each row refers to, and a \
         rekey would translate the IDs of other tables too. Say which rows refer to {}, as in \
         \"where\": {{{}: …}}; if all do, list it as {{\"column\": {}, \"where\": {{}}}}",
        each.table.column_label(type_column),
        root.label(),
        serde_json::json!(type_column.as_str()),
        serde_json::json!(label),
        source = each.source
    )
}
