//! Revert: takes a rekey back, by a live rekey through its inverted maps.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{
    maps,
    planner::{
        self, Change, Earlier, Reference, reference,
        spec::{self, Blackout, KeySpec},
    },
    preflight,
};
use crate::{
    db::{Conn, Ident, TableName},
    error::{Error, Result},
    queue::{Job, JobId, Kind, State, claims::Pending},
    rewrite::plan::{Cutover, Map, Orphans, Plan},
    table::Table,
    work::{Report, Work},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    job: JobId,
    /// Columns that have come since, if the rekey had one key.
    #[serde(default)]
    references: Vec<Reference>,
    /// The same for each of several.
    #[serde(default)]
    keys: Vec<KeySpec>,
    orphans: Option<Orphans>,
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    cutover: Cutover,
    blackout_ms: Option<Blackout>,
}

pub async fn plan(
    work: &Work<'_>,
    conn: &mut Conn,
    job: &Pending,
    report: &mut Report,
) -> Result<Plan> {
    let own: Spec = preflight::read_spec(job, r#"{"job": 43}"#)?;
    let earlier = recall(conn, own.job, report).await?;
    let (rekey, mut keys) = (&earlier.rekey, Vec::new());
    if rekey.maps.len() > 1 && !own.references.is_empty() {
        let why = "has several keys, so list references within keys, each under its table";
        return Err(refusal(own.job, why));
    }
    let names = |key: &KeySpec, map: &Map| -> bool {
        let column = map.key.column.name.as_str();
        key.table == *rekey.key_table(map)
            && key
                .key
                .as_ref()
                .is_none_or(|name| name.eq_ignore_ascii_case(column))
    };
    for key in &own.keys {
        let count = rekey.maps.iter().filter(|map| names(key, map)).count();
        if count != 1 || key.below.is_some() || key.map.is_some() || key.map_name.is_some() {
            let why = format!(
                "has no such key as that of {}; give only table, key and references",
                key.table.label()
            );
            return Err(refusal(own.job, &why));
        }
    }
    for map in &rekey.maps {
        let added = own
            .keys
            .iter()
            .filter(|key| names(key, map))
            .flat_map(|key| &key.references);
        let mut references = Vec::from_iter(own.references.iter().chain(added).cloned());
        references.extend(earlier_references(conn, (&earlier, map), &references, report).await?);
        keys.push(KeySpec::new(
            rekey.key_table(map).clone(),
            &map.key.column.name,
            references,
        ));
    }
    let blackout = own.blackout_ms.or(rekey.blackout_ms.map(Blackout));
    let mut spec = spec::Spec::new(keys, own.dry_run, own.cutover, blackout);
    spec.orphans = (own.orphans.or(rekey.maps.first().map(|map| map.orphans))).unwrap_or_default();
    planner::plan(work, conn, &spec, &Change::Revert(earlier), report).await
}

fn refusal(job: JobId, why: &str) -> Error {
    preflight::invalid(format!("job {job} {why}")).into()
}

/// Refuses a job whose IDs the tables do not have now.
async fn recall(conn: &mut Conn, job: JobId, report: &mut Report) -> Result<Earlier> {
    let Some(rekey) = maps::plan_of(conn, job, Kind::Rekey).await? else {
        return Err(explain_absence(conn, job).await?);
    };
    let mut remaps = Vec::new();
    for map in &rekey.maps {
        if let Some(revert) = maps::reverted_by(conn, &map.table).await? {
            return Err(refusal(
                job,
                &format!("has been reverted already, by job {revert}"),
            ));
        }
        if let Some(later) =
            maps::successor(conn, job, rekey.key_table(map), &map.key.column.name).await?
        {
            let key = rekey.key_label(map);
            return Err(refusal(
                job,
                &format!("is not the last to have replaced {key}; revert job {later} first"),
            ));
        }
        let through = maps::plans_through(conn, &map.table).await?;
        for remap in through.into_iter().filter(|plan| plan.job != job) {
            // One in another schema is of a copy, which may or may not be wanted back.
            let is_near = remap.swapped().all(|(member, _)| {
                rekey
                    .tables()
                    .iter()
                    .any(|own| own.schema == member.name.schema)
            });
            match is_near {
                true => remaps.push(remap),
                false => report.warnings.push(format!(
                    "Job {} has remapped columns of another schema through this map. They keep their IDs \
                     unless they are listed in references.",
                    remap.job
                )),
            }
        }
    }
    let shared = maps::columns_taken_since(conn, &rekey).await?;
    let is_own = |(table, column): &&(TableName, Ident)| -> bool {
        (rekey.swapped())
            .any(|(member, _)| member.name == *table && member.rewrite(column).is_some())
    };
    let labels = BTreeSet::from_iter(
        shared
            .iter()
            .filter(is_own)
            .map(|(table, column)| table.column_label(column)),
    );
    report.warnings.extend(
        labels
            .iter()
            .map(|label| format!("{label} keeps its type, since a later rekey uses it too.")),
    );
    Ok(Earlier {
        rekey: Box::new(rekey),
        remaps,
        shared,
    })
}

async fn explain_absence(conn: &mut Conn, id: JobId) -> Result<Error> {
    let why = match Job::get(conn, id).await {
        Ok(job) if job.kind != Kind::Rekey => format!(
            "is of the kind {}, and only a rekey can be reverted",
            job.kind
        ),
        Ok(job) if job.state != State::Done => {
            format!(
                "is {}, and has not cut over; `idmill job cancel {id}` ends a job before that",
                job.state
            )
        }
        Ok(_) => "cannot be reverted: it changed no table, or its map has been dropped, or it was \
                  cleaned by idmill 0.1.0"
            .into(),
        Err(Error::Failed(_)) => "does not exist, and no map of it is left".into(),
        Err(error) => return Err(error),
    };
    Ok(refusal(id, &why))
}

/// The columns that were translated through one of the rekey's maps, as far as they still exist. What the
/// spec has `listed` for a column takes the place of all that the rekey knew of it.
async fn earlier_references(
    conn: &mut Conn,
    (earlier, map): (&Earlier, &Map),
    listed: &[Reference],
    report: &mut Report,
) -> Result<Vec<Reference>> {
    let mut references = Vec::new();
    for plan in [&*earlier.rekey].into_iter().chain(&earlier.remaps) {
        for (member, _) in plan.swapped() {
            let table = Table::read(conn, &member.name).await?;
            let has = |name: &Ident| table.as_ref().is_some_and(|own| own.column(name).is_some());
            for rewrite in &member.rewrites {
                let (own, name) = (&plan.maps[rewrite.map], &rewrite.column.name);
                let through = if own.is_partial() {
                    plan.key_table(own)
                } else {
                    &own.table
                };
                let is_key =
                    member.name == *earlier.rekey.key_table(map) && *name == map.key.column.name;
                let is_listed = (listed.iter())
                    .any(|own| own.column.table == member.name && own.column.name.matches(name));
                let (label, mut conditions) = (
                    member.name.column_label(name),
                    rewrite.rows.conditions().iter(),
                );
                if *through != map.table || is_key || is_listed {
                    continue;
                } else if !has(name) {
                    report.warnings.push(format!(
                        "{label} was rekeyed, and is gone or hidden from the daemon's account. If it has \
                         another name now, list that in references."
                    ));
                } else if let Some(gone) = conditions.find(|own| !has(&own.column.name)) {
                    let why = format!(
                        "told the rows of {label} apart by {}, which is gone; list that column in \
                         references, with a where for the table as it is now",
                        gone.column.name.label()
                    );
                    return Err(refusal(earlier.rekey.job, &why));
                } else {
                    let stated = serde_json::from_value(reference::stating(&member.name, rewrite));
                    references.push(stated.map_err(|why| preflight::invalid(why.to_string()))?);
                }
            }
        }
    }
    Ok(references)
}
