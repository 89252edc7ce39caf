//! DDL on tables that are in use. Each request for a lock stalls the application and can deadlock
//! it, so many statements share one, and none is made behind a known blocker.

use std::collections::BTreeSet;

use super::{blockers::Blockers, lull, plan::Plan};
use crate::{
    db::{Conn, Evaluation, TableName},
    error::{Class, Result},
    work::{Backoff, Work},
};

/// The most tables that are changed under one lock, which keeps it short.
const GROUP: usize = 16;

/// Statements for some tables, in the order in which they must run.
#[derive(Default)]
pub struct Changes {
    pub tables: Vec<(TableName, Vec<String>)>,
    pub evaluation: Option<Evaluation>,
}

impl Changes {
    /// Makes all of them, however long that takes.
    pub async fn make(mut self, work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
        let (mut blockers, mut backoff) = (Blockers::default(), Backoff::new(100, 2000));
        while let Some(reason) = self.try_to_make(work, conn, plan, &mut blockers).await? {
            work.wait_for(Some(reason));
            work.rest(conn, backoff.grow()).await?;
        }
        work.wait_for(None);
        Ok(())
    }

    /// Makes them until something is in the way, which it returns. The rest remain.
    pub async fn try_to_make(
        &mut self,
        work: &Work<'_>,
        conn: &mut Conn,
        plan: &Plan,
        blockers: &mut Blockers,
    ) -> Result<Option<String>> {
        while !self.tables.is_empty() {
            let count = self.tables.len().min(GROUP);
            let tables = to_lock(conn, plan, &self.tables[..count]);
            let most = work.gate_budget();
            if let Some(reason) = blockers.find(work, conn, &tables, most).await? {
                return Ok(Some(reason));
            }
            work.go_on()?;
            let wanted = (tables.as_slice(), blockers.patience(most));
            let outcome = match blockers
                .lull
                .lock(&work.context.database, conn, plan, wanted)
                .await
            {
                // A parent or a grant has gone, and the statements may need neither.
                Err(error) if !error.is_transient() => self.run(work, conn, count).await,
                Err(error) => Err(error),
                Ok(false) => return Ok(Some(lull::WANTED.into())),
                Ok(true) => self.run(work, conn, count).await,
            };
            conn.unlock_tables().await;
            match outcome {
                Err(error) if error.class() == Some(Class::LockTimeout) => {
                    blockers.note_failure();
                    return Ok(Some("an open transaction on its tables".into()));
                }
                Err(error) if error.class() == Some(Class::Conflict) => work.go_on()?,
                outcome => outcome?,
            }
        }
        Ok(None)
    }

    /// For a connection that has all the tables locked.
    pub async fn make_locked(&mut self, work: &Work<'_>, conn: &mut Conn) -> Result<()> {
        self.run(work, conn, self.tables.len()).await
    }

    async fn run(&mut self, work: &Work<'_>, conn: &mut Conn, count: usize) -> Result<()> {
        for (_, statements) in &mut self.tables[..count] {
            while let Some(statement) = statements.first() {
                work.ddl_under(conn, self.evaluation.as_ref(), statement)
                    .await?;
                statements.remove(0);
            }
        }
        self.tables.drain(..count);
        Ok(())
    }
}

fn to_lock(conn: &Conn, plan: &Plan, group: &[(TableName, Vec<String>)]) -> Vec<TableName> {
    let mut tables: BTreeSet<&TableName> = group.iter().map(|(table, _)| table).collect();
    if conn.dialect().locks_parents() {
        let keys = (plan.foreign_keys.iter()).chain(plan.links.iter().map(|link| &link.key));
        let keys = keys.filter(|key| group.iter().any(|(table, _)| *table == key.child));
        tables.extend(keys.map(|key| &key.parent));
    }
    tables.into_iter().cloned().collect()
}
