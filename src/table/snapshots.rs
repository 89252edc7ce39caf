//! Open transactions that hold a snapshot.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{db::Conn, error::Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub connection: u64,
    started: String,
}

/// `None` if the server gave a stale list; ask again after a pause. Needs PROCESS.
///
/// InnoDB refreshes `innodb_trx` only once nobody has read it for 100 ms. The list is fresh if it
/// shows this very statement.
pub async fn open(conn: &mut Conn) -> Result<Option<Vec<Snapshot>>> {
    let nonce = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos();
    let rows: Vec<(Option<bool>, bool, u64, String)> = conn
        .rows(&format!(
            "START TRANSACTION;
             DO (SELECT COUNT(*) FROM id_migrations);
             SELECT trx_mysql_thread_id = CONNECTION_ID() AND trx_query LIKE '%{nonce}%',
                    trx_isolation_level NOT LIKE 'READ %' AND NOT trx_autocommit_non_locking,
                    trx_mysql_thread_id, trx_started
             FROM information_schema.innodb_trx;
             COMMIT"
        ))
        .await?;
    let is_fresh = rows.iter().any(|(is_this, ..)| *is_this == Some(true));
    // A lone SELECT has opened all its tables already. Connection 0 is the server's own background work.
    let holders = rows
        .into_iter()
        .filter(|(_, has_snapshot, connection, _)| *has_snapshot && *connection != 0);
    let snapshots = holders.map(|(.., connection, started)| Snapshot {
        connection,
        started,
    });
    Ok(is_fresh.then(|| snapshots.collect()))
}
