//! The capture phase: the log, and the triggers that write it.

use super::{Rekey, gate, hooks::Hook};
use crate::{
    db::{Conn, Evaluation},
    error::Result,
    table::{Table, Trigger},
};

impl Rekey<'_> {
    pub(super) async fn create_logs(&self, conn: &mut Conn) -> Result<()> {
        let names = &self.plan.names;
        let slots: String = self
            .plan
            .slots
            .iter()
            .enumerate()
            .map(|(slot, holder)| format!(", v{slot} {holder} NULL"))
            .collect();
        for (table, more) in [
            (&names.log, ""),
            (
                &names.work,
                ", depth INT NOT NULL DEFAULT 0, KEY stream (stream, seq)",
            ),
        ] {
            let sql = format!(
                "CREATE TABLE IF NOT EXISTS {table} (
                   seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, stream INT NOT NULL{slots}{more}
                 ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = 'idmill: changes during a rekey'"
            );
            self.work.ddl(conn, &sql).await?;
        }
        // With unique and foreign key checks off, MariaDB fills an empty table in bulk, and then
        // answers any error by undoing the whole transaction. So one entry stays, which no replay reads.
        let anchor = format!(
            "INSERT IGNORE INTO {} (seq, stream) VALUES (-1, 0)",
            names.log
        );
        self.work.ddl(conn, &anchor).await
    }

    pub(super) async fn start_capture(&self, conn: &mut Conn) -> Result<()> {
        self.create_logs(conn).await?;
        // Creating a trigger waits for the table's open transactions, so once all exist, every
        // change is either visible to the copy or logged.
        self.install(conn, &self.plan.capture_hooks()).await?;
        for table in self.plan.claimed() {
            let locks = format!("{table} READ");
            self.work
                .persist(conn, &format!("LOCK TABLES {locks}"), async |conn| {
                    gate::wait_out(conn, &locks).await
                })
                .await?;
        }
        gate::create_flag(self.work, conn, self.plan).await
    }

    pub(super) async fn install(&self, conn: &mut Conn, hooks: &[Hook]) -> Result<()> {
        let evaluation = Evaluation::for_own_triggers();
        for hooks in hooks.chunk_by(|a, b| a.table == b.table) {
            let table = &hooks[0].table;
            let present = Trigger::names(conn, table).await?;
            let is_missing = |hook: &&Hook| !present.contains(&hook.name.table);
            if !hooks.iter().any(|hook| is_missing(&hook)) {
                continue;
            }
            let columns = Table::read(conn, table).await?.map(|table| table.columns);
            let columns = columns.unwrap_or_default();
            for hook in hooks.iter().filter(is_missing) {
                if let Some(create) = self.plan.create_sql(conn.server(), hook, &columns) {
                    self.work
                        .ddl_under(conn, Some(&evaluation), &create)
                        .await?;
                }
            }
        }
        Ok(())
    }
}
