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

/// What the ID procedures need. It also loads on MySQL 5.7.
pub const STANDALONE: &[Object] = &[
    object!(SharedTable, "t_snowflake_state"),
    object!(SharedTable, "auto_id"),
    object!(Table, "id_generators"),
    object!(SharedTable, "seq_num"),
    object!(Rows, "seq_num"),
    object!(View, "id_headroom"),
    object!(Procedure, "idmill_fail"),
    object!(Procedure, "idmill_check_session"),
    object!(Procedure, "idmill_take_snowflake"),
    object!(Procedure, "idmill_take_counter"),
    object!(Procedure, "snowflake_decode"),
    object!(Procedure, "snowflake_next_id"),
    object!(Procedure, "snowflake_take_segment"),
    object!(Procedure, "get_increment_id"),
    object!(Procedure, "take_increment_segment"),
];

const QUEUE: &[Object] = &[
    object!(Table, "id_migrations"),
    object!(Table, "id_jobs"),
    object!(Table, "id_job_checkpoints"),
    object!(Table, "id_job_cursors"),
    object!(Table, "id_job_claims"),
    object!(Table, "id_numbers"),
    object!(Rows, "id_numbers"),
    object!(View, "id_job_ids"),
    object!(Procedure, "id_wait"),
];

pub fn all() -> impl Iterator<Item = &'static Object> {
    STANDALONE.iter().chain(QUEUE)
}
