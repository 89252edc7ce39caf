//! Old IDs after a cut-over: how many inserts have brought one, and which references still hold some.

use serde::Serialize;
use serde_json::Value;

use super::{maps, planner::reference};
use crate::{
    db::Conn,
    error::Result,
    queue::JobId,
    rewrite::{
        self,
        plan::{Plan, names},
        remains,
    },
    table::Table,
};

#[derive(Serialize)]
pub struct Count {
    pub old_ids_translated: u64,
    /// In UTC.
    pub old_id_last_seen: Option<String>,
    pub old_id_last_column: Option<String>,
}

/// `None` unless the job has a translation, or is to get one.
pub async fn count(conn: &mut Conn, job: JobId) -> Result<Option<Count>> {
    let table = names::stale_table(conn.server().home()?, job);
    if !Table::exists(conn, &table).await? {
        return Ok(None);
    }
    let row = conn.first(&rewrite::stale_count_sql(&table)).await?;
    Ok(row.map(
        |(old_ids_translated, old_id_last_seen, old_id_last_column)| Count {
            old_ids_translated,
            old_id_last_seen,
            old_id_last_column,
        },
    ))
}

/// A reference that holds old IDs.
#[derive(Serialize)]
pub struct Holder {
    pub column: String,
    pub examples: Vec<String>,
    /// The two fields of a remap that would mend it.
    pub map: String,
    pub reference: Value,
}

/// `plan` is that of a job that has cut over. Once another has replaced a key, its map tells nothing.
pub async fn holders(conn: &mut Conn, plan: &Plan) -> Result<Vec<Holder>> {
    let mut holders = Vec::new();
    for map in plan.maps.iter().filter(|map| !map.is_partial()) {
        let later =
            maps::successor(conn, plan.job, plan.key_table(map), &map.key.column.name).await?;
        if later.is_some_and(|later| later > plan.job)
            || maps::reverted_by(conn, &map.table).await?.is_some()
            || !Table::exists(conn, &map.table).await?
        {
            continue;
        }
        holders.extend(
            remains::find(conn, plan, map)
                .await?
                .into_iter()
                .map(|found| Holder {
                    column: found.table.column_label(&found.rewrite.column.name),
                    examples: found.examples,
                    map: map.table.label(),
                    reference: reference::stating(found.table, found.rewrite),
                }),
        );
    }
    Ok(holders)
}
