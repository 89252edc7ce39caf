//! The triggers that stay on the new tables: an attachment, and until `job clean` the translation of
//! old IDs. All fire on `INSERT` alone, since any other would change some of the application's answers.

use std::{cell::RefCell, collections::BTreeSet, ops::RangeInclusive, time::Duration};

use typed_index_collections::TiVec;

use super::{
    lull::Lull,
    map::origin,
    plan::{Map, MapId, Member, Plan, Swap},
    sql,
};
use crate::{
    db::{Conn, Database, Evaluation, Ident, TableName, Text, join},
    error::{Error, Result},
    queue::holds,
    table::{Family, Table},
    work::Work,
};

/// For each map, the ranges that hold its old IDs. Only a value within them costs a look-up. The swap needs
/// them when it has tables locked, so the attempt before it reads them.
#[derive(Default)]
pub struct Spans(RefCell<Option<TiVec<MapId, Vec<RangeInclusive<i128>>>>>);

impl Spans {
    /// Call after the last replay, with no table locked.
    pub async fn read(&self, conn: &mut Conn, plan: &Plan) -> Result<()> {
        let mut spans = TiVec::new();
        for map in plan.maps.iter().filter(|_| plan.names.stale.is_some()) {
            let last = (origin::generator(conn, map).await?).map(|generator| generator.max_id());
            spans.push(of_map(conn, map, last).await?);
        }
        self.0.replace(Some(spans));
        Ok(())
    }

    /// For a swap that is resumed.
    pub async fn read_if_unknown(&self, conn: &mut Conn, plan: &Plan) -> Result<()> {
        let is_known = self.0.borrow().is_some() || plan.names.stale.is_none();
        if is_known {
            Ok(())
        } else {
            self.read(conn, plan).await
        }
    }

    pub fn for_rehearsal(plan: &Plan) -> Self {
        Self(RefCell::new(Some(
            plan.maps.iter().map(|_| vec![1..=1]).collect(),
        )))
    }
}

/// Old IDs may lie both below the new ones and above `last`, the last that there can be.
pub async fn of_map(
    conn: &mut Conn,
    map: &Map,
    last: Option<i64>,
) -> Result<Vec<RangeInclusive<i128>>> {
    let last = last.filter(|_| map.key.column.family() == Family::Integer);
    let (last, mut spans) = (last.unwrap_or(i64::MAX).into(), Vec::new());
    let most = map
        .below
        .map_or(u64::MAX.into(), |below| i128::from(below) - 1);
    for range in [i64::MIN.into()..=most.min(last), last + 1..=most] {
        if let (Some(least), Some(most)) = conn.one(&sql::stale::span(map, &range)).await? {
            spans.push(least..=most);
        }
    }
    Ok(spans)
}

/// All that the member gets.
pub fn names(plan: &Plan, member: &Member, swap: &Swap) -> Vec<Ident> {
    let translating =
        (plan.maps.iter()).filter_map(|map| sql::stale::trigger_name(plan, map, member));
    let attaching = (swap.attachment.iter()).flat_map(|own| own.trigger_names(&member.name));
    translating.chain(attaching).collect()
}

/// Call before the user's triggers are created, so that those see new IDs. The member is now called
/// `table`, and has the triggers `present`.
pub async fn translate(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    (member, table, present): (&Member, &TableName, &[Ident]),
    spans: &Spans,
) -> Result<()> {
    let is_due = |map: &Map| -> bool {
        sql::stale::trigger_name(plan, map, member).is_some_and(|name| !present.contains(&name))
    };
    if !plan.maps.iter().any(is_due) {
        return Ok(());
    }
    let spans = spans.0.borrow().clone().unwrap_or_default();
    let columns = (Table::read(conn, table).await?).map_or_else(Vec::new, |table| table.columns);
    for (map, spans) in plan.maps.iter().zip(&spans).filter(|(map, _)| is_due(map)) {
        let on = (member, table, columns.as_slice());
        if let Some(create) = sql::stale::create_trigger((plan, conn.dialect()), (map, spans), on) {
            (work.ddl_under(conn, Some(&Evaluation::for_own_triggers()), &create)).await?;
        }
    }
    Ok(())
}

/// Call after the user's triggers are created, none of which may fire between these two.
pub async fn attach(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    (member, table, present): (&Member, &TableName, &[Ident]),
    first_after: Option<&Ident>,
) -> Result<()> {
    let Some(planned) = member
        .swap
        .as_ref()
        .and_then(|swap| swap.attachment.as_ref())
    else {
        return Ok(());
    };
    let tables = (&member.name, table);
    let creates = planned
        .statements(conn, tables, first_after, &plan.names.tag)
        .await?;
    for (name, create) in planned.trigger_names(&member.name).iter().zip(creates) {
        if !present.contains(name) {
            (work.ddl_under(conn, Some(&Evaluation::for_attachments()), &create)).await?;
        }
    }
    Ok(())
}

/// Takes the job's translation off whichever tables have it now, and returns the triggers' names.
pub async fn end_translation(
    database: &Database,
    conn: &mut Conn,
    plan: &Plan,
) -> Result<Vec<String>> {
    let mut dropped = Vec::new();
    let triggers = find_translation(conn, plan).await?;
    for (table, _) in &triggers {
        if let Some(job) = holds::holder(conn, table).await? {
            return Err(Error::Later(format!(
                "job {job} holds {}, and would fail if its triggers changed; let it end, or cancel it",
                table.label()
            )));
        }
    }
    for own in triggers.chunk_by(|a, b| a.0 == b.0) {
        let (table, mut lull) = (std::slice::from_ref(&own[0].0), Lull::default());
        loop {
            match lull
                .lock(database, conn, plan, (table, Duration::from_secs(1)))
                .await
            {
                Ok(false) => {}
                Err(error) if error.is_transient() => {
                    let table = own[0].0.label();
                    return Err(Error::Later(format!(
                        "another session keeps {table} in use; try again: {error}"
                    )));
                }
                // Dropping a trigger needs no grant to lock its table.
                _ => break,
            }
        }
        for (_, trigger) in own {
            conn.exec(&sql::objects::drop_trigger(trigger)).await?;
            dropped.push(format!("trigger {}", trigger.label()));
        }
        conn.unlock_tables().await;
    }
    Ok(dropped)
}

/// The triggers of the job's translation that exist, each after its table and in the order of those.
pub async fn find_translation(conn: &mut Conn, plan: &Plan) -> Result<Vec<(TableName, TableName)>> {
    if plan.names.stale.is_none() {
        return Ok(Vec::new());
    }
    let schemas = BTreeSet::from_iter(plan.swapped().map(|(member, _)| &member.name.schema));
    let rows: Vec<(Ident, Ident, Ident)> = conn
        .rows(&format!(
            "SELECT event_object_schema, event_object_table, trigger_name FROM information_schema.triggers
             WHERE event_object_schema IN ({}) AND LOCATE({}, trigger_name) = 1 ORDER BY 1, 2, 3",
            join(schemas.iter().map(|schema| schema.text()), ", "),
            Text(&plan.names.translation_prefix())
        ))
        .await?;
    let named = |(schema, table, trigger): (Ident, Ident, Ident)| -> (TableName, TableName) {
        let table = TableName { schema, table };
        (table.clone(), table.sibling(trigger.as_str()))
    };
    Ok(rows.into_iter().map(named).collect())
}
