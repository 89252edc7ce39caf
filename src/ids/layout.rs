//! How a Snowflake ID divides its bits.

use std::fmt;

use super::Exhausted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WorkerId(pub i64);

impl fmt::Display for WorkerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A point on a worker's line of IDs: a Unix millisecond and a sequence number within it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub millis: i64,
    pub sequence: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    epoch_ms: i64,
    time_bits: u8,
    worker_bits: u8,
    sequence_bits: u8,
}

impl Layout {
    pub const DEFAULT: Self = Self {
        epoch_ms: 1_577_808_000_000,
        time_bits: 41,
        worker_bits: 10,
        sequence_bits: 12,
    };

    /// Every ID stays below 2^53, so a JavaScript number holds it exactly.
    pub const JS_SAFE: Self = Self {
        worker_bits: 3,
        sequence_bits: 9,
        ..Self::DEFAULT
    };

    pub fn new(
        epoch_ms: i64,
        time_bits: u8,
        worker_bits: u8,
        sequence_bits: u8,
    ) -> Result<Self, String> {
        let total = u32::from(time_bits) + u32::from(worker_bits) + u32::from(sequence_bits);
        if total > 63 {
            return Err(format!(
                "{time_bits} time, {worker_bits} worker and {sequence_bits} sequence bits make \
                 {total}, and a positive BIGINT holds 63"
            ));
        }
        if time_bits == 0 || !(1..=24).contains(&sequence_bits) {
            return Err("a layout needs at least 1 time bit, and 1 to 24 sequence bits".into());
        }
        if !(0..1 << 48).contains(&epoch_ms) {
            return Err(format!(
                "the epoch {epoch_ms} is not a time in milliseconds since 1970"
            ));
        }
        Ok(Self {
            epoch_ms,
            time_bits,
            worker_bits,
            sequence_bits,
        })
    }

    pub fn epoch_ms(&self) -> i64 {
        self.epoch_ms
    }

    /// Time, worker and sequence bits.
    pub fn bits(&self) -> (u8, u8, u8) {
        (self.time_bits, self.worker_bits, self.sequence_bits)
    }

    pub fn ids_per_milli(&self) -> i64 {
        1 << self.sequence_bits
    }

    /// The distance between the first IDs of two neighbouring milliseconds.
    pub fn jump(&self) -> i64 {
        1 << (self.worker_bits + self.sequence_bits)
    }

    pub fn max_worker(&self) -> WorkerId {
        WorkerId((1 << self.worker_bits) - 1)
    }

    /// The last Unix millisecond that the time bits can hold.
    pub fn last_milli(&self) -> i64 {
        self.epoch_ms + ((1 << self.time_bits) - 1)
    }

    pub fn max_id(&self) -> i64 {
        i64::MAX >> (63 - self.time_bits - self.worker_bits - self.sequence_bits)
    }

    /// Other programs write the state row too. A sequence out of range counts as a full millisecond.
    pub fn within_range(&self, at: Position) -> Position {
        let span = self.ids_per_milli();
        let is_valid = (0..span).contains(&at.sequence);
        Position {
            sequence: if is_valid { at.sequence } else { span - 1 },
            ..at
        }
    }

    /// The caller vouches for the ranges of the worker and the sequence.
    pub fn compose(&self, worker: WorkerId, at: Position) -> Result<i64, Exhausted> {
        if !(self.epoch_ms..=self.last_milli()).contains(&at.millis) {
            return Err(Exhausted);
        }
        Ok(((at.millis - self.epoch_ms) * self.jump())
            | (worker.0 << self.sequence_bits)
            | at.sequence)
    }

    pub fn decompose(&self, id: u64) -> (WorkerId, Position) {
        let low = |value: u64, bits: u8| -> i64 { (value & ((1 << bits) - 1)).cast_signed() };
        let ticks = (id >> (self.worker_bits + self.sequence_bits)).cast_signed();
        let position = Position {
            millis: self.epoch_ms.saturating_add(ticks),
            sequence: low(id, self.sequence_bits),
        };
        let worker = WorkerId(low(id >> self.sequence_bits, self.worker_bits));
        (worker, position)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, worker, sequence) = self.bits();
        write!(
            f,
            "{time}/{worker}/{sequence} bits, epoch {}",
            self.epoch_ms
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_javascript_layout_ends_at_the_largest_exact_number() {
        assert_eq!(Layout::JS_SAFE.max_id(), (1 << 53) - 1);
    }

    #[test]
    fn the_last_millisecond_composes_and_the_next_does_not() {
        let layout = Layout::DEFAULT;
        let at = |millis| Position {
            millis,
            sequence: 4095,
        };
        let worker = layout.max_worker();
        assert_eq!(
            layout.compose(worker, at(layout.last_milli())),
            Ok(i64::MAX)
        );
        assert_eq!(
            layout.compose(worker, at(layout.last_milli() + 1)),
            Err(Exhausted)
        );
    }

    #[test]
    fn a_layout_that_needs_the_sign_bit_is_refused() {
        assert!(Layout::new(0, 42, 10, 12).unwrap_err().contains("make 64"));
    }
}
