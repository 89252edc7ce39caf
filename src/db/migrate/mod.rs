//! Installs the schema.
//!
//! DDL commits by itself, so nothing here relies on a transaction: each step looks at the catalogue
//! first, and the version is recorded last. That makes a killed run safe to repeat. The version
//! table has a name of its own, so an application's sqlx migrations in the same database are left
//! alone.

pub mod adopt;
mod objects;
mod script;

use std::time::{Duration, Instant};

use objects::{Kind, Object, VERSION};
pub use script::script;

use super::{Conn, Text, lock::Lock};
use crate::error::{Error, Result, number};

/// The comment of every table and procedure that idmill creates starts with this. A view has no
/// comment, so its definition holds such a text.
const MARK: &str = "idmill:";
const PATIENCE: Duration = Duration::from_secs(120);

/// Whether a table of this name in idmill's database is part of its schema.
pub fn is_own_table(name: &str) -> bool {
    objects::all().any(|object| object.name == name)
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

/// The objects of the schema that do not exist, or that the account cannot see.
#[derive(Default)]
pub struct Missing {
    /// Views too.
    pub tables: Vec<&'static str>,
    pub procedures: Vec<&'static str>,
}

pub async fn missing(conn: &mut Conn) -> Result<Missing> {
    let mut missing = Missing::default();
    for object in objects::all().filter(|object| object.kind != Kind::Rows) {
        match (is_ours(conn, object).await?, object.kind) {
            (None, Kind::Procedure) => missing.procedures.push(object.name),
            (None, _) => missing.tables.push(object.name),
            (Some(_), _) => {}
        }
    }
    Ok(missing)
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

/// Creates what is missing, and returns a line on each object that idmill did not create.
///
/// Every objection is found before anything is changed.
pub async fn install(conn: &mut Conn, replaces_procedures: bool) -> Result<Vec<String>> {
    let mut findings = adopt::examine(conn).await?;
    let (mut notes, mut statements) = (Vec::new(), Vec::new());
    let mut foreign = Vec::new();
    for object in objects::all() {
        let (name, sql) = (object.name, object.sql.trim());
        match (is_ours(conn, object).await?, object.kind) {
            (None, Kind::Rows) if foreign.contains(&name) => {}
            (None, _) => statements.push(sql.to_owned()),
            (Some(true), _) => {}
            (Some(false), Kind::SharedTable) => {
                let rows: u64 = conn.one(&format!("SELECT COUNT(*) FROM {name}")).await?;
                notes.push(format!("adopted the table {name} as it is (rows: {rows})"));
                foreign.push(name);
            }
            (Some(false), Kind::Procedure) if replaces_procedures => {
                statements.push(format!("DROP PROCEDURE {name}; {sql}"));
                notes.push(format!(
                    "replaced the procedure {name}; a grant on that procedure alone must be given again"
                ));
            }
            (Some(false), Kind::Procedure) if !name.starts_with("idmill_") => notes.push(format!(
                "left the procedure {name}, which idmill did not create; compare its epoch and \
                 step with the generator's before you use --replace-procedures"
            )),
            (Some(false), _) => findings.faults.push(format!(
                "{name} already exists and idmill did not create it; rename it, or give idmill a \
                 database of its own"
            )),
        }
    }
    if !findings.faults.is_empty() {
        let faults = findings.faults.join("\n  ");
        return Err(Error::Config(format!(
            "nothing was changed, because:\n  {faults}"
        )));
    }
    for sql in statements {
        conn.exec(&sql).await?;
    }
    notes.extend(findings.notes);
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
        Kind::View => format!(
            "SELECT EXISTS (SELECT 1 FROM information_schema.views
                            WHERE table_schema = DATABASE() AND table_name = {name}
                              AND view_definition LIKE '%''{MARK} %')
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
