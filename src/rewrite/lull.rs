//! Locks tables without making a transaction the victim of a deadlock.
//!
//! A request that waits for a transaction also stands before that transaction's next table, and before
//! its first write to one that it has read. The server then ends the transaction with error 1213. So the
//! request is made only in a lull, when no transaction holds a table.
//!
//! MariaDB can try a lock. MySQL cannot, so there a look at `performance_schema` goes just before the
//! request, in one round trip. In case a transaction slips in between, a second connection watches, and
//! withdraws the request, as a rule before that transaction's next statement.

use std::{
    cell::Cell,
    collections::BTreeSet,
    time::{Duration, Instant},
};

use tokio::time::sleep;

use super::plan::Plan;
use crate::{
    db::{Conn, Database, TableName, join},
    error::{Class, Result, number},
};

/// One call tries for this long.
const SPELL: Duration = Duration::from_millis(700);
/// At first it waits for all tables of the schemas, since a lock also takes those that foreign keys and
/// triggers lead to. After this long it waits only for those that it names.
const WIDE: Duration = Duration::from_secs(4);
/// A busy application may never have a lull. After this long the request is made all the same.
const PATIENCE: Duration = Duration::from_secs(10);

pub const WANTED: &str = "a moment in which no transaction has its tables open";

#[derive(Default)]
pub struct Lull {
    /// How long it has tried for the lock that is wanted now.
    tried: Duration,
}

impl Lull {
    /// Returns false if there was no lull this time. `wait` is as for [`Conn::lock_tables`].
    pub async fn lock(
        &mut self,
        database: &Database,
        conn: &mut Conn,
        plan: &Plan,
        (tables, wait): (&[TableName], Duration),
    ) -> Result<bool> {
        if !plan.is_considerate() || self.tried >= PATIENCE {
            conn.lock_tables(tables, wait).await?;
            self.tried = Duration::ZERO;
            return Ok(true);
        }
        let started = Instant::now();
        let is_locked = match conn.dialect().tries_locks() {
            true => try_for_a_spell(conn, tables).await?,
            false => {
                let holders = holders_sql(plan, tables, self.tried < WIDE);
                look_for_a_spell(database, conn, &holders, (tables, wait)).await?
            }
        };
        self.tried = match is_locked {
            true => Duration::ZERO,
            false => self.tried + started.elapsed(),
        };
        if self.tried >= PATIENCE {
            tracing::warn!(job = %plan.job, "there is no lull, so the lock may deadlock a transaction");
        }
        Ok(is_locked)
    }
}

async fn try_for_a_spell(conn: &mut Conn, tables: &[TableName]) -> Result<bool> {
    let started = Instant::now();
    while started.elapsed() < SPELL {
        match (conn.lock_tables_between(["", " NOWAIT"], tables, Duration::ZERO)).await {
            Err(error) if error.class() == Some(Class::LockTimeout) => {}
            outcome => return outcome.map(|()| true),
        }
        sleep(Duration::from_millis(1)).await;
    }
    Ok(false)
}

/// Selects a row for each table that a transaction of several statements holds. A lone statement that
/// loses a deadlock is run again by the server.
fn holders_sql(plan: &Plan, tables: &[TableName], is_wide: bool) -> String {
    let is_wanted = if is_wide {
        let schemas = BTreeSet::from_iter(tables.iter().map(|table| &table.schema));
        format!(
            "l.object_schema IN ({})",
            join(schemas.iter().map(|own| own.text()), ", ")
        )
    } else {
        let name = |name: &TableName| format!("({}, {})", name.schema.text(), name.table.text());
        format!(
            "(l.object_schema, l.object_name) IN ({})",
            join(tables.iter().map(name), ", ")
        )
    };
    format!(
        "SELECT 1 FROM performance_schema.metadata_locks l
         WHERE l.object_type = 'TABLE' AND l.lock_status = 'GRANTED'
           AND l.lock_type IN ('SHARED_READ', 'SHARED_WRITE', 'SHARED_WRITE_LOW_PRIO')
           AND ({is_wanted} OR l.object_schema = {home} AND LEFT(l.object_name, 8) IN ('id_slots', 'id_stale'))
           AND l.owner_thread_id <> @idmill_asker
           AND (SELECT t.autocommit = 'YES' AND t.state = 'ACTIVE'
                FROM performance_schema.events_transactions_current t
                WHERE t.thread_id = l.owner_thread_id) IS NOT TRUE
         LIMIT 1",
        home = plan.names.log.schema.text()
    )
}

async fn look_for_a_spell(
    database: &Database,
    conn: &mut Conn,
    holders: &str,
    (tables, wait): (&[TableName], Duration),
) -> Result<bool> {
    let name_asker = format!(
        "SET @idmill_asker = (SELECT thread_id FROM performance_schema.threads WHERE processlist_id = {})",
        conn.server().connection_id
    );
    match conn.exec(&format!("{name_asker}; {holders}")).await {
        // The account may not look.
        Err(error) if !error.is_transient() => {
            return conn.lock_tables(tables, wait).await.map(|()| true);
        }
        outcome => outcome?,
    };
    let mut watcher = database.connect().await?;
    watcher.exec(&name_asker).await?;
    let (started, mut is_locked) = (Instant::now(), false);
    while !is_locked && started.elapsed() < SPELL {
        sleep(Duration::from_millis(1)).await;
        is_locked = conn.first::<bool>(holders).await?.is_none()
            && ask_watched(conn, &mut watcher, holders, (tables, wait)).await?;
    }
    watcher.close().await;
    Ok(is_locked)
}

async fn ask_watched(
    conn: &mut Conn,
    watcher: &mut Conn,
    holders: &str,
    (tables, wait): (&[TableName], Duration),
) -> Result<bool> {
    let (asker, is_over) = (conn.server().connection_id, Cell::new(false));
    // With a holder the subquery has two rows, and that error ends the call.
    let look = format!(
        "SET @idmill_lull = (SELECT 1 FROM ({holders}) held, (SELECT 1 UNION SELECT 2) two); "
    );
    let asking = async {
        let outcome = conn.lock_tables_between([&look, ""], tables, wait).await;
        is_over.set(true);
        outcome
    };
    let is_in_the_way = format!(
        "SELECT 1 FROM performance_schema.metadata_locks
         WHERE owner_thread_id = @idmill_asker AND lock_status = 'PENDING' AND EXISTS ({holders})"
    );
    let watching = async {
        while !is_over.get() {
            if watcher.first::<bool>(&is_in_the_way).await?.is_some() {
                return watcher.exec(&format!("KILL QUERY {asker}")).await.map(drop);
            }
        }
        Ok(())
    };
    // Both are awaited, so that a late KILL cannot hit the next statement.
    let (outcome, watched) = tokio::join!(asking, watching);
    match outcome {
        Ok(()) => Ok(true),
        Err(error)
            if error.number() == Some(number::SUBQUERY_HAS_MANY_ROWS)
                || error.class() == Some(Class::Conflict) =>
        {
            watched.map(|()| false)
        }
        Err(error) => Err(error),
    }
}
