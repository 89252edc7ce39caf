//! Finds the old IDs that references hold after a cut-over, as an `UPDATE` can bring them back.

use crate::{
    db::{Conn, TableName},
    error::{Result, number},
    rewrite::{
        documents, lasting,
        map::orphans::SHOWN,
        plan::{Form, Map, Member, Plan, Rewrite},
        sql,
    },
    table::Family,
};

pub struct Remains<'a> {
    pub table: &'a TableName,
    pub rewrite: &'a Rewrite,
    /// For people to read.
    pub examples: Vec<String>,
}

/// Reads each column that could hold one of the map's old IDs. A column that has gone is passed over.
pub async fn find<'a>(conn: &mut Conn, plan: &'a Plan, map: &Map) -> Result<Vec<Remains<'a>>> {
    let (spans, mut found) = (lasting::of_map(conn, map, None).await?, Vec::new());
    for member in &plan.members {
        for rewrite in
            (member.rewrites.iter()).filter(|own| own.map == map.id && is_open(plan, member, own))
        {
            let examples = match rewrite.form.is_document() {
                true => documents::find_old(conn, plan, (member, rewrite), &spans).await,
                false => {
                    conn.rows(&sql::stale::find_remaining(
                        plan,
                        (member, rewrite),
                        &spans,
                        SHOWN,
                    ))
                    .await
                }
            };
            match examples {
                Err(error)
                    if matches!(
                        error.number(),
                        Some(
                            number::NO_SUCH_TABLE
                                | number::NO_SUCH_COLUMN
                                | number::NO_SUCH_DATABASE
                        )
                    ) => {}
                Ok(examples) if examples.is_empty() => {}
                examples => found.push(Remains {
                    table: &member.name,
                    rewrite,
                    examples: examples?,
                }),
            }
        }
    }
    Ok(found)
}

/// Whether it is a reference that neither its type nor a foreign key keeps old IDs out of.
fn is_open(plan: &Plan, member: &Member, rewrite: &Rewrite) -> bool {
    let (map, name) = (&plan.maps[rewrite.map], &rewrite.column.name);
    let is_key = map.key.member == Some(member.id) && map.key.column.name == *name;
    let mut keys = plan
        .foreign_keys
        .iter()
        .filter(|key| key.child == member.name);
    let is_tied = keys.any(|key| key.columns.iter().any(|own| own.matches(name)));
    let has_room = rewrite.afterwards().form != Form::Integer
        || (map.key.column.family() == Family::Integer && rewrite.new_column.is_none());
    !is_key && !is_tied && has_room
}
