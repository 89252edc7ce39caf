//! Reserving segments, whatever the generator's kind.

use super::{Generator, Kind, Witness, add, counter, snowflake, ticket};
use crate::{
    db::Conn,
    error::{Class, Error, Failure, Result, Wait},
    ids::{Segment, Stride},
};

/// IDs that nobody may see before their transaction commits, since a rollback issues them again.
#[derive(Debug, Default)]
pub struct Reservation {
    /// One entry for each count asked, in order. Counts beyond the end must wait their turn.
    pub segments: Vec<Result<Segment, Failure>>,
    /// For segments that run ahead of the clock: the millisecond they began in, and their last.
    pub(super) ahead: Option<(i64, i64)>,
}

impl Reservation {
    pub fn highest(&self) -> Option<i64> {
        self.segments
            .iter()
            .flatten()
            .next_back()
            .map(Segment::last)
    }

    /// Consecutive segments above `stored`. One that does not fit fails alone.
    pub(super) fn counting(
        generator: &Generator,
        stride: Stride,
        stored: i64,
        counts: &[u32],
    ) -> Self {
        let mut last = stored;
        let take = |count: &u32| -> Result<Segment, Failure> {
            let segment = stride
                .take(last, *count)
                .map_err(|_| generator.exhausted())?;
            last = segment.last();
            Ok(segment)
        };
        Self {
            segments: counts.iter().map(take).collect(),
            ahead: None,
        }
    }
}

impl Generator {
    /// Reserves within the caller's transaction, which must [`Self::settle`] before it commits.
    pub async fn reserve(
        &self,
        conn: &mut Conn,
        witness: &Witness,
        counts: &[u32],
    ) -> Result<Reservation> {
        if let Some(past) = self.halted_past {
            return Err(self.blocked(Wait::Halted { past }));
        }
        // Taken before the state is read, so that the state cannot lawfully be below it.
        let seen = witness.highest(&self.name);
        let outcome = match &self.kind {
            Kind::Snowflake { layout, worker } => {
                snowflake::reserve(conn, self, *layout, *worker, seen, counts).await
            }
            Kind::Counter { stride } => counter::reserve(conn, self, *stride, seen, counts).await,
            Kind::Ticket { table, max } => {
                ticket::reserve(conn, self, table, *max, seen, counts).await
            }
        };
        outcome.map_err(|error| match error.class() {
            Some(Class::LockTimeout) => self.blocked(Wait::Locked),
            _ => error,
        })
    }

    /// Waits until the clock has reached the reservation's last millisecond.
    pub async fn settle(&self, conn: &mut Conn, reservation: &Reservation) -> Result<()> {
        match reservation.ahead {
            Some((began, last)) => snowflake::wait_for_clock(conn, self, began, last).await,
            None => Ok(()),
        }
    }

    /// Reserves in a transaction of its own. IDs that then go unused leave a gap.
    pub async fn reserve_and_commit(
        &self,
        conn: &mut Conn,
        witness: &Witness,
        counts: &[u32],
    ) -> Result<Reservation> {
        let attempt = async {
            conn.exec("START TRANSACTION").await?;
            let mut reservation = self.reserve(conn, witness, counts).await?;
            self.settle(conn, &reservation).await?;
            conn.exec("COMMIT").await?;
            reservation.ahead = None;
            Ok(reservation)
        };
        let outcome: Result<Reservation> = attempt.await;
        match outcome.as_ref().map(Reservation::highest) {
            Ok(Some(highest)) => witness.record(&self.name, highest),
            Ok(None) => {}
            Err(_) => conn.rollback().await,
        }
        outcome
    }

    /// Stops the generator for every process if its state is below an ID that was `seen` committed.
    pub(super) async fn halt_if_below(
        &self,
        conn: &mut Conn,
        stored: i64,
        seen: Option<i64>,
    ) -> Result<()> {
        let Some(past) = seen.filter(|seen| stored < *seen) else {
            return Ok(());
        };
        // A bare counter has no row in id_generators until now.
        conn.exec(&format!(
            "ROLLBACK;
             {} ON DUPLICATE KEY UPDATE name = name;
             UPDATE id_generators SET halted_past = GREATEST(COALESCE(halted_past, {past}), {past})
             WHERE name = {}",
            add::insert(&self.name, &self.kind),
            self.name.text()
        ))
        .await?;
        Err(self.blocked(Wait::Halted { past }))
    }

    pub(super) fn blocked(&self, reason: Wait) -> Error {
        Error::Blocked {
            generator: self.name.to_string(),
            reason,
        }
    }
}
