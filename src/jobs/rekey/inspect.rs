//! The inspect phase: refusals that need the data and not just the catalogue.

use super::{Rekey, orphans::Found, plan::Member};
use crate::{
    db::Conn,
    error::{Code, Failure, Result},
    generator::Generator,
    jobs::{Report, preflight::Objections},
    queue::cursor,
    table::{Column, Family},
};

/// The cursor that holds the least ID that this job can have issued.
const FLOOR: &str = "floor";

impl Rekey<'_> {
    /// Returns the report of a dry run.
    pub(super) async fn inspect(&self, conn: &mut Conn) -> Result<Report> {
        let plan = self.plan;
        let generator = self.work.generator(conn, &plan.generator).await?;
        let mut report = plan.report.clone();
        let mut objections = Objections::default();
        for (member, column) in plan
            .members
            .iter()
            .flat_map(|m| m.mapped.iter().map(move |c| (m, c)))
        {
            self.work.go_on()?;
            let is_key = member.number == 0 && *column == plan.key;
            let orphans = match is_key {
                true => Found::None,
                false => plan.find_orphans(conn, member, column).await?,
            };
            if let Found::Refused(failure) = orphans {
                objections.add(failure.code, failure.message);
            } else if (is_key || matches!(orphans, Found::Kept))
                && let Some(clash) = find_clash(conn, &generator, member, column).await?
            {
                objections.add(
                    Code::InvalidRequest,
                    clash_failure(&generator, clash).message,
                );
            }
        }
        objections.conclude(&mut report)?;
        let floor = generator.frontier(conn).await?.to_string();
        cursor::put(conn, plan.job, FLOOR, &floor).await?;
        report
            .outcome
            .push("Dry run: nothing stands in the way, and nothing was changed.".into());
        Ok(report)
    }

    /// Behind the gate: old keys that arrived during the job must not clash with new IDs either.
    /// Those that the application drew from the same generator are harmless.
    pub(super) async fn check_late_keys(&self, conn: &mut Conn) -> Result<()> {
        let floor: Option<String> = cursor::get(conn, self.plan.job, FLOOR).await?;
        let (Some(floor), Family::Integer) = (floor, self.plan.key.family()) else {
            return Ok(());
        };
        let generator = self.work.generator(conn, &self.plan.generator).await?;
        let sql = format!(
            "SELECT MAX(a.old_id) FROM {map} a LEFT JOIN {map} b ON b.new_id = a.old_id
             WHERE a.old_id BETWEEN {floor} AND {} AND (a.old_id >= {} OR b.new_id IS NOT NULL)",
            generator.max_id(),
            generator.frontier(conn).await?,
            map = self.plan.names.map
        );
        match conn.one(&sql).await? {
            Some(clash) => Err(clash_failure(&generator, clash).into()),
            None => Ok(()),
        }
    }
}

/// The largest value of the column that the generator has yet to issue.
async fn find_clash(
    conn: &mut Conn,
    generator: &Generator,
    member: &Member,
    column: &Column,
) -> Result<Option<i128>> {
    let name = &column.name;
    let text = format!("CONVERT({name} USING ascii)");
    let number = match column.family() {
        Family::Integer => name.to_string(),
        // A client that holds '123' would find row 123.
        Family::Text => {
            format!("CAST(IF({text} REGEXP '^[0-9]{{1,19}}$', {text}, '0') AS UNSIGNED)")
        }
        _ => return Ok(None),
    };
    // The column is read first: the application may be drawing on the same generator.
    let sql = format!(
        "SELECT MAX({number}) FROM {} WHERE {number} <= {}",
        member.name,
        generator.max_id()
    );
    let largest: Option<i128> = conn.one(&sql).await?;
    let next = generator.frontier(conn).await?;
    Ok(largest.filter(|largest| *largest >= next))
}

fn clash_failure(generator: &Generator, value: i128) -> Failure {
    Code::InvalidRequest.because(format!(
        "generator {0} could issue {value}, which is in use as an old ID, so a client holding it \
         would reach the wrong row; use another generator, or for a counter run \
         `idmill generator advance {0} --past N` with N well above it",
        generator.name
    ))
}
