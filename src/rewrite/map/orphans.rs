//! Referring values that no parent row has: which may stay as they are, and the refusal of the rest.

use crate::{
    db::{Bytes, Conn, Text, join},
    error::{Code, Failure, Result},
    rewrite::{
        plan::{Form, Member, Plan, Rewrite},
        sql::{self, Rows},
    },
    table::Family,
};

/// How many values a refusal names.
pub const SHOWN: usize = 5;

/// The orphans of one column.
pub enum Found {
    None,
    Kept,
    Refused(Failure),
}

pub async fn find(
    conn: &mut Conn,
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
) -> Result<Found> {
    if let Some(failure) = find_unfit(conn, plan, member, rewrite, None).await? {
        return Ok(Found::Refused(failure));
    }
    let map = &plan.maps[rewrite.map];
    if map.is_partial() {
        return Ok(Found::None);
    }
    let examples = |outside| sql::orphans::find(plan, member, rewrite, outside, SHOWN + 1);
    let mut values: Vec<String> = conn.rows(&examples(None)).await?;
    if values.is_empty() {
        return Ok(Found::None);
    }
    if map.keeps_orphans() {
        values = conn.rows(&examples(Some(map.keepable()))).await?;
    }
    Ok(refuse(plan, member, rewrite, &values).map_or(Found::Kept, Found::Refused))
}

/// The failure due for values that no entry of the map could translate, among `rows` or in all.
pub async fn find_unfit(
    conn: &mut Conn,
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    rows: Option<Rows<'_>>,
) -> Result<Option<Failure>> {
    if plan.maps[rewrite.map].is_partial() {
        return find_stranded(conn, plan, member, rewrite, rows).await;
    }
    if let Some(find) = sql::orphans::find_unreadable(plan, member, rewrite, rows, SHOWN + 1) {
        let values: Vec<Bytes> = conn.rows(&find).await?;
        let values = values.iter().map(|value| &value.0);
        return Ok(refuse_unreadable(plan, member, rewrite, values));
    }
    let Some(find) = sql::orphans::find_miscollated(plan, member, rewrite, rows, SHOWN + 1) else {
        return Ok(None);
    };
    let (values, map): (Vec<String>, _) = (conn.rows(&find).await?, &plan.maps[rewrite.map]);
    Ok((!values.is_empty()).then(|| {
        Code::UnsupportedTable.because(format!(
            "{} and the key {} differ in collation, and match different rows for {}; repair those \
             rows, or give the column the key's collation",
            member.name.column_label(&rewrite.column.name),
            plan.key_label(map),
            some_of(&values)
        ))
    }))
}

async fn find_stranded(
    conn: &mut Conn,
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    rows: Option<Rows<'_>>,
) -> Result<Option<Failure>> {
    let Some(find) = sql::orphans::find_stranded(plan, member, rewrite, rows, SHOWN + 1) else {
        return Ok(None);
    };
    let values: Vec<String> = conn.rows(&find).await?;
    Ok((!values.is_empty()).then(|| {
        Code::Orphans.because(format!(
            "{} holds values that are neither in the map nor integers, so a BIGINT cannot hold them: {}; \
             repair those rows, or list them in the reference's keep",
            place(member, rewrite),
            some_of(&values)
        ))
    }))
}

fn some_of(values: &[String]) -> String {
    let more = if values.len() > SHOWN {
        " and more"
    } else {
        ""
    };
    format!("{}{more}", join(values.iter().take(SHOWN), ", "))
}

/// The column, and the place in it if that is not plain from the column.
fn place(member: &Member, rewrite: &Rewrite) -> String {
    let label = member.name.column_label(&rewrite.column.name);
    match &rewrite.form {
        Form::Json { path } => format!("{label} at {path}"),
        Form::Integer | Form::Text | Form::List { .. } | Form::Pattern { .. } => label,
    }
}

/// The failure due if there are any of these values, which are no IDs.
pub fn refuse_unreadable<'a>(
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    values: impl IntoIterator<Item = &'a Vec<u8>>,
) -> Option<Failure> {
    let quote = |value: &Vec<u8>| -> String { Text(&String::from_utf8_lossy(value)).to_string() };
    let (values, map) = (
        Vec::from_iter(values.into_iter().map(quote)),
        &plan.maps[rewrite.map],
    );
    let cure = match map.key.column.family() {
        Family::Integer => "list them in the reference's keep, or set orphans to keep",
        _ => "or list them in the reference's keep",
    };
    (!values.is_empty()).then(|| {
        Code::Orphans.because(format!(
            "{} holds values that cannot be read as IDs of {}: {}; repair those rows, leave them out \
             with where, {cure}",
            place(member, rewrite),
            plan.key_table(map).label(),
            some_of(&values)
        ))
    })
}

/// The failure due, unless all of these orphans may be kept.
pub fn refuse(
    plan: &Plan,
    member: &Member,
    rewrite: &Rewrite,
    values: &[String],
) -> Option<Failure> {
    let map = &plan.maps[rewrite.map];
    let range = map.keepable();
    let is_kept = |value: &str| -> bool {
        (map.keeps_orphans() || map.needs_no_parent(value))
            && value.parse().is_ok_and(|number| range.contains(&number))
    };
    let refused = Vec::from_iter(values.iter().filter(|value| !is_kept(value)).cloned());
    if refused.is_empty() {
        return None;
    }
    let cure = match (map.keeps_orphans(), map.key.column.family(), &rewrite.form) {
        (true, ..) => format!(
            "since only {} to {} can be kept",
            range.start(),
            range.end()
        ),
        _ if map.newer().is_some() => {
            "or mend IDs from before the rekey with `idmill remap`, or set orphans to keep".into()
        }
        (false, Family::Integer, _) => {
            "list those that mean none in the reference's keep, or set orphans to keep".into()
        }
        (false, _, Form::Integer) => format!(
            "since only integers can be kept in a {} column",
            rewrite.new_type
        ),
        (false, ..) => "or list them in the reference's keep".into(),
    };
    Some(Code::Orphans.because(format!(
        "{} holds values that no row of {} has: {}; repair those rows, {cure}",
        place(member, rewrite),
        plan.key_table(map).label(),
        some_of(&refused),
    )))
}
