//! Remap: translates the old IDs in some columns through a map, and leaves every other value.

use serde::Deserialize;

use super::{
    maps,
    planner::{
        self, Change, Reference,
        spec::{self, Blackout, KeySpec, MapTable},
    },
    preflight,
};
use crate::{
    db::{Conn, Ident},
    error::Result,
    queue::claims::Pending,
    rewrite::plan::{Cutover, Plan},
    work::{Report, Work},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    map: MapTable,
    references: Vec<Reference>,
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
    let example = r#"{"map": "idmill.id_map_43", "references": ["shop.audit.customer_id"]}"#;
    let own: Spec = preflight::read_spec(job, example)?;
    if own.references.is_empty() {
        return Err(
            preflight::invalid("references is empty; list the columns that hold old IDs").into(),
        );
    }
    let map = planner::open_map(work, conn, &own.map, report).await?;
    let key = KeySpec::new(map.name.clone(), &Ident::new("old_id"), own.references);
    let spec = spec::Spec::new(vec![key], own.dry_run, own.cutover, own.blackout_ms);
    if let Some(revert) = maps::reverted_by(conn, &map.name).await? {
        report.warnings.push(format!(
            "Job {revert} has reverted the rekey that made this map, so its tables have the old IDs again."
        ));
    }
    let change = Change::Remap {
        subject: maps::key_table(conn, &map.name).await?,
        earlier: maps::plans_through(conn, &map.name).await?,
        map: Box::new(map),
    };
    planner::plan(work, conn, &spec, &change, report).await
}
