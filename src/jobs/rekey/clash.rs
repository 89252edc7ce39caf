//! Old IDs that the generator could issue as new ones. A client holding one would reach the wrong row.

use super::{Rekey, plan::Member};
use crate::{
    db::Conn,
    error::{Code, Failure, Result},
    generator::Generator,
    queue::cursor,
    table::{Column, Family},
};

/// The cursor that holds the least ID that this job can have issued.
pub const FLOOR: &str = "floor";

/// `value`, of the column's type, as the number that a client would mean by it.
fn number_sql(column: &Column, value: &str) -> Option<String> {
    let text = format!("CONVERT({value} USING ascii)");
    // A client that holds '123' would find row 123.
    let is_number = match column.family() {
        Family::Integer => return Some(value.to_owned()),
        Family::Text => format!("{text} REGEXP '^[0-9]{{1,19}}$'"),
        // MySQL will not search bytes that are no text.
        Family::Binary => format!("HEX({value}) REGEXP '^(3[0-9]){{1,19}}$'"),
        _ => return None,
    };
    Some(format!("CAST(IF({is_number}, {text}, '0') AS UNSIGNED)"))
}

/// The failure due if the column holds a value that the generator has yet to issue.
pub async fn find(
    conn: &mut Conn,
    generator: &Generator,
    member: &Member,
    column: &Column,
) -> Result<Option<Failure>> {
    let Some(number) = number_sql(column, &column.name.to_string()) else {
        return Ok(None);
    };
    // The column is read first: the application may be drawing on the same generator.
    let sql = format!(
        "SELECT MAX({number}) FROM {} WHERE {number} <= {}",
        member.name,
        generator.max_id()
    );
    let largest: Option<i128> = conn.one(&sql).await?;
    let next = generator.frontier(conn).await?;
    Ok(largest
        .filter(|largest| *largest >= next)
        .map(|clash| failure(generator, clash)))
}

impl Rekey<'_> {
    /// Checks the old keys that arrived during the job. Those that the application drew from the
    /// same generator are harmless. A key that passes once stays harmless, and new IDs only rise.
    pub(super) async fn check_late_keys(&self, conn: &mut Conn) -> Result<()> {
        let (plan, map) = (self.plan, &self.plan.names.map);
        let floor: Option<String> = cursor::get(conn, plan.job, FLOOR).await?;
        let (Some(floor), Some(number)) = (floor, number_sql(&plan.key, "a.old_id")) else {
            return Ok(());
        };
        let generator = crate::work::reserving::generator(conn, &plan.generator).await?;
        // Integers are found by a range of the map's key. Text must be read in full, so an entry
        // is read only once.
        let newest = match plan.key.family() {
            Family::Integer => None,
            _ => conn.one(&format!("SELECT MAX(new_id) FROM {map}")).await?,
        };
        let unchecked = match self.checked_ids.get() {
            Some(checked) => format!("a.new_id > {checked}"),
            None => "TRUE".into(),
        };
        let sql = format!(
            "SELECT MAX({number}) FROM {map} a
             WHERE {unchecked} AND {number} BETWEEN {floor} AND {}
               AND ({number} >= {} OR EXISTS (SELECT 1 FROM {map} b WHERE b.new_id = {number}))",
            generator.max_id(),
            generator.frontier(conn).await?,
        );
        if let Some(clash) = conn.one(&sql).await? {
            return Err(failure(&generator, clash).into());
        }
        self.checked_ids.set(newest);
        Ok(())
    }
}

fn failure(generator: &Generator, value: i128) -> Failure {
    Code::InvalidRequest.because(format!(
        "generator {0} could issue {value}, which is in use as an old ID, so a client holding it \
         would reach the wrong row; use another generator, or for a counter run \
         `idmill generator advance {0} --past N` with N well above it",
        generator.name
    ))
}
