//! References that contradict each other or their tables, and conditions that cannot be what is meant.

use super::{rewrites::Use, survey::Survey};
use crate::{
    db::{Conn, Ident, Text, join},
    error::{Code, Result},
    rewrite::{
        condition_sql,
        plan::{Condition, Form, JsonPath, Referring, Step},
    },
    table::{Column, Table},
    work::{Objections, Report},
};

/// The rows read to see whether a `where` matches any.
const SAMPLE: u64 = 100_000;

pub async fn check(conn: &mut Conn, survey: &Survey, objections: &mut Objections) -> Result<()> {
    let mut reasons = Vec::new();
    for (position, each) in survey.uses.iter().enumerate() {
        let table = survey.table(&each.table)?;
        reasons.extend(check_ties(survey, each));
        reasons.extend(check_conditions(survey, table, each));
        reasons.extend(check_spelling(conn, each).await?);
        for earlier in (survey.uses[..position].iter()).filter(|own| own.shares_column_with(each)) {
            reasons.extend(check_pair(conn, earlier, each).await?);
        }
    }
    for reason in reasons {
        objections.add(Code::InvalidRequest, reason);
    }
    Ok(())
}

/// A key, and either end of a foreign key, is an ID in every row.
fn check_ties(survey: &Survey, each: &Use) -> Option<String> {
    let (column, source, label) = (&each.rewrite.column, &each.source, each.label());
    let has = |columns: &[Ident]| -> bool { columns.iter().any(|own| own.matches(&column.name)) };
    let tie = survey.graph.own_keys.iter().find(|key| {
        (key.child == each.table && has(&key.columns))
            || (key.parent == each.table && has(&key.parent_columns))
    });
    let mut keys = survey.keys.iter();
    let is_key = keys.any(|key| key.table == each.table && key.column == *column);
    if let Some(tie) = tie.filter(|_| !each.is_whole()) {
        let cure = match each.rewrite.form {
            Form::Text if each.rewrite.rows == Referring::All => "leave it out of references",
            _ => "list it with no where, separator, json or pattern",
        };
        Some(format!(
            "{source}: {label} is in {}, so it must be the ID itself, of the key's type, in every \
             row; {cure}, or drop that foreign key",
            tie.label()
        ))
    } else if is_key && !each.rewrite.is_plain() {
        Some(format!(
            "{source}: {label} is itself a key of this job; leave it out of references, and use below \
             to leave some keys as they are"
        ))
    } else {
        None
    }
}

/// A condition must hold of a row's copy if it holds of the row.
fn check_conditions(survey: &Survey, table: &Table, each: &Use) -> Option<String> {
    let rewritten = survey.rewritten(table);
    let derived = table.derived_from(&rewritten);
    let changes = |column: &Column| rewritten.contains(column) || derived.contains(&column);
    let mut conditions = each.rewrite.rows.conditions().iter();
    let Condition { column, .. } = conditions.find(|condition| changes(&condition.column))?;
    Some(format!(
        "{}.where: {} gets new values in this job, so it cannot say which rows refer; name another \
         column, or use keep for values that are to stay",
        each.source,
        table.name.column_label(&column.name)
    ))
}

/// The server would turn a character that a column cannot hold into `?`, and match that.
async fn check_spelling(conn: &mut Conn, each: &Use) -> Result<Option<String>> {
    let (rewrite, mut values) = (&each.rewrite, Vec::new());
    for Condition {
        column,
        values: own,
    } in rewrite.rows.conditions()
    {
        values.extend(own.iter().flatten().map(|value| ("where", column, value)));
    }
    let kept = rewrite.keep.iter().filter(|_| rewrite.form == Form::Text);
    values.extend(kept.map(|value| ("keep", &rewrite.column, value)));
    for (field, column, value) in values {
        let Some(charset) = column.charset.as_ref().filter(|_| !value.is_ascii()) else {
            continue;
        };
        let given = Text(value);
        let held = format!(
            "CAST(CONVERT({} USING utf8mb4) AS BINARY)",
            column.constant_sql(value)
        );
        if !conn
            .one::<bool>(&format!("SELECT {held} <=> CAST({given} AS BINARY)"))
            .await?
        {
            return Ok(Some(format!(
                "{}.{field}: {} is in {charset} and cannot hold {value:.100?}; give the value as it is stored",
                each.source,
                each.table.column_label(&column.name)
            )));
        }
    }
    Ok(None)
}

