//! What a trigger says of itself, so that it can be understood where idmill's database is missing.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    error::{Code, Failure},
    generator::{Generator, Kind, Name},
    ids::{Layout, WorkerId},
};

const START: &str = "idmill attached: ";

/// The generator that a table is attached to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Source {
    pub name: Name,
    pub layout: Layout,
    pub worker: WorkerId,
}

impl Source {
    pub fn of(generator: &Generator) -> Result<Self, Failure> {
        let name = generator.name.clone();
        match generator.kind {
            Kind::Lockfree { layout, worker } => Ok(Self {
                name,
                layout,
                worker,
            }),
            ref other => Err(Code::InvalidRequest.because(format!(
                "{name} is a {} generator, which cannot issue IDs inside a transaction; add one \
                 with `idmill generator add NAME --kind lockfree --worker-id N`",
                other.as_str()
            ))),
        }
    }

    /// The text of a [`Label`], up to its digest.
    pub fn label_start(&self) -> String {
        format!("{START}{} ", String::from(self.clone()))
    }

    fn parse(text: &str) -> Option<Self> {
        let [name, worker, epoch, time, workers, sequence] = Vec::from_iter(text.split(' '))[..]
        else {
            return None;
        };
        let [time, workers, sequence] = [time, workers, sequence].map(|bits| bits.parse().ok());
        Some(Self {
            name: name.parse().ok()?,
            layout: Layout::new(epoch.parse().ok()?, time?, workers?, sequence?).ok()?,
            worker: WorkerId(worker.parse().ok()?),
        })
    }
}

impl From<Source> for String {
    fn from(
        Source {
            name,
            layout,
            worker,
        }: Source,
    ) -> Self {
        let (epoch, (time, workers, sequence)) = (layout.epoch_ms(), layout.bits());
        format!("{name} {worker} {epoch} {time} {workers} {sequence}")
    }
}

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("it is not a lockfree generator")
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Label {
    pub source: Source,
    /// Of the triggers' text, which follows from the table's definition.
    pub digest: String,
}

impl Label {
    pub fn find(body: &str) -> Option<Self> {
        let (_, rest) = body.split_once(&format!("@idmill_attached = '{START}"))?;
        let (source, digest) = rest.split('\'').next()?.rsplit_once(' ')?;
        Some(Self {
            source: Source::parse(source)?,
            digest: digest.to_owned(),
        })
    }
}

/// A string literal. A comment would be lost when a dump is loaded.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}{}'", self.source.label_start(), self.digest)
    }
}
