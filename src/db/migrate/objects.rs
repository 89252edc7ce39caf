//! The embedded schema: one object a file, in the order of creation.

/// The schema version that this program reads and writes.
pub const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A table that only idmill has a use for.
    Table,
    /// A table that an existing installation may already have, and keeps.
    SharedTable,
    View,
    Procedure,
    /// A repeatable statement that fills the table of that name.
    Rows,
}

pub struct Object {
    pub kind: Kind,
    pub name: &'static str,
    pub sql: &'static str,
}

macro_rules! object {
    (Rows, $name:literal) => { object!(Rows, $name, "_rows") };
    ($kind:ident, $name:literal $(, $suffix:literal)?) => {
        Object {
            kind: Kind::$kind,
            name: $name,
            sql: include_str!(concat!("../../../migrations/0001/", $name, $($suffix,)? ".sql")),
        }
    };
}

pub const OBJECTS: &[Object] = &[
    object!(Table, "id_migrations"),
    object!(SharedTable, "t_snowflake_state"),
    object!(SharedTable, "auto_id"),
    object!(Table, "id_generators"),
    object!(Table, "id_jobs"),
    object!(Table, "id_job_checkpoints"),
    object!(Table, "id_job_cursors"),
    object!(Table, "id_job_claims"),
    object!(Table, "id_numbers"),
    object!(Rows, "id_numbers"),
    object!(View, "id_job_ids"),
    object!(Procedure, "id_wait"),
];
