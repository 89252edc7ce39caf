//! Referring values that no parent row has: which may stay as they are, and the refusal of the rest.

use crate::{
    db::{Conn, join},
    error::{Code, Failure, Result},
    rewrite::{
        plan::{Member, Plan, Rewrite},
        sql,
    },
    table::Family,
};

/// How many values a refusal names.
const SHOWN: usize = 5;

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
    let map = &plan.maps[rewrite.map];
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
        map.keeps_orphans() && value.parse().is_ok_and(|number| range.contains(&number))
    };
    let refused: Vec<&String> = values.iter().filter(|value| !is_kept(value)).collect();
    if refused.is_empty() {
        return None;
    }
    let cure = match (map.keeps_orphans(), map.key.column.family()) {
        (true, _) => format!(
            "since only {} to {} can be kept",
            range.start(),
            range.end()
        ),
        (false, Family::Integer) => "or set orphans to keep".into(),
        (false, _) => format!(
            "since only integers can be kept in a {} column",
            rewrite.new_type
        ),
    };
    let more = if refused.len() > SHOWN {
        " and more"
    } else {
        ""
    };
    Some(Code::Orphans.because(format!(
        "{} holds values that no row of {} has: {}{more}; repair those rows, {cure}",
        member.name.column_label(&rewrite.column.name),
        plan.parent(map).name.label(),
        join(refused.iter().take(SHOWN), ", "),
    )))
}
