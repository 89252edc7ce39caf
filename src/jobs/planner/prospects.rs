//! What the plan says of the application's statements at the cut-over and after it. Pure.

use super::{
    change::Change,
    origins::Origins,
    spec::Spec,
    survey::{Survey, Target},
};
use crate::{
    attach::Source,
    db::Dialect,
    rewrite::plan::{Newer, Origin},
};

pub fn warnings(
    (spec, change): (&Spec, &Change),
    (survey, origins): (&Survey, &Origins),
    new_rows: Option<&Source>,
    dialect: Dialect,
) -> Vec<String> {
    let mut warnings = Vec::new();
    let issuer = match change {
        Change::Rekey(generator) => {
            warnings.push(about_old_ids(spec));
            warnings.extend(
                survey
                    .keys
                    .iter()
                    .map(|key| about_new_rows(survey, key, new_rows)),
            );
            Some((&generator.name, generator.max_id()))
        }
        Change::Widen => {
            warnings.push(about_waiting(spec, dialect).into());
            let keys = survey.keys.iter().filter(|_| new_rows.is_some());
            warnings.extend(keys.map(|key| about_new_rows(survey, key, new_rows)));
            new_rows.map(|source| (&source.name, source.layout.max_id()))
        }
        Change::Remap { .. } => {
            let counters = (survey.uses.iter()).filter(|each| {
                each.rewrite.column.is_auto_increment() && !each.rewrite.keeps_counter
            });
            warnings.extend(counters.map(|each| {
                format!(
                    "{} stops being AUTO_INCREMENT, so inserts that leave it out will fail.",
                    each.label()
                )
            }));
            None
        }
        Change::Revert(_) => {
            warnings.push(about_old_ids(spec));
            warnings.extend(
                survey
                    .keys
                    .iter()
                    .zip(origins)
                    .map(|(key, (_, origin))| about_newer_rows(key, origin)),
            );
            None
        }
    };
    warnings.extend(issuer.filter(|(_, most)| *most >= 1 << 53).map(|(name, _)| {
        format!(
            "Generator {name} issues IDs above 2^53, which JavaScript and spreadsheets round. Pass \
             them as strings, or use a generator whose IDs stay below it (--preset js-safe)."
        )
    }));
    warnings
}

fn about_old_ids(spec: &Spec) -> String {
    let in_requests = match spec.blackout() {
        Some(millis) => format!(
            "For at least {millis} ms the tables are gone and every statement on them fails, so no \
             shorter request can use an old ID unnoticed."
        ),
        None => {
            "So does one that a request has read just before it, unless you set blackout_ms to \
                 more than your longest request."
                .into()
        }
    };
    format!(
        "Old IDs held by clients (caches, sessions, URLs, queues, other databases) match no row \
         after the cut-over, and get no error. {in_requests} The map translates them."
    )
}

fn about_new_rows(survey: &Survey, key: &Target, new_rows: Option<&Source>) -> String {
    let (label, is_counter) = (
        key.table.column_label(&key.column.name),
        key.column.is_auto_increment(),
    );
    match (
        survey.attachment(&key.table, &key.column).or(new_rows),
        is_counter,
    ) {
        (Some(source), true) => format!(
            "{label} stays AUTO_INCREMENT, and attached to generator {}.",
            source.name
        ),
        (Some(source), false) => format!(
            "{label} becomes AUTO_INCREMENT, and attached to generator {}. The application must leave \
             the key of a new row to the server, or take it from idmill.",
            source.name
        ),
        (None, true) => format!(
            "{label} stops being AUTO_INCREMENT: from the cut-over on, inserts will fail unless the \
             application supplies the ID of each new row, and one that sends 0 stores 0. To avoid that, \
             add --new-rows GENERATOR, or new_rows in the spec, with a lockfree generator."
        ),
        (None, false) => format!(
            "{label} becomes a BIGINT: from the cut-over on, the application must supply the ID of each \
             new row, and inserts will fail if they leave it out or give no integer. With --new-rows \
             GENERATOR, or new_rows in the spec, it can be left out."
        ),
    }
}

fn about_waiting(spec: &Spec, dialect: Dialect) -> &'static str {
    match dialect.renames_locked_tables() && spec.blackout().is_none() {
        true => {
            "No value changes, and statements only wait for the cut-over. If the tables are never \
             free of transactions for a moment, or the account cannot read performance_schema, a few can \
             get error 1213 or 1205."
        }
        false => {
            "No value changes. During the cut-over writes fail with error 1205, and can be sent again."
        }
    }
}

fn about_newer_rows(key: &Target, origin: &Origin) -> String {
    let fate = match origin {
        Origin::Inverted {
            newer: Newer::Counted { first, .. },
            ..
        } => format!("get keys from {first} on"),
        Origin::Inverted {
            newer: Newer::Same, ..
        } => "keep their IDs".into(),
        _ => "get new UUIDs".into(),
    };
    format!(
        "The rows of {} that are newer than the rekey {fate}. Before the cut-over, every process must \
         stop supplying IDs that the old key could not have had.",
        key.table.label()
    )
}
