//! What the catalogue says of an object: whose it is, and which migration last changed it.
//!
//! The comment of each of idmill's tables and procedures starts with `idmill:`. A view has no
//! comment, so its definition holds such a text. That mark ends in `(version N)` once a migration
//! has changed the object. Both `migrate` and the script decide by the SQL that is made here.

use super::steps::{self, Kind, Step};
use crate::{
    db::{Conn, Text},
    error::Result,
};

/// The version of an object that idmill did not create.
pub const FOREIGN: u32 = 0;

/// An expression for the version of the step's object, which is NULL if that does not exist.
pub fn version_sql(step: &Step) -> String {
    let name = Text(step.name);
    let marks = match step.kind {
        Kind::Table | Kind::SharedTable | Kind::Alter | Kind::Rows => format!(
            "SELECT table_comment AS mark FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_name = {name}"
        ),
        Kind::View => format!(
            "SELECT (SELECT SUBSTRING(view_definition, NULLIF(LOCATE('''idmill: ', view_definition), 0) + 1)
                FROM information_schema.views
                WHERE table_schema = DATABASE() AND table_name = {name}) AS mark
        FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = {name}"
        ),
        Kind::Procedure | Kind::Internal => format!(
            "SELECT routine_comment AS mark FROM information_schema.routines
        WHERE routine_schema = DATABASE() AND routine_type = 'PROCEDURE' AND routine_name = {name}"
        ),
    };
    format!(
        "(SELECT CASE WHEN mark LIKE 'idmill:%(version %)%'
               THEN CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(mark, '(version ', -1), ')', 1) AS UNSIGNED)
               WHEN mark LIKE 'idmill:%' THEN 1 ELSE {FOREIGN} END
  FROM ({marks}) marks)"
    )
}

/// A condition on `found`, the version of the step's object: whether the step is still to be taken.
/// It never holds for a foreign object.
pub fn is_due_sql(step: &Step, found: &str) -> String {
    let is_older = format!("{found} BETWEEN 1 AND {}", step.version - 1);
    match step.kind {
        Kind::Table | Kind::SharedTable | Kind::Procedure => format!("{found} IS NULL"),
        Kind::View | Kind::Internal => format!("COALESCE({is_older}, TRUE)"),
        Kind::Alter => is_older,
        Kind::Rows => format!("{found} > {FOREIGN}"),
    }
}

pub async fn version(conn: &mut Conn, step: &Step) -> Result<Option<u32>> {
    conn.one(&format!("SELECT {}", version_sql(step))).await
}

pub async fn is_due(conn: &mut Conn, step: &Step) -> Result<bool> {
    let condition = is_due_sql(step, &version_sql(step));
    conn.one(&format!("SELECT ({condition}) IS TRUE")).await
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
    for object in steps::objects() {
        match version(conn, object).await? {
            None if object.kind.is_procedure() => missing.procedures.push(object.name),
            None => missing.tables.push(object.name),
            Some(_) => {}
        }
    }
    Ok(missing)
}
