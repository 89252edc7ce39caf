//! Whether a failover could lose a commit that a client has seen.

use std::collections::BTreeMap;

use crate::{
    db::{Conn, binlog},
    error::Result,
};

pub async fn risks(conn: &mut Conn) -> Result<Vec<String>> {
    // Without PROCESS this sees no replicas.
    let replicas: u64 = conn
        .one(&format!(
            "SELECT COUNT(*) FROM information_schema.processlist
             WHERE command LIKE 'Binlog Dump%' AND IS_FREE_LOCK({})",
            binlog::stream_lock("id")
        ))
        .await?;
    let found: Vec<(String, String)> = conn
        .rows(
            "SHOW GLOBAL VARIABLES LIKE 'rpl_semi_sync_%'; SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%'",
        )
        .await?;
    let found = BTreeMap::from_iter(
        (found.iter()).map(|(name, value)| (name.to_ascii_lowercase(), value.as_str())),
    );
    let is = |prefix: &str, name: &str, value: &str| -> bool {
        found.get(&format!("{prefix}_{name}")) == Some(&value)
    };
    // MySQL has a plugin under each name.
    let prefixes = ["rpl_semi_sync_source", "rpl_semi_sync_master"];
    let Some(prefix) = prefixes.into_iter().find(|it| is(it, "enabled", "ON")) else {
        let risk = "replication is asynchronous, so a promoted replica may issue IDs again; use \
                    semi-synchronous replication, or `idmill generator advance` after a failover";
        return Ok(Vec::from_iter((replicas > 0).then(|| risk.into())));
    };
    let mut risks = Vec::new();
    if is(prefix, "status", "OFF") {
        risks.push(format!(
            "semi-synchronous replication has fallen back to asynchronous, so a promoted replica \
             may issue IDs again; bring a semi-synchronous replica up to date, and raise \
             {prefix}_timeout"
        ));
    } else if is(prefix, "clients", "0") {
        risks.push(
            "semi-synchronous replication is on, but no replica acknowledges commits, so a \
             promoted one may issue IDs again; turn it on in a replica, and restart its replication"
                .into(),
        );
    }
    if is(prefix, "wait_point", "AFTER_COMMIT") {
        risks.push(format!(
            "with AFTER_COMMIT a client can read a job's IDs before any replica has them, and a \
             promoted replica may issue them again; set {prefix}_wait_point = AFTER_SYNC"
        ));
    }
    Ok(risks)
}
