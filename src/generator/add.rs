//! Defining a generator.

use super::{Generator, Kind, Name, kind::insert_sql, registry, snowflake, ticket};
use crate::{
    db::Conn,
    error::{Code, Error, Result},
    ids::{Layout, WorkerId},
};

fn refusal(message: String) -> Error {
    Code::InvalidRequest.because(message).into()
}

/// Defines the generator, or does nothing if it has that very definition. Returns warnings.
pub async fn add(conn: &mut Conn, name: &Name, kind: &Kind) -> Result<Vec<String>> {
    let others = registry::definitions(conn).await?;
    if let Some(existing) = others.iter().find(|other| other.name == *name) {
        if existing.kind == *kind {
            return Ok(Vec::new());
        }
        return Err(refusal(format!(
            "generator {name} already exists ({}), and a definition never changes; \
             choose another name",
            existing.kind
        )));
    }
    let warnings = compare(name, kind, &others)?;
    let bare = registry::find_all(conn, &[name])
        .await?
        .remove(name)
        .transpose()?;
    let name = bare.as_ref().map_or(name, |counter| &counter.name);
    let state = match (kind, &bare) {
        (Kind::Counter { stride }, Some(_)) if stride.step() == 1 => format!(
            "UPDATE auto_id SET id = GREATEST(id, {}) WHERE id_name = {};",
            stride.start() - 1,
            name.text()
        ),
        (_, Some(_)) => {
            return Err(refusal(format!(
                "{name} is already a counter with step 1 in auto_id, and that never changes; \
                 choose another name"
            )));
        }
        (Kind::Counter { stride }, None) => {
            check_name_fits(conn, name).await?;
            let stored = stride.start() - 1;
            format!(
                "INSERT INTO auto_id (id_name, id) VALUES ({}, {stored});",
                name.text()
            )
        }
        (Kind::Snowflake { layout, worker }, None) => {
            let now = snowflake::clock(conn).await?;
            if !(0..=layout.max_worker().0).contains(&worker.0) {
                let max = layout.max_worker();
                return Err(refusal(format!(
                    "worker {worker} is outside this layout's 0 to {max}"
                )));
            }
            if !(layout.epoch_ms()..=layout.last_milli()).contains(&now) {
                return Err(refusal(format!(
                    "the layout {layout} does not cover the present time, Unix ms {now}"
                )));
            }
            snowflake::insert_state(*worker)
        }
        (Kind::Ticket { table, .. }, None) => {
            ticket::read(conn, table).await.map(|_| String::new())?
        }
    };
    let definition = insert_sql(name, kind);
    conn.exec(&format!("START TRANSACTION; {definition}; {state} COMMIT"))
        .await?;
    Ok(warnings)
}

/// Statements that define a generator in the default layout, unless its name or worker is taken.
pub fn script(name: &Name, worker: WorkerId) -> String {
    let layout = Layout::DEFAULT;
    let definition = insert_sql(name, &Kind::Snowflake { layout, worker });
    let state = snowflake::insert_state(worker);
    format!("{definition}\n  ON DUPLICATE KEY UPDATE name = name;\n{state}\n")
}

/// Refuses a state row that another generator owns, and warns where IDs could coincide.
fn compare(name: &Name, kind: &Kind, others: &[Generator]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for other in others {
        let taken = |what: String| -> Error {
            refusal(format!(
                "{what} already belongs to generator {}",
                other.name
            ))
        };
        match (kind, &other.kind) {
            (Kind::Snowflake { worker, .. }, Kind::Snowflake { worker: theirs, .. })
                if worker == theirs =>
            {
                return Err(taken(format!("worker {worker}")));
            }
            (Kind::Snowflake { layout, .. }, Kind::Snowflake { layout: theirs, .. })
                if layout != theirs =>
            {
                warnings.push(format!(
                    "{name} and {} differ in layout or epoch, so they can issue the same ID; \
                     never mix their IDs in one column",
                    other.name
                ));
            }
            (Kind::Ticket { table, .. }, Kind::Ticket { table: theirs, .. }) if table == theirs => {
                return Err(taken(format!("the table {}", table.label())));
            }
            _ => {}
        }
    }
    Ok(warnings)
}

async fn check_name_fits(conn: &mut Conn, name: &Name) -> Result<()> {
    let width: usize = conn
        .one(
            "SELECT character_maximum_length FROM information_schema.columns
             WHERE table_schema = DATABASE() AND table_name = 'auto_id' AND column_name = 'id_name'",
        )
        .await?;
    if name.as_str().len() > width {
        return Err(refusal(format!(
            "{name} is longer than the {width} characters that auto_id.id_name holds"
        )));
    }
    Ok(())
}
