//! The state tables and the ID procedures as a script for the `mysql` client.

use super::{
    MARK,
    objects::{Kind, Object, STANDALONE},
};
use crate::db::{Text, session::SQL_MODE};

/// `ending` holds further statements. Without `replaces_procedures`, a procedure that exists stays.
pub fn script(replaces_procedures: bool, ending: &str) -> String {
    let version = env!("CARGO_PKG_VERSION");
    let statement = |object| statement(object, replaces_procedures);
    let objects: String = STANDALONE.iter().map(statement).collect();
    // A procedure keeps the mode that it was created under, so this is the one that `migrate` has.
    format!(
        "-- The state tables and ID procedures of idmill {version}.\n\n\
         SET NAMES utf8mb4;\n\
         SET @idmill_mode = @@sql_mode, sql_mode = '{SQL_MODE}';\n\n\
         {objects}{ending}COMMIT;\n\
         SET sql_mode = @idmill_mode;"
    )
}

fn statement(object: &Object, replaces_procedures: bool) -> String {
    let (name, sql) = (object.name, object.sql.trim());
    let table = format!(
        "SELECT 1 FROM information_schema.tables\n  \
         WHERE table_schema = DATABASE() AND table_name = '{name}'"
    );
    let only_if = |condition: String| -> String {
        format!(
            "SET @idmill_sql = IF({condition}, {}, 'DO 0');\n\
             PREPARE idmill FROM @idmill_sql;\nEXECUTE idmill;\nDEALLOCATE PREPARE idmill;\n\n",
            Text(sql)
        )
    };
    match object.kind {
        Kind::Table | Kind::SharedTable => format!("{sql};\n\n"),
        Kind::Rows => only_if(format!("EXISTS ({table} AND table_comment LIKE '{MARK}%')")),
        Kind::View => only_if(format!("NOT EXISTS ({table})")),
        Kind::Procedure if replaces_procedures => {
            format!(
                "DROP PROCEDURE IF EXISTS {name};\n{}",
                statement(object, false)
            )
        }
        Kind::Procedure => format!("DELIMITER $$\n{sql}$$\nDELIMITER ;\n\n"),
    }
}
