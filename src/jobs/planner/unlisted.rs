//! What `discover` would add to a spec, so that no plan seems complete without it.

use std::collections::BTreeSet;

use super::{reference::Reference, survey::Survey};
use crate::{
    db::{Conn, Ident, TableName, join},
    discover::{Finding, SAMPLE_ROWS, Search, Target, Verdict},
    error::Result,
    jobs::preflight,
    rewrite::plan::{Form, Rewrite},
    table::{Family, Table},
    work::{Report, Work, keeping_alive},
};

/// `claim` is in a transaction, which would hold every table that it reads.
pub async fn add(
    work: &Work<'_>,
    claim: &mut Conn,
    survey: &Survey,
    report: &mut Report,
) -> Result<()> {
    let findings = keeping_alive(claim, search(work, survey)).await??;
    if !survey.changes_values {
        return add_narrow(claim, survey, &findings, report).await;
    }
    let of = |verdict: Verdict| {
        let own = findings
            .iter()
            .filter(move |found| found.verdict == verdict);
        own.filter(move |found| !is_listed(survey, found))
    };
    let show = |found: &Finding| -> String {
        let key = survey.keys.raw.get(found.target);
        match key.filter(|_| survey.keys.len() > 1) {
            Some(key) => format!("{} for {}", found.reference, key.table.label()),
            None => found.reference.to_string(),
        }
    };
    report.unlisted = of(Verdict::Likely).map(show).collect();
    for (verdict, what) in [
        (
            Verdict::Doubtful,
            "These may be references too, and `idmill discover` shows why",
        ),
        (
            Verdict::Embedded,
            "These seem to hold the IDs inside other text, and keep the old ones unless a pattern reaches them",
        ),
    ] {
        let labels = of(verdict).map(|found| found.table.column_label(&found.column));
        let labels = join(BTreeSet::from_iter(labels), ", ");
        (report.warnings).extend((!labels.is_empty()).then(|| format!("{what}: {labels}.")));
    }
    Ok(())
}

/// For a widen, which can leave out a reference that is wide enough.
async fn add_narrow(
    conn: &mut Conn,
    survey: &Survey,
    findings: &[Finding],
    report: &mut Report,
) -> Result<()> {
    let mut narrow = BTreeSet::new();
    for found in (findings.iter())
        .filter(|found| found.verdict != Verdict::Embedded && !is_listed(survey, found))
    {
        let table = Table::read(conn, &found.table).await?;
        let column = table.as_ref().and_then(|table| table.column(&found.column));
        if column.is_some_and(|own| own.family() == Family::Integer && own.data_type != "bigint") {
            narrow.insert(found.table.column_label(&found.column));
        }
    }
    report.warnings.extend((!narrow.is_empty()).then(|| {
        format!(
            "These seem to refer to the key and are not listed, so they stay narrow and will overflow: {}.",
            join(narrow, ", ")
        )
    }));
    Ok(())
}

/// A job's author must learn nothing of the rows of a table that no job may use.
async fn search(work: &Work<'_>, survey: &Survey) -> Result<Vec<Finding>> {
    let targets = Vec::from_iter(survey.keys.iter().map(|key| Target {
        table: key.table.clone(),
        key: key.column.name.clone(),
    }));
    let schemas: BTreeSet<Ident> = (survey
        .tables
        .keys()
        .chain(survey.keys.iter().map(|key| &key.table)))
    .map(|name| name.schema.clone())
    .collect();
    let may_read = |table: &TableName| -> bool { preflight::is_listed(work.context, table) };
    let go_on = async |_: usize, _: usize| -> Result<()> { work.go_on() };
    let mut conn = work.context.database.connect().await?;
    conn.set_timeout(work.context.settings().tables.statement_timeout.0);
    let search = Search {
        targets: &targets,
        schemas: &schemas,
        rows: SAMPLE_ROWS,
        may_read,
    };
    let outcome = search.run(&mut conn, go_on).await;
    conn.close().await;
    Ok(outcome?.findings)
}

/// A column that is listed whole is the user's last word on it. One that is listed in part may lack
/// a path, or a value of a `where`.
fn is_listed(survey: &Survey, found: &Finding) -> bool {
    let Ok(reference) = serde_json::from_value::<Reference>(found.reference.clone()) else {
        return false;
    };
    let has_place = |own: &&Rewrite| -> bool {
        own.column.name.matches(&found.column)
            && (found.verdict != Verdict::Embedded || own.form.is_selective())
            && match (&own.form, &reference.json) {
                (Form::Json { path }, Some(wanted)) => path.reaches(wanted),
                _ => true,
            }
    };
    let listed: Vec<&Rewrite> = survey.rewrites(&found.table).filter(has_place).collect();
    let has_value = |name: &str, value: &Option<String>| -> bool {
        let lowered = |value: &Option<String>| value.as_deref().map(str::to_lowercase);
        listed.iter().any(|own| {
            let mut conditions = own.rows.conditions().iter();
            let asked = conditions.find(|own| own.column.name.matches(&Ident::new(name)));
            asked.is_none_or(|asked| {
                asked
                    .values
                    .iter()
                    .any(|own| lowered(own) == lowered(value))
            })
        })
    };
    let mut conditions = reference.condition.iter().flatten();
    !listed.is_empty()
        && conditions.all(|(name, values)| values.0.iter().all(|value| has_value(name, value)))
}
