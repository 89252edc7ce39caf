//! Records the maps of rekeys that began before the schema had a list of maps.

use std::collections::BTreeSet;

use serde_json::Value;

use super::stored::{self, Plan};
use crate::{
    db::{Conn, Ident, TableName, Text, join, or_null},
    discover::key,
    error::{Class, DbError, Error, Result},
    queue::{JobId, Phase, Stage, State, listed_maps},
    rewrite::plan::names,
    table::Table,
};

struct Map {
    name: Ident,
    table: Option<TableName>,
    column: Option<Ident>,
}

/// What is left of a rekey.
#[derive(Default)]
struct Remains {
    maps: Vec<Map>,
    has_cut_over: bool,
    /// As it is stored.
    plan: Option<String>,
}

/// Safe to repeat: a map that is listed is left as it is. Returns a note on each plan that it
/// cannot read.
pub async fn record(conn: &mut Conn) -> Result<Vec<String>> {
    let listed: BTreeSet<Ident> =
        BTreeSet::from_iter(conn.rows("SELECT map_table FROM id_job_maps").await?);
    let mut unlisted: Vec<Ident> = conn
        .rows(
            "SELECT table_name FROM information_schema.tables
             WHERE table_schema = DATABASE() AND table_name REGEXP '^id_map_[1-9][0-9]{0,17}(_[0-9]+)?$'
               AND table_comment LIKE 'idmill:%'
               AND CAST(SUBSTRING_INDEX(SUBSTRING(table_name, 8), '_', 1) AS UNSIGNED) NOT IN
                 (SELECT c.job_id FROM id_job_checkpoints c JOIN id_jobs j ON j.id = c.job_id
                  WHERE j.kind <> 'rekey')",
        )
        .await?;
    unlisted.retain(|name| !listed.contains(name));
    // These may have no map yet.
    let unfinished: Vec<JobId> = conn
        .rows(
            "SELECT c.job_id FROM id_job_checkpoints c JOIN id_jobs j ON j.id = c.job_id
             WHERE c.stage <> 'ended' AND j.kind = 'rekey'
               AND c.job_id NOT IN (SELECT job_id FROM id_job_maps)",
        )
        .await?;
    let job_of = |name: &Ident| names::job_of_map(name.as_str());
    let jobs: BTreeSet<JobId> = (unlisted.iter().filter_map(job_of).chain(unfinished)).collect();
    let mut notes = Vec::new();
    for id in jobs {
        let own = Vec::from_iter(unlisted.iter().filter(|name| job_of(name) == Some(id)));
        let planned = match from_plan(conn, id, &own).await {
            Err(error @ (Error::Later(_) | Error::Db(DbError::Reply(_)))) => {
                notes.push(format!("listed the maps of job {id} by its spec: {error}"));
                None
            }
            outcome => outcome?,
        };
        let mut remains = match planned {
            Some(remains) => remains,
            None => from_spec(conn, id, &own).await?,
        };
        remains.maps.retain(|map| !listed.contains(&map.name));
        write(conn, id, &remains).await?;
    }
    // A dump may have been restored without its maps.
    listed_maps::refresh_ended(conn).await.map(|()| notes)
}

async fn from_plan(conn: &mut Conn, id: JobId, existing: &[&Ident]) -> Result<Option<Remains>> {
    let Some((checkpoint, Plan::Rewrite(plan))) = stored::load(conn, id).await? else {
        return Ok(None);
    };
    let mut maps = Vec::from_iter(plan.maps.iter().map(|map| Map {
        name: map.table.table.clone(),
        table: Some(plan.key_table(map).clone()),
        column: Some(map.key.column.name.clone()),
    }));
    maps.retain(|map| checkpoint.stage != Stage::Ended || existing.contains(&&map.name));
    // A dry run and a map-only job end in earlier phases.
    let has_cut_over = checkpoint.state == State::Done && checkpoint.phase == Phase::Cleanup;
    Ok(Some(Remains {
        maps,
        has_cut_over,
        plan: has_cut_over.then_some(checkpoint.plan),
    }))
}

