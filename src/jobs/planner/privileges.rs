//! Refuses a rekey whose statements the server would not allow.

use super::{survey::Survey, swaps};
use crate::{
    db::{Conn, Ident},
    error::{Code, Result},
    rewrite::{
        needs::{Reach, want_to_alter},
        plan::Names,
    },
    table::{ForeignKey, Privilege},
    work::{Needs, Objections, Place, Work},
};

pub async fn check_for_map(
    work: &Work<'_>,
    conn: &mut Conn,
    survey: &Survey,
    objections: &mut Objections,
) -> Result<()> {
    use Privilege::{Create, Drop, Insert, Select};
    let mut needs = Needs::default();
    let home = conn.server().home()?.clone();
    needs.add(Place::Schema(home), &[Select, Insert, Create, Drop]);
    for table in survey.tables.keys() {
        needs.add(Place::Table(table.clone()), &[Select]);
    }
    (needs.require(work.context, conn, objections).await).map(drop)
}

pub async fn check_for_tables(
    work: &Work<'_>,
    conn: &mut Conn,
    survey: &Survey,
    names: &Names,
    objections: &mut Objections,
) -> Result<()> {
    let reach = Reach {
        own: names.log.sibling("id_migrations"),
        held: survey.tables.keys().cloned().collect(),
        members: survey.graph.members(),
        staging: staging_schemas(conn, survey, names).await?,
        triggers: survey.triggers.values().flatten().collect(),
    };
    let shortfall = (reach.needs().require(work.context, conn, objections)).await?;
    let account = &shortfall.account;
    if let Some(want) = (survey.altered()).find_map(|table| want_to_alter(conn.server(), table)) {
        let message = format!("the account {account} needs {want}");
        objections.add(Code::NotAllowed, message);
    }
    if shortfall.lacks_process {
        return Ok(());
    }
    for (table, _) in survey.set() {
        let seen = survey
            .graph
            .own_keys
            .iter()
            .filter(|key| key.parent == table.name);
        let hidden = ForeignKey::hidden(conn, &table.name, seen.count()).await?;
        if let Some(all) = hidden {
            objections.unsupported(format!(
                "a foreign key into {} is in a schema that the account {account} cannot see or alter \
                 (InnoDB lists {}); grant it there too",
                table.name.label(),
                all.join(", ")
            ));
        }
    }
    Ok(())
}

async fn staging_schemas(conn: &mut Conn, survey: &Survey, names: &Names) -> Result<Vec<Ident>> {
    let mut schemas = Vec::new();
    for (table, _) in survey.set() {
        let schema = swaps::staging_schema(survey, names, &table.name);
        if !schemas.contains(&schema)
            && table.objection().is_none()
            && swaps::needs_staging(conn, &table.name).await?
        {
            schemas.push(schema);
        }
    }
    Ok(schemas)
}
