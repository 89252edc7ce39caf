//! The version of the schema as a whole, which is recorded once every step has been taken.
//!
//! Its table has a name of its own, so an application's sqlx migrations in the same database are
//! left alone.

use super::steps::VERSION;
use crate::{
    db::{Conn, join},
    error::{Error, Result, number},
};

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

pub async fn record_version(conn: &mut Conn) -> Result<u32> {
    let rows = join((1..=VERSION).map(|version| format!("({version})")), ", ");
    let sql = format!("INSERT IGNORE INTO id_migrations (version) VALUES {rows}");
    conn.exec(&sql).await.map(|_| VERSION)
}
