//! What a cut-over leaves on record in idmill's database. It outlives the job.

use crate::{
    db::join,
    queue::Kind,
    rewrite::plan::{Map, Origin, Plan},
};

/// True of a row `m` of `id_job_maps` whose rekey has cut over, and has not been reverted.
pub const STANDS: &str = "(SELECT SUM(p.kind = 'rekey') > SUM(p.kind = 'revert')
                           FROM id_job_plans p WHERE p.map_table = m.map_table)";

/// Lists the columns whose IDs have been replaced, or takes those of a reverted job off that list.
pub fn rewrites(plan: &Plan) -> Option<String> {
    if let Some(rekey) = plan.reverts {
        // An earlier rekey of the same key then stands again.
        return Some(format!(
            "UPDATE id_rekeyed r SET r.job_id = COALESCE((
               SELECT MAX(m.job_id) FROM id_job_maps m
               WHERE (m.table_schema, m.table_name, m.column_name) = (r.table_schema, r.table_name, r.column_name)
                 AND m.job_id < {rekey} AND {STANDS}), {rekey})
             WHERE r.job_id = {rekey};
             DELETE FROM id_rekeyed WHERE job_id = {rekey}"
        ));
    }
    let job = plan.job;
    let rows = plan.swapped().flat_map(|(member, _)| {
        let (schema, table) = (member.name.schema.text(), member.name.table.text());
        let fresh = (member.first_rewrites())
            .filter(|rewrite| plan.maps[rewrite.map].generator().is_some());
        fresh.map(move |rewrite| {
            format!("({schema}, {table}, {}, {job})", rewrite.column.name.text())
        })
    });
    let rows = join(rows, ", ");
    (!rows.is_empty()).then(|| {
        format!(
            "INSERT INTO id_rekeyed (table_schema, table_name, column_name, job_id) VALUES {rows}
             ON DUPLICATE KEY UPDATE job_id = {job}"
        )
    })
}

/// Keeps the plan under the rekey's map that this one is, or comes from. `None` if that is not idmill's.
pub fn plan(plan: &Plan, map: &Map) -> Option<String> {
    let (table, kind) = match &map.origin {
        Origin::Generated { .. } | Origin::Supplied { .. } => (&map.table, Kind::Rekey),
        Origin::Inverted { seed, .. } => (&seed.table, Kind::Revert),
        Origin::Partial { seed } => (&seed.table, Kind::Remap),
    };
    (table.schema == map.table.schema).then(|| {
        format!(
            "REPLACE INTO id_job_plans (map_table, job_id, kind, plan)
             SELECT {}, job_id, '{kind}', plan FROM id_job_checkpoints WHERE job_id = {}",
            table.table.text(),
            plan.job
        )
    })
}

pub fn forget_maps(plan: &Plan) -> String {
    format!("DELETE FROM id_job_maps WHERE job_id = {}", plan.job)
}
