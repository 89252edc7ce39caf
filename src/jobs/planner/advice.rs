//! The report on a plan: what changes, what it needs, and what the user must see to.

use std::collections::BTreeSet;

use super::survey::Survey;
use crate::{
    attach,
    db::{Conn, Dialect, Ident, TableName, join},
    error::Result,
    rewrite::plan::{Capture, Form, Rewrite, names},
    table::{
        Column, Definition, Family, Table, computed::time_zone_warning, definition::Role, routines,
    },
    work::{Report, TableReport},
};

/// A map row, with its second index.
const MAP_ROW_BYTES: u64 = 64;

fn map_bytes(survey: &Survey) -> u64 {
    let roots = (survey.keys.iter()).filter_map(|key| survey.tables.get(&key.table));
    let rows: u64 = roots.map(|root| root.rows).sum();
    rows * MAP_ROW_BYTES * u64::from(survey.changes_values)
}

pub fn on_map(survey: &Survey, report: &mut Report) {
    report.disk_bytes = map_bytes(survey);
    report.summary += ": only the map";
    (report.warnings)
        .push("Rows inserted after the job starts may get no entry in the map.".into());
}

/// Such as `subject_id (int to bigint, where subject_type is 'order')`.
fn describe(survey: &Survey, rewrite: &Rewrite) -> String {
    let (old, column) = (&rewrite.column.column_type, rewrite.column.name.label());
    let mut parts = vec![match rewrite.new_type == *old {
        true => old.clone(),
        false => format!("{old} to {}", rewrite.new_type.to_lowercase()),
    }];
    let key = &survey.keys[rewrite.map];
    parts.extend((survey.keys.len() > 1).then(|| key.table.column_label(&key.column.name)));
    parts.extend(key.below.map(|below| format!("below {below}")));
    parts.extend(match &rewrite.form {
        Form::Integer | Form::Text => None,
        Form::List { separator } => Some(format!("split at {separator:?}")),
        Form::Json { path } => Some(format!("at {path}")),
        Form::Pattern { pattern, .. } => Some(format!("at {:?}", pattern.0.as_str())),
    });
    parts.extend(rewrite.rows.conditions().iter().map(|condition| {
        let values = condition.values.iter();
        let values = values.map(|value| serde_json::json!(value));
        format!(
            "where {} is {}",
            condition.column.name.label(),
            join(values, " or ")
        )
    }));
    let kept = rewrite.keep.iter().map(|value| format!("{value:?}"));
    parts.extend((!rewrite.keep.is_empty()).then(|| format!("keeping {}", join(kept, " and "))));
    format!("{column} ({})", parts.join(", "))
}

pub async fn on_tables(
    conn: &mut Conn,
    survey: &Survey,
    prospects: Vec<String>,
    report: &mut Report,
) -> Result<()> {
    report.disk_bytes = map_bytes(survey);
    for (table, _) in survey.set() {
        report.disk_bytes += table.bytes;
        report.tables.push(TableReport {
            name: table.name.label(),
            estimated_rows: table.rows,
            columns: (survey
                .rewrites(&table.name)
                .map(|own| describe(survey, own)))
            .collect(),
        });
    }
    report.neighbours = survey
        .tables
        .keys()
        .filter(|name| !survey.graph.swaps(name))
        .map(TableName::label)
        .collect();

    let warnings = &mut report.warnings;
    warnings.extend(prospects);
    warnings.extend(about_triggers(survey));
    let schemas: BTreeSet<Ident> = survey
        .tables
        .keys()
        .map(|name| name.schema.clone())
        .collect();
    warnings.extend(about_routines(conn, survey, &schemas).await?);
    Ok(())
}

/// The warnings that need the tables' definitions, and so every grant.
pub async fn add_details(conn: &mut Conn, survey: &Survey, report: &mut Report) -> Result<()> {
    for (table, mapped) in survey.set() {
        let definition = Definition::read(conn, &table.name).await?;
        let warnings = &mut report.warnings;
        warnings.extend(about_definition(survey, table, &mapped, &definition));
        if table.computes_local_times(&definition) {
            warnings.push(time_zone_warning(&table.name, &survey.conventions));
        }
        warnings.extend(table.indexes.iter().filter(|index| index.is_fulltext).map(|index| {
            format!(
                "The FULLTEXT index {} of {} is built afresh with the server's present stopwords \
                 and token sizes. If it was made with others, searches will find other rows.",
                index.name.label(),
                table.name.label()
            )
        }));
    }
    Ok(())
}

