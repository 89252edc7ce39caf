//! The tables, views and procedures in idmill's database.

use super::{Facts, installed};
use crate::{
    released::program::Program,
    support::{Db, Flavour},
};

pub fn observe(program: &Program, flavour: Flavour) -> Facts {
    of(&installed(program, flavour))
}

/// Callers read `id_wait`'s row, which is that of `id_jobs`, and the views by position. A procedure
/// cannot gain a parameter without breaking them. Those named `idmill_*` are internal.
pub fn of(db: &Db) -> Facts {
    let facts = db.lines(
        "SELECT IF(t.table_type = 'VIEW', 'view', 'table'), CONCAT(t.table_name, ':'),
                CASE WHEN t.table_type = 'VIEW' THEN CONCAT(c.column_name, ' at ', c.ordinal_position)
                     ELSE CONCAT_WS(' ', c.column_name, REPLACE(c.data_type, 'json', 'longtext'),
                       IF(t.table_name = 'id_jobs', CONCAT('at ', c.ordinal_position), NULL)) END
         FROM information_schema.tables t
         JOIN information_schema.columns c ON c.table_name = t.table_name
         WHERE t.table_schema = DATABASE() AND c.table_schema = DATABASE();
         SELECT 'procedure', CONCAT(specific_name, ':'),
                GROUP_CONCAT(CONCAT_WS(' ', parameter_mode, parameter_name, data_type)
                             ORDER BY ordinal_position SEPARATOR ', ')
         FROM information_schema.parameters
         WHERE specific_schema = DATABASE() AND specific_name NOT LIKE 'idmill\\_%'
         GROUP BY specific_name",
    );
    facts.into_iter().collect()
}
