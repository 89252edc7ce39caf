//! Translates the documents of some rows, for the statement that copies or verifies them next.
//!
//! They are copied into a table, where each has a digest of its old value, and are translated there.
//! That statement then finds each by the digest of what the row holds by then. If there is none, the
//! row has changed meanwhile, and so the log leads to it: a copy leaves it out, and verification
//! makes it a suspect. Trying again instead might never end for a row that is written without a pause.

use std::collections::BTreeMap;

use serde_json::json;

use super::{
    locate::{Kind, Spot},
    reading::{BATCH, Found, Reading, literals},
};
use crate::{
    db::{Bytes, Conn, TableName},
    error::{Code, Failure, Result},
    rewrite::{
        map::Extender,
        plan::{Form, Member, Plan, Rewrite},
        sql::{self, Rows, documents::Edit},
    },
    table::capacity,
};

/// Documents to a read.
const PAGE: usize = 1000;
/// Edits to a statement.
const EDITS: usize = 5000;
/// The bytes of SQL at which edits are sent.
const FULL: usize = 256 << 10;

/// A staged document: its number, its length as its column counts that, and its IDs.
type Staged = (u64, u64, Vec<Found>);

/// Call outside a transaction, on the connection that then uses them.
pub async fn stage(
    conn: &mut Conn,
    plan: &Plan,
    extender: &Extender<'_>,
    rows: Rows<'_>,
) -> Result<()> {
    let (member, columns) = (rows.member(), rows.member().documents());
    let Some(table) = (plan.names.documents.as_ref()).filter(|_| !columns.is_empty()) else {
        return Ok(());
    };
    let attempt = async |conn: &mut Conn| -> Result<Option<Failure>> {
        conn.exec(&sql::documents::clear(table)).await?;
        let mut after = 0;
        for rewrites in &columns {
            let Some(insert) = sql::documents::stage(plan, rows, rewrites) else {
                continue;
            };
            let mut left = conn.exec(&insert).await?;
            while left > 0 {
                let mut reading = Reading::new(plan, member, rewrites);
                let page = read_page(conn, table, &mut reading, after).await?;
                let Some((last, ..)) = page.last() else { break };
                (after, left) = (*last, left.saturating_sub(page.len() as u64));
                if let Some(failure) = reading.failures().next() {
                    return Ok(Some(failure));
                }
                let mut new_ids = Vec::new();
                for (rewrite, ids) in rewrites.iter().zip(reading.ids) {
                    let ids = Vec::from_iter(ids);
                    match look_up(conn, plan, extender, (member, rewrite), ids).await? {
                        Ok(found) => new_ids.push(found),
                        Err(failure) => return Ok(Some(failure)),
                    }
                }
                edit(conn, plan, table, (member, rewrites), &page, &new_ids).await?;
            }
        }
        Ok(None)
    };
    extender.with_grace(conn, attempt).await
}

async fn read_page(
    conn: &mut Conn,
    table: &TableName,
    reading: &mut Reading<'_>,
    after: u64,
) -> Result<Vec<Staged>> {
    let mut page = Vec::new();
    let read = |(number, uses, size, document): (u64, Bytes, u64, Bytes)| {
        page.push((number, size, reading.add(&uses.0, &document.0)));
    };
    let select = sql::documents::read_staged(table, after, PAGE);
    conn.for_each(&select, read).await.map(|()| page)
}

/// The new ID of each old one, or the failure due for orphans.
async fn look_up(
    conn: &mut Conn,
    plan: &Plan,
    extender: &Extender<'_>,
    (member, rewrite): (&Member, &Rewrite),
    ids: Vec<String>,
) -> Result<Result<BTreeMap<String, String>, Failure>> {
    let (map, mut new_ids) = (&plan.maps[rewrite.map], BTreeMap::new());
    for ids in ids.chunks(BATCH) {
        let literals = literals(map, ids);
        let select = sql::map::look_up(map, &literals);
        let mut found: Vec<(usize, String)> = conn.rows(&select).await?;
        while found.len() < ids.len() && !map.is_partial() {
            if let Some(failure) = extender.map_ids(conn, member, rewrite, &literals).await? {
                return Ok(Err(failure));
            }
            found = conn.rows(&select).await?;
        }
        let pair = |(position, new): (usize, String)| Some((ids.get(position)?.clone(), new));
        new_ids.extend(found.into_iter().filter_map(pair));
    }
    Ok(Ok(new_ids))
}

/// What a spot gets for its new ID. One that is no integer must be a string in JSON.
fn edit_of<'a>(plan: &Plan, rewrite: &Rewrite, spot: &'a Spot, id: &'a str) -> Edit<'a> {
    let is_text = !plan.maps[rewrite.map].gives_integers();
    let quoted =
        (is_text && matches!(rewrite.form, Form::Json { .. })).then(|| json!(id).to_string());
    Edit {
        span: spot.span.clone(),
        path: &spot.path,
        is_string: is_text || spot.kind == Kind::String,
        id,
        text: match (quoted, spot.kind) {
            (Some(quoted), Kind::String) => quoted[1..quoted.len() - 1].to_owned(),
            (quoted, _) => quoted.unwrap_or_else(|| id.to_owned()),
        },
    }
}

/// `rewrites` are the column's, and `new_ids` has a map for each.
async fn edit(
    conn: &mut Conn,
    plan: &Plan,
    table: &TableName,
    (member, rewrites): (&Member, &[&Rewrite]),
    page: &[Staged],
    new_ids: &[BTreeMap<String, String>],
) -> Result<()> {
    let (rewrite, mut statements) = (rewrites[0], String::new());
    for (number, size, found) in page {
        let edits = found.iter().filter_map(|(position, spot)| {
            let id = new_ids.get(*position)?.get(&spot.text)?;
            (*id != spot.text).then(|| edit_of(plan, rewrites[*position], spot, id))
        });
        let edits: Vec<Edit<'_>> = edits.collect();
        require_room(member, rewrite, *size, &edits)?;
        // The last go first, so that the others stay where they are.
        for edits in edits.rchunks(EDITS) {
            if statements.len() > FULL {
                send(conn, &mut statements).await?;
            }
            statements += &sql::documents::edit(table, &rewrite.column, *number, edits);
            statements += ";\n";
        }
    }
    send(conn, &mut statements).await
}

async fn send(conn: &mut Conn, statements: &mut String) -> Result<()> {
    if !statements.is_empty() {
        (conn.exec(&format!("START TRANSACTION; {statements} COMMIT"))).await?;
        statements.clear();
    }
    Ok(())
}

/// A server that is not strict would cut the value short, and only verification would tell.
fn require_room(
    member: &Member,
    rewrite: &Rewrite,
    size: u64,
    edits: &[Edit<'_>],
) -> Result<(), Failure> {
    let added: usize = edits.iter().map(|edit| edit.text.chars().count()).sum();
    let removed: usize = edits.iter().map(|edit| edit.span.len()).sum();
    let size = (size + added as u64).saturating_sub(removed as u64);
    match capacity::of(&rewrite.new_type).is_some_and(|capacity| size > capacity) {
        true => Err(Code::UnsupportedTable.because(format!(
            "a value of {} has a length of {size} with its new IDs, which is too long for {}; give \
             the column a longer type, and retry",
            member.name.column_label(&rewrite.column.name),
            rewrite.new_type
        ))),
        false => Ok(()),
    }
}
