//! Lets one run of `migrate` work at a time, whatever its host.

use std::time::{Duration, Instant};

use crate::{
    db::{Conn, lock::Lock},
    error::{Error, Result, number},
};

/// How long `migrate` waits for another session.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Held by the connection whose turn it is. The server keeps it until that connection's last
/// statement has ended, so the next run never overlaps with the DDL of one that was killed.
pub fn lock() -> Lock {
    Lock::named("migrate")
}

/// Waits for other runs of `migrate`. The turn lasts as long as the connection.
pub async fn take_turn(conn: &mut Conn) -> Result<()> {
    conn.server().require_skip_locked()?;
    conn.server().home()?;
    conn.set_timeout(PATIENCE);
    conn.exec("SET lock_wait_timeout = 60, innodb_lock_wait_timeout = 60")
        .await?;
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        match lock().acquire(conn, 1).await {
            Ok(false) => {}
            // Some Galera versions have no named locks. The cluster orders DDL by itself.
            Err(error) if error.number() == Some(number::NOT_SUPPORTED_YET) => return Ok(()),
            outcome => return outcome.map(drop),
        }
    }
    Err(Error::Later(
        "another `idmill migrate` is still running; try again later".into(),
    ))
}
