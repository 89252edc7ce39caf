//! The text that MySQL's catalogue shows for the default of a TIMESTAMP.
//!
//! It is in the time zone of the session that last altered the table, and ORMs read it. A job alters
//! tables in the application's zone, so a text that was stated in another must be stated again.

use serde::{Deserialize, Serialize};

use super::{Definition, Table, is_table};
use crate::{
    db::{Conn, Conventions, Evaluation, Ident, TableName, Text},
    error::Result,
};

#[derive(Serialize, Deserialize)]
pub struct StatedDefault {
    table: TableName,
    column: Ident,
    text: String,
    /// Has the offset at which the text means the default.
    pub settings: Evaluation,
}

impl StatedDefault {
    /// One column serves for the table, since any ALTER states them all.
    pub async fn read(
        conn: &mut Conn,
        table: &Table,
        conventions: &Conventions,
    ) -> Result<Option<Self>> {
        let mut timestamps = table
            .columns
            .iter()
            .filter(|column| column.is_timestamp())
            .peekable();
        if !conn.dialect().keeps_timestamp_defaults_as_text() || timestamps.peek().is_none() {
            return Ok(None);
        }
        let definition = Definition::read(conn, &table.name).await?;
        for column in timestamps {
            let Some(utc) = definition
                .column(&column.name)
                .and_then(|item| item.default())
                .filter(|text| text.starts_with('\''))
            else {
                continue;
            };
            let sql = format!(
                "SELECT column_default, TIME_FORMAT(TIMEDIFF(CAST(column_default AS DATETIME(6)), CAST({utc} AS DATETIME(6))), '%H:%i')
                 FROM information_schema.columns WHERE {} AND column_name = {}
                   AND CAST(column_default AS DATETIME(6)) <> CONVERT_TZ({utc}, '+00:00', {})",
                is_table(&table.name),
                column.name.text(),
                Text(conventions.time_zone())
            );
            if let Some((text, Some(offset))) = conn.first::<(String, Option<String>)>(&sql).await?
            {
                let sign = if offset.starts_with('-') { "" } else { "+" };
                return Ok(Some(Self {
                    table: table.name.clone(),
                    column: column.name.clone(),
                    text,
                    settings: conventions.for_altering_in(&format!("{sign}{offset}")),
                }));
            }
        }
        Ok(None)
    }

    /// It changes only the catalogue.
    pub fn restate_sql(&self) -> String {
        format!(
            "ALTER TABLE {} ALTER COLUMN {} SET DEFAULT {}, ALGORITHM = INPLACE",
            self.table,
            self.column,
            Text(&self.text)
        )
    }
}
