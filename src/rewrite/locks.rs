//! Waiting for the application's transactions.

use crate::{db::Conn, error::Result};

/// Runs a `LOCK TABLES` and gives the locks back. With autocommit off they are InnoDB's locks too, so
/// they also wait for a prepared XA transaction, which on MariaDB holds no metadata lock.
pub async fn wait_out(conn: &mut Conn, lock_tables: &str) -> Result<()> {
    let outcome = conn
        .exec(&format!("SET autocommit = 0; {lock_tables}"))
        .await;
    if conn
        .exec("UNLOCK TABLES; SET autocommit = 1")
        .await
        .is_err()
    {
        conn.hang_up();
    }
    outcome.map(drop)
}
