//! A table job's plan and outcome, as stored in `id_jobs.report` and shown to people.

use std::fmt;

use indicatif::{HumanBytes, HumanCount};
use serde::{Deserialize, Serialize};

use crate::settings::CaptureMode;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub summary: String,
    pub tables: Vec<TableReport>,
    /// Tables that are not copied, and whose writers the gate also stops.
    pub neighbours: Vec<String>,
    /// How changes are captured, if they are. Never `Auto`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<CaptureMode>,
    /// Why that is not the binary log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture_reason: Option<String>,
    pub disk_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_pause_ms: Option<u32>,
    /// Whether statements wait through that pause, and do not fail.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_waits: bool,
    pub warnings: Vec<String>,
    /// What probably refers to a key and is not translated, each as a spec would list it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlisted: Vec<String>,
    /// Why the job was refused.
    pub problems: Vec<String>,
    pub outcome: Vec<String>,
    /// Definitions that a swap has left otherwise than expected.
    pub differences: Vec<String>,
    pub gate_closed_ms: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TableReport {
    pub name: String,
    pub estimated_rows: u64,
    pub columns: Vec<String>,
}

/// What a table job that is done has to show.
pub struct Outcome {
    pub rows: u64,
    pub report: Report,
}

impl Report {
    pub fn of(value: Option<&serde_json::Value>) -> Self {
        value
            .and_then(|value| Self::deserialize(value).ok())
            .unwrap_or_default()
    }

    pub fn unlisted_warning(&self) -> Option<String> {
        match self.unlisted.len() {
            0 => None,
            1 => Some("1 likely reference is not listed, and keeps its old IDs.".into()),
            count => Some(format!(
                "{count} likely references are not listed, and keep their old IDs."
            )),
        }
    }

    /// What the user must put right although the job is done.
    pub fn complaint(&self) -> Option<String> {
        (!self.differences.is_empty()).then(|| {
            format!(
                "after the swap {}; put that right by hand",
                self.differences.join("; ")
            )
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        let width = self
            .tables
            .iter()
            .map(|table| table.name.chars().count())
            .max()
            .unwrap_or(0);
        let row = |table: &TableReport| -> String {
            let rows = HumanCount(table.estimated_rows).to_string();
            let start = format!("{:width$}  {rows:>13} rows", table.name);
            match table.columns.join(", ") {
                line if line.chars().count() <= 80 => format!("{start}  {line}"),
                _ => format!("{start}\n    {}", table.columns.join("\n    ")),
            }
        };
        if !self.tables.is_empty() {
            f.write_str("\n\nChanges (row counts are estimates)")?;
        }
        self.tables
            .iter()
            .try_for_each(|table| write!(f, "\n  {}", row(table)))?;
        let mut needs = Vec::new();
        if self.disk_bytes > 0 {
            let bytes = HumanBytes(self.disk_bytes);
            needs.push(format!(
                "About {bytes} of disk, and as much again in the binary log."
            ));
        }
        needs.extend(self.estimated_pause_ms.map(|millis| {
            let seconds = f64::from(millis) / 1000.0;
            let effect = match self.only_waits {
                true => "statements wait",
                false => "writes fail and reads wait",
            };
            format!(
                "About {seconds:.1} s at the cut-over in which {effect}, once the \
                 tables' running transactions have ended."
            )
        }));
        let reads_log = self.capture == Some(CaptureMode::Binlog);
        if !self.neighbours.is_empty() {
            let what = match reads_log {
                true => "A short pause of writes",
                false => "Triggers, and a short pause of writes,",
            };
            needs.push(format!("{what} on {}.", self.neighbours.join(", ")));
        }
        let capture = Vec::from_iter(match &self.capture_reason {
            Some(why) => Some(format!("By triggers, since {why}.")),
            None => reads_log.then(|| "From the binary log.".to_owned()),
        });
        let unlisted = format!(
            "Likely references that are not listed: {}",
            self.unlisted.len()
        );
        for (title, items) in [
            ("Capture", &capture),
            ("Needs", &needs),
            ("Warnings", &self.warnings),
            (unlisted.as_str(), &self.unlisted),
            ("Refused", &self.problems),
            ("Outcome", &self.outcome),
            ("Not as expected", &self.differences),
        ] {
            if !items.is_empty() {
                write!(f, "\n\n{title}")?;
            }
            let style = textwrap::Options::new(100)
                .initial_indent("  - ")
                .subsequent_indent("    ");
            let style = style
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
            items
                .iter()
                .try_for_each(|item| write!(f, "\n{}", textwrap::fill(item, &style)))?;
        }
        Ok(())
    }
}
