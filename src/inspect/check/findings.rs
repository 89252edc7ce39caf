//! What the checks have to say.

use serde::Serialize;

use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub verdict: Verdict,
    pub message: String,
}

pub type Outcome = Result<Vec<(Verdict, String)>>;

#[derive(Default)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    /// Records the outcome of one check, with `fine` if it has nothing to say.
    pub fn add(&mut self, check: &'static str, fine: &str, outcome: Outcome) {
        let lines = match outcome {
            Ok(lines) if lines.is_empty() => vec![(Verdict::Ok, fine.to_owned())],
            Ok(lines) => lines,
            Err(error) => vec![(Verdict::Failed, error.to_string())],
        };
        let finding = |(verdict, message)| Finding {
            check,
            verdict,
            message,
        };
        self.0.extend(lines.into_iter().map(finding));
    }
}
