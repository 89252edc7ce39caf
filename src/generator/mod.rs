//! Generators: their definitions, and reservations on their state rows.

mod add;
mod advance;
mod counter;
mod name;
pub mod registry;
mod reservation;
mod snowflake;
pub mod standing;
mod ticket;
mod witness;

use std::fmt;

pub use add::{add, script};
pub use name::Name;
pub use reservation::Reservation;
pub use snowflake::clock;
pub use witness::Witness;

use crate::{
    db::{Conn, TableName},
    error::{Code, Failure, Result},
    ids::{BATCH_MILLIS, Layout, Stride, WorkerId},
};

const MAX_JOB_IDS: i64 = 1_000_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Generator {
    pub name: Name,
    pub kind: Kind,
    /// Set while the generator is stopped: the highest ID that it is known to have issued.
    pub halted_past: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Snowflake { layout: Layout, worker: WorkerId },
    Counter { stride: Stride },
    Ticket { table: TableName, max: i64 },
}

impl Kind {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Snowflake { .. } => "snowflake",
            Self::Counter { .. } => "counter",
            Self::Ticket { .. } => "ticket",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Snowflake { layout, worker } => write!(f, "worker {worker}, {layout}"),
            Self::Counter { stride } => {
                let (start, step, max) = (stride.start(), stride.step(), stride.max());
                write!(f, "start {start}, step {step}, max {max}")
            }
            Self::Ticket { table, max } => write!(f, "table {}, max {max}", table.label()),
        }
    }
}

impl Generator {
    /// The largest ID that it can ever issue.
    pub fn max_id(&self) -> i64 {
        match &self.kind {
            Kind::Snowflake { layout, .. } => layout.max_id(),
            Kind::Counter { stride } => stride.max(),
            Kind::Ticket { max, .. } => *max,
        }
    }

    /// How many IDs it can issue in `millis` of clock, up to the limit for one job.
    pub fn capacity(&self, millis: i64) -> u32 {
        let ids = match &self.kind {
            Kind::Snowflake { layout, .. } => layout.ids_per_milli().saturating_mul(millis),
            _ => MAX_JOB_IDS,
        };
        u32::try_from(ids.clamp(1, MAX_JOB_IDS)).unwrap_or(1)
    }

    pub fn check_count(&self, count: i64) -> Result<u32, Failure> {
        let limit = self.capacity(BATCH_MILLIS);
        let valid = u32::try_from(count)
            .ok()
            .filter(|count| (1..=limit).contains(count));
        valid.ok_or_else(|| {
            Code::InvalidRequest.because(format!(
                "id_count is {count}, and generator {} gives 1 to {limit} IDs a job; \
                 ask for more in several jobs",
                self.name
            ))
        })
    }

    /// A value such that every ID issued so far is below it, as the state stands now.
    ///
    /// For a Snowflake generator that is the start of the next millisecond.
    pub async fn frontier(&self, conn: &mut Conn) -> Result<i128> {
        Ok(match &self.kind {
            Kind::Snowflake { layout, .. } => {
                let elapsed = snowflake::clock(conn).await? + 1 - layout.epoch_ms();
                i128::from(elapsed) * i128::from(layout.jump())
            }
            Kind::Counter { stride } => {
                let stored = counter::read(conn, self, "").await?;
                let next = stride.take(stored, 1).map_err(|_| self.exhausted())?;
                next.first.into()
            }
            Kind::Ticket { table, .. } => i128::from(ticket::read(conn, table).await?) + 1,
        })
    }

    fn exhausted(&self) -> Failure {
        Code::Exhausted.because(format!(
            "generator {} has too few IDs left below its maximum {}; add a new generator",
            self.name,
            self.max_id()
        ))
    }
}