async fn from_spec(conn: &mut Conn, id: JobId, existing: &[&Ident]) -> Result<Remains> {
    let sql = format!(
        "SELECT spec, state = 'done' FROM id_jobs WHERE id = {id} AND kind = 'rekey' AND spec IS NOT NULL"
    );
    let (text, is_done): (String, bool) = conn.first(&sql).await?.unwrap_or_default();
    let spec: Value = serde_json::from_str(&text).unwrap_or_default();
    let mut remains = Remains {
        has_cut_over: is_done && is_live(&text),
        ..Remains::default()
    };
    for name in existing {
        let number = name.as_str().split('_').nth(3);
        let place = number.map_or(Some(0), |n| n.parse::<usize>().ok()?.checked_sub(1));
        let key = match (spec["keys"].as_array(), place) {
            (Some(keys), Some(place)) => keys.get(place),
            (None, Some(0)) => Some(&spec),
            _ => None,
        };
        let field = |name: &str| -> Option<&str> { key?[name].as_str() };
        let table = field("table").and_then(|text| TableName::parse(text).ok());
        let named = field("key").and_then(|text| Ident::checked(text).ok());
        let column = match &table {
            Some(table) => key_of(conn, table, named.as_ref()).await?.or(named),
            None => None,
        };
        remains.maps.push(Map {
            name: (*name).clone(),
            table,
            column,
        });
    }
    Ok(remains)
}

/// Whether a rekey with this spec changes its tables.
pub fn is_live(spec: &str) -> bool {
    serde_json::from_str(spec)
        .is_ok_and(|spec: Value| spec["dry_run"] != true && spec["map_only"] != true)
}

/// As the server spells it. The account that migrates need have no grant on the table.
async fn key_of(conn: &mut Conn, name: &TableName, named: Option<&Ident>) -> Result<Option<Ident>> {
    let table = match Table::read(conn, name).await {
        Err(error) if error.class() == Some(Class::Denied) => None,
        Err(Error::Failed(_)) => None,
        outcome => outcome?,
    };
    Ok(table.and_then(|table| {
        let column = match named {
            Some(named) => table.column(named),
            None => key::choose(&table, None).ok(),
        };
        column.map(|column| column.name.clone())
    }))
}

/// In one transaction, since a map that is listed is not looked at again.
async fn write(conn: &mut Conn, id: JobId, remains: &Remains) -> Result<()> {
    let mut statements = Vec::new();
    for map in &remains.maps {
        let (name, table) = (map.name.text(), map.table.as_ref());
        let key = [
            table.map(|table| &table.schema),
            table.map(|table| &table.table),
            map.column.as_ref(),
        ];
        let is_known = key.iter().all(Option::is_some);
        let key = join(key.map(|part| or_null(part.map(Ident::text))), ", ");
        statements.push(format!(
            "INSERT IGNORE INTO id_job_maps
               (map_table, job_id, table_schema, table_name, column_name)
             VALUES ({name}, {id}, {key})"
        ));
        statements.extend(remains.plan.as_deref().map(Text).map(|plan| {
            format!(
                "INSERT IGNORE INTO id_job_plans (map_table, job_id, kind, plan)
                 VALUES ({name}, {id}, 'rekey', {plan})"
            )
        }));
        // Once the job is pruned, nothing else would tell it from a map-only one.
        if remains.has_cut_over && is_known {
            statements.push(format!(
                "INSERT INTO id_rekeyed (table_schema, table_name, column_name, job_id)
                 VALUES ({key}, {id}) ON DUPLICATE KEY UPDATE job_id = GREATEST(job_id, {id})"
            ));
        }
    }
    if !statements.is_empty() {
        let sql = format!("START TRANSACTION; {}; COMMIT", statements.join("; "));
        conn.exec(&sql).await?;
    }
    Ok(())
}
