//! The new type of each rewritten column.

use super::{change::Change, rewrites::ID_CHARACTERS, spec::Spec, survey::Survey};
use crate::{
    db::Conn,
    error::Result,
    rewrite::plan::{Form, Rewrite},
    table::{Column, Definition, Table, capacity},
    work::Report,
};

/// A larger table is not read to see how long its texts are. It may well have a long one.
const MOST_MEASURED: u64 = 200_000;

/// Those of the columns that are the ID itself, and whether each is AUTO_INCREMENT afterwards.
pub fn settle_integers(survey: &mut Survey, spec: &Spec, change: &Change) {
    let mut uses = survey.uses.clone();
    for each in uses
        .iter_mut()
        .filter(|each| each.rewrite.form == Form::Integer)
    {
        let is_attached = survey
            .attachment(&each.table, &each.rewrite.column)
            .is_some()
            || (spec.new_rows.is_some() && survey.is_key(each));
        let rewrite = &mut each.rewrite;
        let column = &rewrite.column;
        let is_widened = matches!(change, Change::Widen);
        rewrite.keeps_counter = is_attached || (is_widened && column.is_auto_increment());
        // Values that stay, such as another table's IDs, may need the sign's bit.
        let has_stayers = !rewrite.is_plain() || matches!(change, Change::Remap { .. });
        rewrite.new_type = if is_widened && column.column_type.contains("zerofill") {
            column.column_type.replacen(&column.data_type, "bigint", 1)
        } else if (is_widened && column.is_unsigned())
            || (has_stayers && column.is_unsigned_bigint())
        {
            "BIGINT UNSIGNED".into()
        } else {
            "BIGINT".into()
        };
    }
    survey.uses = uses;
}

/// Makes room in the texts for IDs of so many digits. Call when every table can be read.
pub async fn settle_strings(
    conn: &mut Conn,
    survey: &mut Survey,
    (change, digits): (&Change, u64),
    report: &mut Report,
) -> Result<()> {
    let mut settled = Vec::new();
    for (table, columns) in survey.set() {
        for column in &columns {
            let own = survey
                .rewrites(&table.name)
                .filter(|own| own.column == *column);
            let own: Vec<&Rewrite> = own.collect();
            if own.iter().all(|rewrite| rewrite.form == Form::Integer)
                || change.has_made_room(&table.name, column)
            {
                continue;
            }
            let wanted = |length: u64| -> u64 {
                let each = own.iter().map(|own| longest(&own.form, length, digits));
                each.max().unwrap_or(length)
            };
            let growing = Vec::from_iter(columns.iter().filter(|own| own.is_string()).cloned());
            let new_type = string_type(conn, (table, column), wanted, &growing, report).await?;
            settled.push((table.name.clone(), column.clone(), new_type));
        }
    }
    for (table, column, new_type) in settled {
        let uses = survey.uses.iter_mut();
        for each in uses.filter(|each| each.table == table && each.rewrite.column == column) {
            each.rewrite.new_type.clone_from(&new_type);
        }
    }
    Ok(())
}

/// The most that a value of `length` can come to, if its IDs have one digit before and `digits` after.
fn longest(form: &Form, length: u64, digits: u64) -> u64 {
    let gap = match form {
        Form::Integer | Form::Text => return length.max(ID_CHARACTERS),
        Form::List { separator } => separator.chars().count() as u64,
        Form::Json { .. } | Form::Pattern { .. } => 1,
    };
    length + (length + gap) / (1 + gap) * digits.saturating_sub(1)
}

/// A `VARCHAR` is to hold whatever it could hold before, so that no statement of the application's
/// fails for the new IDs. A `TEXT` is seldom near its limit, and grows only for the values that it has.
async fn string_type(
    conn: &mut Conn,
    (table, column): (&Table, &Column),
    wanted: impl Fn(u64) -> u64,
    growing: &[Column],
    report: &mut Report,
) -> Result<String> {
    let unchanged = column.column_type.clone();
    let room = capacity::of(&unchanged).filter(|room| wanted(*room) > *room);
    let Some(room) = room.filter(|_| !column.data_type.starts_with("long")) else {
        return Ok(unchanged);
    };
    let length = if !capacity::is_apart(column) {
        let definition = Definition::read(conn, &table.name).await?;
        let most = capacity::most(table, &definition, column, growing);
        if most < wanted(room) {
            report.warnings.push(format!(
                "{} can be no longer than {}, for its indexes or its row's size. A value with many \
                 IDs may then not fit, and would fail the job.",
                table.name.column_label(&column.name),
                most.max(room)
            ));
        }
        most.min(wanted(room))
    } else if table.rows > MOST_MEASURED {
        wanted(room.min(u16::MAX.into()))
    } else {
        let select = format!(
            "SELECT COALESCE(MAX(LENGTH({})), 0) FROM {}",
            column.name, table.name
        );
        wanted(conn.one(&select).await?)
    };
    Ok(match length > room {
        true => capacity::type_for(column, length),
        false => unchanged,
    })
}
