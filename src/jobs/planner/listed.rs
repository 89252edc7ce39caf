//! Reads a listed reference against its table and its key: in which rows, and in what form. Pure.

use super::reference::{Reference, Values};
use crate::{
    db::Ident,
    rewrite::plan::{Condition, Form, MapId, Referring, Rewrite},
    table::{Column, Family, Table},
};

/// Their texts come back from UTF-8 as they were.
const ROUND_TRIPS: [&str; 8] = [
    "ascii", "latin1", "ucs2", "utf16", "utf32", "utf8", "utf8mb3", "utf8mb4",
];

/// What is wrong, and the field of the reference that it is in.
pub type Mistake = (&'static str, String);

/// A column in which every value is an ID. Its new type is settled later.
pub fn plain(column: &Column, map: MapId) -> Rewrite {
    Rewrite {
        column: column.clone(),
        map,
        rows: Referring::All,
        form: Form::Integer,
        new_type: column.column_type.clone(),
        new_column: None,
        translates_stale: false,
        keeps_counter: false,
        keep: Vec::new(),
    }
}

pub fn rewrite(
    reference: &Reference,
    (table, column): (&Table, &Column),
    (map, key): (MapId, &Column),
) -> Result<Rewrite, Mistake> {
    let conditions = reference.condition.iter().flatten();
    let conditions = conditions.map(|(name, values)| condition(table, name, values));
    let conditions: Result<Vec<Condition>, String> = conditions.collect();
    let rows = match conditions.map_err(|why| ("where", why))? {
        conditions if conditions.is_empty() => Referring::All,
        conditions => Referring::Where(conditions),
    };
    let keep: Vec<String> = reference.keep.0.iter().flatten().cloned().collect();
    let is_partial = rows != Referring::All || !keep.is_empty();
    let form = form(reference, (table, column), key, is_partial)?;
    if form == Form::Integer {
        require_numbers(table, column, &reference.keep).map_err(|why| ("keep", why))?;
    }
    Ok(Rewrite {
        rows,
        form,
        keep,
        ..plain(column, map)
    })
}

/// `is_partial` says that some of the column's values may stay.
fn form(
    reference: &Reference,
    (table, column): (&Table, &Column),
    key: &Column,
    is_partial: bool,
) -> Result<Form, Mistake> {
    let (label, kind) = (table.name.column_label(&column.name), &column.column_type);
    // A BINARY would pad a decimal with zeros.
    let is_string = column.is_string() && column.data_type != "binary";
    let is_spelled = matches!(key.family(), Family::Integer | Family::Text);
    let (field, form) = match (&reference.separator, &reference.json, &reference.pattern) {
        (separator, _, Some(pattern)) => {
            let (pattern, separator) = (pattern.clone(), separator.clone().map(|own| own.0));
            ("pattern", Form::Pattern { pattern, separator })
        }
        (_, Some(path), _) => ("json", Form::Json { path: path.clone() }),
        (Some(separator), ..) => {
            let separator = separator.0.clone();
            ("separator", Form::List { separator })
        }
        _ if column.is_parsed_json() => {
            let why =
                format!("{label} is JSON; say where the IDs are, as in \"json\": \"$.user_id\"");
            return Err(("json", why));
        }
        _ => {
            let is_text = match key.family() {
                Family::Integer => is_string,
                Family::Text => is_partial && column.family() == Family::Text,
                _ => false,
            };
            if is_partial && !is_spelled {
                let field = if reference.keep.0.is_empty() {
                    "where"
                } else {
                    "keep"
                };
                return Err((
                    field,
                    format!(
                        "the key is {}, and {label} cannot hold both such values and new IDs; move the \
                     references into a column of their own",
                        key.column_type
                    ),
                ));
            }
            return Ok(if is_text { Form::Text } else { Form::Integer });
        }
    };
    let charset = column
        .charset
        .as_deref()
        .filter(|name| !ROUND_TRIPS.contains(name));
    let why = if !(is_string || (column.is_parsed_json() && field == "json")) {
        format!(
            "{label} is {kind}, which holds no such text; leave {field} out, or name another column"
        )
    } else if !is_spelled {
        format!(
            "the key is {}, which a text cannot hold as it is; leave this reference out, and translate \
             it through the map",
            key.column_type
        )
    } else if let Some(charset) = charset {
        format!("{label} is in {charset}, whose bytes may not survive; convert it to utf8mb4 first")
    } else {
        return Ok(form);
    };
    Err((field, why))
}

fn condition(table: &Table, name: &str, values: &Values) -> Result<Condition, String> {
    let column = Ident::checked(name)
        .ok()
        .and_then(|name| table.column(&name));
    let column = column.ok_or_else(|| {
        format!(
            "{} has no column {name:.100?}; name a column of that table, with the values that \
             referring rows have in it",
            table.name.label()
        )
    })?;
    let label = table.name.column_label(&column.name);
    if !(column.is_string() || column.is_whole_number() || column.family() == Family::Coded) {
        let kind = &column.column_type;
        return Err(format!(
            "{label} is {kind}; use an integer, string or ENUM column"
        ));
    }
    if values.0.is_empty() {
        return Err(format!(
            "no row would refer, since {label} has an empty list; give a value"
        ));
    }
    require_numbers(table, column, values)?;
    Ok(Condition {
        column: column.clone(),
        values: values.0.clone(),
    })
}

fn require_numbers(table: &Table, column: &Column, values: &Values) -> Result<(), String> {
    let mut values = values.0.iter().flatten();
    match values.find(|value| column.is_whole_number() && value.parse::<i128>().is_err()) {
        Some(value) => Err(format!(
            "{} is {} and cannot hold {value:.100?}; give a whole number",
            table.name.column_label(&column.name),
            column.column_type
        )),
        None => Ok(()),
    }
}