/// Two rewrites of one column must not make different things of one ID.
async fn check_pair(conn: &mut Conn, first: &Use, second: &Use) -> Result<Option<String>> {
    let (a, b) = (&first.rewrite, &second.rewrite);
    let is_whole = a.rows == Referring::All || b.rows == Referring::All;
    let is_harmless = match (&a.form, &b.form) {
        (Form::Json { path: own }, Form::Json { path: other }) => {
            (a.map == b.map && a.keep == b.keep) || are_apart(own, other)
        }
        // Only their documents can show whether these meet.
        (own, other) if own.is_selective() && other.is_selective() => true,
        _ => first.is_like(second) && a.keep == b.keep && !is_whole,
    };
    if is_harmless || are_exclusive(conn, &a.rows, &b.rows).await? {
        return Ok(None);
    }
    Ok(Some(format!(
        "{} and {} both say what {} refers to, and for the same rows; leave one out, or give each a \
         where with values of its own for one column",
        first.source,
        second.source,
        second.label()
    )))
}

/// Whether no value can be at both. A step into an array can also stay where it is.
fn are_apart(a: &JsonPath, b: &JsonPath) -> bool {
    let names = |path: &JsonPath| -> Vec<Step> {
        let steps = path.0.iter().filter(|step| matches!(step, Step::Member(_)));
        steps.cloned().collect()
    };
    let differ = |pair: (&Step, &Step)| -> bool {
        match pair {
            (Step::Member(Some(a)), Step::Member(Some(b))) => a != b,
            (Step::Item(Some(a)), Step::Item(Some(b))) => a != b,
            _ => false,
        }
    };
    let is_alike =
        |(a, b): &(&Step, &Step)| std::mem::discriminant(*a) == std::mem::discriminant(*b);
    let (own, other) = (names(a), names(b));
    own.len() != other.len()
        || own.iter().zip(&other).any(differ)
        || a.0.iter().zip(&b.0).take_while(is_alike).any(differ)
}

/// Whether one column has no value in common for the two, by its own collation.
async fn are_exclusive(conn: &mut Conn, a: &Referring, b: &Referring) -> Result<bool> {
    for own in a.conditions() {
        for other in b
            .conditions()
            .iter()
            .filter(|other| other.column == own.column)
        {
            let is_shared = own.values.iter().map(|value| match value {
                Some(value) => condition_sql(other, &own.column.constant_sql(value)),
                None => condition_sql(other, "NULL"),
            });
            let select = format!("SELECT ({}) IS NOT TRUE", join(is_shared, " OR "));
            if conn.one(&select).await? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// A value that is spelled wrongly would leave every reference as it is.
pub async fn warn_of_idle(conn: &mut Conn, survey: &Survey, report: &mut Report) -> Result<()> {
    for each in &survey.uses {
        let conditions = each.rewrite.rows.conditions();
        if conditions.is_empty() || !(1..SAMPLE).contains(&survey.table(&each.table)?.rows) {
            continue;
        }
        let is_met =
            (conditions.iter()).map(|own| condition_sql(own, &own.column.name.to_string()));
        let select = format!(
            "SELECT 1 FROM {} WHERE {} LIMIT 1",
            each.table,
            join(is_met, " AND ")
        );
        if conn.first::<bool>(&select).await?.is_none() {
            report.warnings.push(format!(
                "No row of {} matches {}.where. Check how its values are spelled.",
                each.table.label(),
                each.source
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_paths_are_apart_only_if_no_document_has_a_value_at_both() {
        for (a, b, is_apart) in [
            ("$.a", "$.b", true),
            ("$.a[*].x", "$.a[*].y", true),
            ("$[0]", "$[1]", true),
            ("$.a", "$.a.b", true),
            ("$.a", "$.*", false),
            ("$.a", "$.a[1]", false),
            ("$.a[*].x", "$.a.x", false),
            ("$[*]", "$[1]", false),
        ] {
            let [own, other] = [a, b].map(|text| text.to_owned().try_into().unwrap());
            assert_eq!(are_apart(&own, &other), is_apart, "{a} and {b}");
        }
    }
}
