//! Widen: makes a key and its references BIGINT, and changes no value.

use super::{
    planner::{self, Change, Spec, spec::Goal},
    preflight,
};
use crate::{
    db::Conn,
    error::Result,
    queue::claims::Pending,
    rewrite::plan::Plan,
    work::{Report, Work},
};

pub async fn plan(
    work: &Work<'_>,
    conn: &mut Conn,
    job: &Pending,
    report: &mut Report,
) -> Result<Plan> {
    let spec: Spec = preflight::read_spec(job, r#"{"table": "shop.customer"}"#)?;
    let fields = spec.keys.iter().flat_map(|key| {
        [
            ("map", key.map.is_some()),
            ("map_name", key.map_name.is_some()),
            ("below", key.below.is_some()),
        ]
    });
    let mut fields = fields.chain([("map_only", spec.goal() == Goal::Map)]);
    if let Some((field, _)) = fields.find(|(_, is_given)| *is_given) {
        let why =
            format!("a widen changes no ID and has no map; leave {field} out, or ask for a rekey");
        return Err(preflight::invalid(why).into());
    }
    planner::plan(work, conn, &spec, &Change::Widen, report).await
}
