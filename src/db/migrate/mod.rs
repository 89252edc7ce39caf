//! Installs the schema.
//!
//! DDL commits by itself, so nothing here relies on a transaction: each step looks at the catalogue
//! first, and the version is recorded last. That makes a killed run safe to repeat. The version
//! table has a name of its own, so an application's sqlx migrations in the same database are left
//! alone.

mod objects;

use std::time::{Duration, Instant};

use objects::{Kind, OBJECTS, Object, VERSION};

use super::{Conn, Text, lock::Lock};
use crate::error::{Error, Result, number};

/// The comment of every table and procedure that idmill creates starts with this.
const MARK: &str = "idmill:";
const PATIENCE: Duration = Duration::from_secs(120);

/// Whether a table of this name in idmill's database is part of its schema.
pub fn is_own_table(name: &str) -> bool {
    OBJECTS.iter().any(|object| object.name == name)
}

/// The version recorded, or 0. Refuses a schema that a later idmill has written.
pub async fn installed_version(conn: &mut Conn) -> Result<u32> {
    conn.server().home()?;
    let version = match conn
        .one("SELECT COALESCE(MAX(version), 0) FROM id_migrations")
        .await
    {
        Err(error) if error.number() == Some(number::NO_SUCH_TABLE) => 0,
        outcome => outcome?,
    };
    if version > VERSION {
        return Err(Error::Config(format!(
            "the schema is at version {version}, newer than this idmill knows ({VERSION}); \
             upgrade idmill"
        )));
    }
    Ok(version)
}

pub async fn require_current(conn: &mut Conn) -> Result<()> {
    conn.server().require_skip_locked()?;
    match installed_version(conn).await? {
        VERSION => Ok(()),
        0 => Err(Error::Config(format!(
            "the database {} is not migrated; run `idmill migrate --worker-id N` first",
            conn.server().home()?.label()
        ))),
        version => Err(Error::Config(format!(
            "the schema is at version {version} and this idmill needs {VERSION}; \
             run `idmill migrate`"
        ))),
    }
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
        match Lock::named("migrate").acquire(conn, 1).await {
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

/// Creates what is missing, and returns a line on each object that was found and left alone.
pub async fn install(conn: &mut Conn) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut missing = Vec::new();
    for object in OBJECTS {
        let name = object.name;
        match (is_ours(conn, object).await?, object.kind) {
            (None, _) => missing.push(object),
            (Some(true), _) => {}
            (Some(false), Kind::SharedTable) => notes.push(format!("adopted the table {name}")),
            (Some(false), Kind::Procedure) => {
                notes.push(format!(
                    "left the procedure {name}, which idmill did not create"
                ));
            }
            (Some(false), _) => {
                return Err(Error::Config(format!(
                    "{name} already exists and idmill did not create it; rename it, or give \
                     idmill a database of its own"
                )));
            }
        }
    }
    for object in missing {
        conn.exec(object.sql.trim()).await?;
    }
    Ok(notes)
}

pub async fn record_version(conn: &mut Conn) -> Result<u32> {
    let sql = format!("INSERT IGNORE INTO id_migrations (version) VALUES ({VERSION})");
    conn.exec(&sql).await.map(|_| VERSION)
}

/// `None` if the object does not exist.
async fn is_ours(conn: &mut Conn, object: &Object) -> Result<Option<bool>> {
    let name = Text(object.name);
    let sql = match object.kind {
        Kind::Rows => return Ok(None),
        Kind::Table | Kind::SharedTable => format!(
            "SELECT table_comment LIKE '{MARK}%' FROM information_schema.tables
             WHERE table_schema = DATABASE() AND table_name = {name}"
        ),
        // A view has no comment. Ours read id_jobs, and come after it.
        Kind::View => format!(
            "SELECT table_type = 'VIEW' AND EXISTS (
                      SELECT 1 FROM information_schema.tables
                      WHERE table_schema = DATABASE() AND table_name = 'id_jobs')
             FROM information_schema.tables
             WHERE table_schema = DATABASE() AND table_name = {name}"
        ),
        Kind::Procedure => format!(
            "SELECT routine_comment LIKE '{MARK}%' FROM information_schema.routines
             WHERE routine_schema = DATABASE() AND routine_type = 'PROCEDURE'
               AND routine_name = {name}"
        ),
    };
    conn.first(&sql).await
}
