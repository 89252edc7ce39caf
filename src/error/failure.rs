//! A job's failure: a stable code and a sentence.

/// The values of `id_jobs.error_code`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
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
        match self {
            Self::UnknownGenerator => "unknown_generator",
            Self::UnusableGenerator => "unusable_generator",
            Self::InvalidRequest => "invalid_request",
            Self::NotAllowed => "not_allowed",
            Self::Exhausted => "exhausted",
            Self::UnsupportedTable => "unsupported_table",
            Self::Orphans => "orphans",
            Self::VerificationFailed => "verification_failed",
            Self::SchemaChanged => "schema_changed",
            Self::DatabaseError => "database_error",
        }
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
