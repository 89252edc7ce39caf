//! Removing a rekey's helpers, after its swap or in place of it.

use super::{Rekey, gate, hooks::Hook, plan::Plan, replaced};
use crate::{
    db::{Conn, TableName, join},
    error::{Result, number},
    queue::cursor,
    table::{Definition, Table},
    work::{Report, Work},
};

/// The cursor that holds how the definitions differed from those expected, just after the swap.
const DIFFERENCES: &str = "differences";

/// Leaves the user's schemas as they were before the job.
pub async fn undo(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    if plan.spec.changes_tables() {
        Rekey::new(work, plan).drop_helpers(conn).await?;
    }
    if !plan.spec.dry_run {
        work.ddl(conn, &format!("DROP TABLE IF EXISTS {}", plan.names.map))
            .await?;
    }
    Ok(())
}

impl Rekey<'_> {
    pub(super) async fn clean_up(&self, conn: &mut Conn) -> Result<(u64, Report)> {
        let plan = self.plan;
        gate::open_after_swap(self.work, conn, plan).await?;
        let mut report = plan.report.clone();
        report.differences = match cursor::get(conn, plan.job, DIFFERENCES).await? {
            Some(differences) => differences,
            None => {
                self.restate_defaults(conn).await?;
                let differences = self.differences(conn).await?;
                cursor::put(conn, plan.job, DIFFERENCES, &differences).await?;
                differences
            }
        };
        replaced::record(self.work, conn, plan).await?;
        for (member, swap) in plan.swapped() {
            self.remove(conn, &plan.seal_hooks(member.number, &swap.landing))
                .await?;
        }
        self.drop_helpers(conn).await?;
        let kept = plan.kept_tables();
        for table in &kept {
            // Someone in a hurry for the disk space may have dropped it.
            if Table::exists(conn, table).await? {
                let definition = Definition::read(conn, table).await?;
                self.drop_checks(conn, table, &definition).await?;
            }
        }
        let map = &plan.names.map;
        if plan.keeps_orphans() {
            conn.exec(&format!("DELETE FROM {map} WHERE new_id = old_id"))
                .await?;
        }

        report.gate_closed_ms = cursor::get(conn, plan.job, gate::CLOSED_FOR).await?;
        report.outcome = vec![
            format!(
                "Cut over. Writes were stopped for {} ms.",
                report.gate_closed_ms.unwrap_or_default()
            ),
            format!("{} maps each old ID to its new one.", map.label()),
            format!(
                "The originals stay until `idmill job clean {}`: {}.",
                plan.job,
                join(kept.iter().map(TableName::label), ", ")
            ),
        ];
        Ok((self.verified_rows(conn).await?, report))
    }

    /// The defaults themselves are right already, so a refusal must not keep the job from ending.
    async fn restate_defaults(&self, conn: &mut Conn) -> Result<()> {
        for default in &self.plan.stated_defaults {
            let sql = default.restate_sql();
            match self
                .work
                .ddl_under(conn, Some(&default.settings), &sql)
                .await
            {
                Err(error) if !error.is_transient() => {
                    tracing::warn!(job = %self.plan.job, "cannot run {sql}: {error}");
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// The triggers go first: one of version 1 fails the application's writes if its log is missing.
    async fn drop_helpers(&self, conn: &mut Conn) -> Result<()> {
        let (work, plan) = (self.work, self.plan);
        self.remove(conn, &plan.capture_hooks()).await?;
        self.remove(conn, &plan.gate_hooks()).await?;
        let shadows = plan.members.iter().map(|member| &member.shadow);
        let (names, stand_in) = (&plan.names, plan.stand_in());
        for table in shadows.chain([&names.log, &names.work, &names.gate, &stand_in]) {
            work.ddl(conn, &format!("DROP TABLE IF EXISTS {table}"))
                .await?;
        }
        for schema in plan.staging_schemas() {
            work.ddl(conn, &format!("DROP DATABASE IF EXISTS {schema}"))
                .await?;
        }
        Ok(())
    }

    pub(super) async fn remove(&self, conn: &mut Conn, hooks: &[Hook]) -> Result<()> {
        for hook in hooks.iter().rev() {
            match self
                .work
                .ddl(conn, &format!("DROP TRIGGER IF EXISTS {}", hook.name))
                .await
            {
                // MySQL minds that the schema is gone, and with it the trigger.
                Err(error) if error.number() == Some(number::NO_SUCH_DATABASE) => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }
}
