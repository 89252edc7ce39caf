//! Which column a rekey replaces.

use crate::{
    error::{Code, Failure},
    jobs::preflight::find_column,
    table::{Column, Family, Table},
};

/// The column that the spec names, or else the primary key.
pub fn choose<'a>(table: &'a Table, name: Option<&str>) -> Result<&'a Column, Failure> {
    let column = match name {
        Some(name) => named(table, name)?,
        None => primary(table)?,
    };
    let is_replaceable = matches!(
        column.family(),
        Family::Integer | Family::Text | Family::Binary
    );
    if is_replaceable || column.data_type == "uuid" {
        return Ok(column);
    }
    Err(Code::UnsupportedTable.because(format!(
        "the key {} is {}; only integer, string and binary keys can be replaced",
        table.name.column_label(&column.name),
        column.column_type
    )))
}

fn primary(table: &Table) -> Result<&Column, Failure> {
    let unsupported = |why: String| Code::UnsupportedTable.because(why);
    let label = table.name.label();
    let index = (table.primary_key()).ok_or_else(|| {
        unsupported(format!(
            "{label} has no primary key to replace; name a unique column in key"
        ))
    })?;
    let mut columns = table.columns.iter();
    columns
        .find(|column| index.is_on(&column.name))
        .ok_or_else(|| {
            unsupported(format!(
                "the primary key of {label} is not one whole column"
            ))
        })
}

fn named<'a>(table: &'a Table, name: &str) -> Result<&'a Column, Failure> {
    let column = find_column(table, name)?;
    match table.key_on(&column.name) {
        Some(_) => Ok(column),
        None => Err(Code::UnsupportedTable.because(format!(
            "the key {} must be NOT NULL, and have a visible unique index on the whole of it alone",
            table.name.column_label(&column.name)
        ))),
    }
}
