//! A job's failure: a stable code and a sentence.

/// The values of `id_jobs.error_code`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    UnknownGenerator,
    UnusableGenerator,
    InvalidRequest,
    NotAllowed,
    Exhausted,
    UnsupportedTable,
    Orphans,
    VerificationFailed,
    SchemaChanged,
    DatabaseError,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure {
            code: self,
            message: message.into(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{message}")]
pub struct Failure {
    pub code: Code,
    /// Names the cause and the cure.
    pub message: String,
}