/// What the servers let no trigger avoid, and what no reader of the binary log can see.
pub fn about_capture(dialect: Dialect, capture: &Capture, is_seamless: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Capture::Binlog(_) = capture {
        warnings.push(
            "Writes made with sql_log_bin = 0 are not in the binary log, and those made after \
             verification would be lost. If anything writes to these tables in that way, set \
             tables.capture to \"triggers\"."
                .to_owned(),
        );
        if is_seamless {
            return warnings;
        }
        warnings.push(
            "The job's triggers are on these tables only from the start of the cut-over until just \
             after it."
                .to_owned(),
        );
    }
    warnings.push(
        "While the job's triggers are on these tables, an UPDATE or upsert with LAST_INSERT_ID(expr) \
         gives the driver a wrong insert ID; send SELECT LAST_INSERT_ID() instead. A REPLACE that \
         changes nothing counts 2 rows, not 1, and the warning about NULL for a NOT NULL column may \
         come more or less often."
            .to_owned(),
    );
    if dialect.triggers_let_null_through() {
        warnings.push(
            "A write that is waiting, or a stored procedure that is running, when the job's triggers \
             come can get error 1205. \
             From the first try at the cut-over on, a multi-table UPDATE that puts NULL \
             into a NOT NULL column is answered as the server's default mode has it, even with \
             IGNORE or in a session that has another."
                .into(),
        );
    }
    warnings
}

/// What the servers cannot restore of the user's own triggers.
fn about_triggers(survey: &Survey) -> Vec<String> {
    let mut warnings = Vec::new();
    for trigger in survey.triggers.values().flatten() {
        let name = trigger.name.label();
        let caveats = trigger.caveats.iter();
        warnings.extend(
            caveats.map(|what| format!("The trigger {name} is created again, and {what}.")),
        );
    }
    warnings
}

async fn about_routines(
    conn: &mut Conn,
    survey: &Survey,
    schemas: &BTreeSet<Ident>,
) -> Result<Vec<String>> {
    let mut routines = routines::read_all(conn, schemas).await?;
    routines.retain(|own| !attach::is_own_trigger(&own.name) && !names::is_translation(&own.name));
    routines.retain(|routine| {
        survey.set().any(|(table, mapped)| {
            routine.mentions(&table.name.table)
                && mapped.iter().any(|column| routine.mentions(&column.name))
        })
    });
    let list = |is_narrow: bool, what: &str| -> Option<String> {
        let chosen = routines
            .iter()
            .filter(|routine| routine.has_narrow_integers() == is_narrow);
        let labels = join(chosen.map(|routine| &routine.label), ", ");
        (!labels.is_empty()).then(|| format!("{what}: {labels}."))
    };
    let narrow = "These mention the key and have INT parameters, variables or temporary columns, \
                  which will overflow with new IDs; make them BIGINT first";
    Ok([
        list(true, narrow),
        list(false, "These mention the key too, and stay as they are"),
    ]
    .into_iter()
    .flatten()
    .collect())
}

fn about_definition(
    survey: &Survey,
    table: &Table,
    mapped: &[Column],
    definition: &Definition,
) -> Vec<String> {
    let label = |column: &Column| -> String { table.name.column_label(&column.name) };
    let derived = table.derived_from(mapped).into_iter();
    let mut warnings: Vec<String> = derived
        .map(|column| {
            let effect = match survey.changes_values {
                true => "so its values change too",
                false => "and keeps its type, which larger keys may overflow",
            };
            format!("{} is generated from the key, {effect}.", label(column))
        })
        .collect();
    for column in mapped.iter().filter(|_| survey.changes_values) {
        let item = definition.column(&column.name);
        if let Some(default) = item.and_then(|item| item.default()) {
            let mut own = survey
                .rewrites(&table.name)
                .filter(|own| own.column == *column);
            let stays =
                column.family() == Family::Integer || own.any(|own| own.form != Form::Integer);
            let fate = if stays {
                "is not translated"
            } else {
                "is dropped"
            };
            warnings.push(format!(
                "The default of {}, {default}, {fate}.",
                label(column)
            ));
        }
        for check in definition
            .with_role(Role::Check)
            .filter(|check| column.is_named_in(&check.0))
        {
            warnings.push(format!(
                "New IDs in {} must pass the CHECK {}, or the job fails.",
                label(column),
                check.name().label()
            ));
        }
    }
    warnings
}
