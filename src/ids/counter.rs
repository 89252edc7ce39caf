//! Which values a counter issues.

use super::{Exhausted, Segment, Spacing};

/// The values congruent to `start` modulo `step`, up to `max`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stride {
    start: i64,
    step: i64,
    max: i64,
}

impl Stride {
    pub const DEFAULT: Self = Self {
        start: 1,
        step: 1,
        max: i64::MAX,
    };

    pub fn new(start: i64, step: i64, max: i64) -> Result<Self, String> {
        if start < 1 || step < 1 {
            return Err(format!(
                "the start ({start}) and the step ({step}) must be at least 1"
            ));
        }
        if max < start {
            return Err(format!("the maximum {max} is below the start {start}"));
        }
        Ok(Self { start, step, max })
    }

    pub fn start(&self) -> i64 {
        self.start
    }

    pub fn step(&self) -> i64 {
        self.step
    }

    pub fn max(&self) -> i64 {
        self.max
    }

    /// The same values, but none above `max`.
    pub fn up_to(self, max: i64) -> Self {
        Self {
            max: self.max.min(max),
            ..self
        }
    }

    /// How many values lie above `stored`.
    pub fn left(&self, stored: i64) -> i128 {
        let steps =
            |to: i64| (i128::from(to) - i128::from(self.start)).div_euclid(self.step.into());
        (steps(self.max) - steps(stored)).max(0)
    }

    /// The least `count` values above `stored`.
    pub fn take(&self, stored: i64, count: u32) -> Result<Segment, Exhausted> {
        let (step, above) = (i128::from(self.step), i128::from(stored) + 1);
        let first = above + (i128::from(self.start) - above).rem_euclid(step);
        if first + (i128::from(count.max(1)) - 1) * step > i128::from(self.max) {
            return Err(Exhausted);
        }
        Ok(Segment {
            first: i64::try_from(first).map_err(|_| Exhausted)?,
            count,
            spacing: Spacing::Step(self.step),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::ids::seeded())]

        #[test]
        fn a_segment_is_what_counting_one_by_one_finds(
            start in 1..50i64, step in 1..9i64, room in 0..300i64, stored in -5..200i64, count in 1..40u32,
        ) {
            let max = start + room;
            let counted: Vec<i64> = (stored + 1..=max)
                .filter(|id| (id - start) % step == 0)
                .take(count as usize)
                .collect();
            let expected = (counted.len() == count as usize).then_some(counted);
            let taken = Stride::new(start, step, max).unwrap().take(stored, count);
            prop_assert_eq!(taken.ok().map(|segment| segment.ids().collect::<Vec<_>>()), expected);
        }
    }

    #[test]
    fn the_largest_bigint_is_issued_and_nothing_after_it() {
        assert_eq!(
            Stride::DEFAULT.take(i64::MAX - 1, 1).unwrap().first,
            i64::MAX
        );
        assert_eq!(Stride::DEFAULT.take(i64::MAX - 1, 2), Err(Exhausted));
        assert_eq!(Stride::DEFAULT.take(i64::MAX, 1), Err(Exhausted));
    }
}
