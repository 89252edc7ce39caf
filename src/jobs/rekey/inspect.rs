//! The inspect phase: refusals that need the data and not just the catalogue.

use super::{Rekey, clash, orphans::Found};
use crate::{
    db::Conn,
    error::Result,
    queue::cursor,
    work::{Objections, Report},
};

impl Rekey<'_> {
    /// Returns the report of a dry run.
    pub(super) async fn inspect(&self, conn: &mut Conn) -> Result<Report> {
        let plan = self.plan;
        let generator = crate::work::reserving::generator(conn, &plan.generator).await?;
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
                && let Some(failure) = clash::find(conn, &generator, member, column).await?
            {
                objections.add(failure.code, failure.message);
            }
        }
        objections.conclude(&mut report)?;
        let floor = generator.frontier(conn).await?.to_string();
        cursor::put(conn, plan.job, clash::FLOOR, &floor).await?;
        report
            .outcome
            .push("Dry run: nothing stands in the way, and nothing was changed.".into());
        Ok(report)
    }
}
