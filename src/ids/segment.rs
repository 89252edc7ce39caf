//! A run of IDs, described by a few numbers instead of a list.

/// How one ID of a segment leads to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spacing {
    Step(i64),
    /// Consecutive within a millisecond, which holds `span` IDs; milliseconds lie `jump` apart.
    Millis {
        span: i64,
        jump: i64,
    },
}

impl Spacing {
    /// The step, span and jump, each where it applies.
    pub fn columns(self) -> (Option<i64>, Option<i64>, Option<i64>) {
        match self {
            Self::Step(step) => (Some(step), None, None),
            Self::Millis { span, jump } => (None, Some(span), Some(jump)),
        }
    }
}

/// `count` rising IDs. Whoever builds one has checked that the last fits an `i64`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Segment {
    pub first: i64,
    pub count: u32,
    pub spacing: Spacing,
}

impl Segment {
    /// ID number `n`, counted from 0. Saturates, because a stored segment may have been edited.
    pub fn nth(&self, n: u32) -> i64 {
        let (first, n) = (i128::from(self.first), i128::from(n));
        let id = match self.spacing {
            Spacing::Step(step) => first + n * i128::from(step),
            Spacing::Millis { span, jump } => {
                let span = i128::from(span.max(1));
                first + n + (first % span + n) / span * (i128::from(jump) - span)
            }
        };
        i64::try_from(id).unwrap_or(i64::MAX)
    }

    pub fn last(&self) -> i64 {
        self.nth(self.count.saturating_sub(1))
    }

    pub fn ids(self) -> impl Iterator<Item = i64> {
        (0..self.count).map(move |n| self.nth(n))
    }

    /// [`Self::nth`] as SQL over the expression `n`.
    pub fn nth_sql(&self, n: &str) -> String {
        let first = self.first;
        match self.spacing {
            Spacing::Step(step) => format!("{first} + ({n}) * {step}"),
            Spacing::Millis { span, jump } => format!(
                "{first} + ({n}) + (({n}) + {}) DIV {span} * {}",
                first % span,
                jump - span
            ),
        }
    }

    /// The ID that follows the expression `id`, as SQL.
    pub fn successor_sql(&self, id: &str) -> String {
        match self.spacing {
            Spacing::Step(step) => format!("{id} + {step}"),
            Spacing::Millis { span, jump } => {
                format!(
                    "{id} + IF(({id} + 1) MOD {span} = 0, {}, 1)",
                    jump - span + 1
                )
            }
        }
    }
}
