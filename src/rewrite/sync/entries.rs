//! What the work table holds.

use std::collections::BTreeSet;

use crate::{
    db::Conn,
    error::Result,
    rewrite::{
        plan::{Plan, Stream},
        sql,
    },
};

/// Entries to a transaction.
pub const BATCH: u64 = 1000;

/// The streams that had entries when the work table was last looked at.
#[derive(Default)]
pub struct Pending(BTreeSet<i64>);

impl Pending {
    pub async fn look(&mut self, conn: &mut Conn, plan: &Plan) -> Result<()> {
        self.0 = conn
            .rows(&sql::log::streams(plan))
            .await?
            .into_iter()
            .collect();
        Ok(())
    }

    pub fn has(&self, stream: Stream) -> bool {
        self.0.contains(&stream.code())
    }
}

/// The number of the last entry in the next batch of a stream, among those after `after`.
pub async fn batch_end(
    conn: &mut Conn,
    plan: &Plan,
    stream: Stream,
    after: u64,
    size: u64,
) -> Result<Option<u64>> {
    conn.one(&sql::log::batch_end(plan, stream, after, size))
        .await
}
