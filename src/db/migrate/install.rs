//! Takes the steps that are due, around whatever idmill did not create.

use super::{
    adopt, ddl, kinds,
    mark::{self, FOREIGN},
    steps::{self, Kind, Step},
};
use crate::{
    db::{Conn, LazyConn},
    error::{Class, Error, Result},
};

/// Creates what is missing and upgrades what is old. Returns a line on each object that it found
/// to be somebody else's, and on what it had to leave for later.
///
/// Every objection is found before anything is changed.
pub async fn install(
    conn: &mut Conn,
    watcher: &mut LazyConn,
    replaces_procedures: bool,
) -> Result<Vec<String>> {
    let mut findings = adopt::examine(conn).await?;
    let (mut notes, mut unwanted) = (Vec::new(), Vec::new());
    for object in steps::objects() {
        if mark::version(conn, object).await? != Some(FOREIGN) {
            continue;
        }
        let name = object.name;
        match object.kind {
            Kind::SharedTable => {
                let rows: u64 = conn.one(&format!("SELECT COUNT(*) FROM {name}")).await?;
                notes.push(format!("adopted the table {name} as it is (rows: {rows})"));
            }
            Kind::Procedure | Kind::Internal if replaces_procedures => {
                unwanted.push(name);
                notes.push(format!(
                    "replaced the procedure {name}; a grant on that procedure alone must be given again"
                ));
            }
            Kind::Procedure => notes.push(format!(
                "left the procedure {name}, which idmill did not create; compare its epoch and \
                 step with the generator's before you use --replace-procedures"
            )),
            _ => findings.faults.push(format!(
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
    for step in steps::all() {
        if unwanted.contains(&step.name) {
            ddl::run(conn, watcher, step, &replacement(step)).await?;
        } else if mark::is_due(conn, step).await? {
            notes.extend(take(conn, watcher, step).await?);
        }
    }
    notes.extend(kinds::settle(conn, watcher).await?);
    notes.extend(findings.notes);
    Ok(notes)
}

/// Returns a note if the step must be left to another account.
async fn take(conn: &mut Conn, watcher: &mut LazyConn, step: &Step) -> Result<Option<String>> {
    if step.kind != Kind::Internal {
        return ddl::run(conn, watcher, step, step.sql).await.map(|()| None);
    }
    let Err(error) = ddl::run(conn, watcher, step, &replacement(step)).await else {
        return Ok(None);
    };
    // MySQL lets only an account with SYSTEM_USER drop a procedure that root created. The old one
    // goes on working, as it must during any upgrade, and its mark keeps the step due.
    if error.class() == Some(Class::Denied)
        && let Some(version) = mark::version(conn, step).await?
    {
        return Ok(Some(format!(
            "left the procedure {} at version {version}: {error}; to upgrade it, run \
             `idmill migrate` as the account that created it",
            step.name
        )));
    }
    Err(error)
}

/// One call, so that the server does not wait for this process between the two statements.
fn replacement(step: &Step) -> String {
    format!("DROP PROCEDURE IF EXISTS {}; {}", step.name, step.sql)
}
