//! `idmill headroom`

use serde_json::{Value, json};

use super::{App, output};
use crate::{
    db::{Ident, TableName},
    discover::{self, counted::Referrer},
    error::{Error, Result},
    inspect::headroom::{self, Key, Usage},
    table::Column,
};

/// List AUTO_INCREMENT columns by how much of their type is used, the fullest first
///
/// Under each key are the columns that refer to it and have a narrower type, since those overflow
/// first. It only reads, and can be pointed at a replica.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idmill headroom shop
  idmill headroom shop reports --json")]
pub struct Args {
    /// The schemas; references are looked for in all of them
    #[arg(value_name = "SCHEMA", required = true, value_parser = Ident::checked)]
    schemas: Vec<Ident>,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let database = app.context.database.for_reading();
    let mut conn = match database.connect().await {
        // idmill's database may not exist, or be closed to this account.
        Err(Error::Config(_)) => database.without_schema().connect().await?,
        outcome => outcome?,
    };
    conn.set_timeout(app.context.settings().tables.statement_timeout.0);
    let schemas = discover::find_schemas(&mut conn, &args.schemas).await?;
    let keys = headroom::survey(&mut conn, &schemas).await?;
    conn.close().await;

    let fullest = keys.iter().find(|key| key.is_worth_widening());
    if app.json {
        return output::json(&json!({
            "keys": Vec::from_iter(keys.iter().map(as_json)),
            "command": fullest.map(command),
        }));
    }
    if keys.is_empty() {
        return output::remark("no table that this account can see has an AUTO_INCREMENT column");
    }
    let headings = ["COLUMN", "TYPE", "USED", "HIGHEST", "LEFT", "NOTE"];
    output::table(headings, keys.iter().flat_map(rows).collect())?;
    let Some(key) = fullest else {
        return Ok(());
    };
    output::remark(format_args!(
        "\nReferences were found by foreign keys and names; `idmill discover {}` also reads values.\n\
         To make room:\n{}",
        target(key),
        command(key)
    ))
}

fn rows(key: &Key) -> Vec<[String; 6]> {
    let row = |label: String, column: &Column, usage: Option<Usage>, note: &str| -> [String; 6] {
        // Rounded down, so that only a full type is at 100%.
        let percent = |usage: Usage| format!("{:.1}%", (usage.share * 1000.0).floor() / 10.0);
        [
            label,
            column.column_type.clone(),
            usage.map_or("-".into(), percent),
            key.highest.to_string(),
            usage.map_or("-".into(), |usage| usage.left.to_string()),
            note.into(),
        ]
    };
    let (table, column) = (&key.counted.table, &key.counted.column);
    let note = if key.is_attached { "attached" } else { "" };
    let own = row(label(table, column), column, key.usage(), note);
    let narrower = key.narrower().into_iter().map(|(other, usage)| {
        let note = match other.is_declared {
            true => "refers to it by a foreign key",
            false => "refers to it by its name",
        };
        let label = format!("  {}", label(&other.table, &other.column));
        row(label, &other.column, Some(usage), note)
    });
    [own].into_iter().chain(narrower).collect()
}

fn as_json(key: &Key) -> Value {
    let fields = |table: &TableName, column: &Column, usage: Option<Usage>| -> Value {
        json!({
            "table": table.label(),
            "column": column.name.as_str(),
            "type": column.column_type,
            "max": column.exact_up_to().map(|max| max.to_string()),
            "left": usage.map(|usage| usage.left.to_string()),
            "used": usage.map(|usage| usage.share),
        })
    };
    let reference = |(other, usage): (&Referrer, Usage)| -> Value {
        let mut value = fields(&other.table, &other.column, Some(usage));
        value["declared"] = json!(other.is_declared);
        value
    };
    let mut value = fields(&key.counted.table, &key.counted.column, key.usage());
    value["highest"] = json!(key.highest.to_string());
    value["attached"] = json!(key.is_attached);
    value["worst"] = json!(key.worst());
    value["narrower"] = key.narrower().into_iter().map(reference).collect();
    value
}

fn label(table: &TableName, column: &Column) -> String {
    table.column_label(&column.name)
}

fn target(key: &Key) -> String {
    let table = shell_word(&key.counted.table.label());
    match key.counted.is_primary {
        true => table,
        false => format!(
            "{table} --key {}",
            shell_word(key.counted.column.name.as_str())
        ),
    }
}

fn command(key: &Key) -> String {
    let flag = |other: &Referrer| -> String {
        let column = shell_word(&label(&other.table, &other.column));
        format!(" --reference {column}")
    };
    let references: String = key.undeclared().map(flag).collect();
    format!("idmill widen {}{references}", target(key))
}

fn shell_word(text: &str) -> String {
    let is_plain = |c: char| -> bool { c.is_alphanumeric() || "_.-".contains(c) };
    match text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
