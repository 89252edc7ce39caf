//! Adds to a plan how each table of the set is built and swapped, which needs its definition.

use super::survey::Survey;
use crate::{
    db::{Conn, Ident, TableName},
    error::Result,
    rewrite::{
        self,
        plan::{Names, Plan, Swap},
    },
    table::{Definition, definition::Role},
    work::Report,
};

/// Whether the shadow's CHECKs could not have their names in the table's own schema.
pub async fn needs_staging(conn: &mut Conn, table: &TableName) -> Result<bool> {
    if !conn.dialect().has_schema_wide_check_names() {
        return Ok(false);
    }
    let definition = Definition::read(conn, table).await?;
    Ok(definition.with_role(Role::Check).next().is_some())
}

/// Where the table's shadow is built if it needs staging. A schema's tables share one.
pub fn staging_schema(survey: &Survey, names: &Names, table: &TableName) -> Ident {
    let first = (survey.graph.set.iter()).position(|(other, _)| other.schema == table.schema);
    names.staging_schema(first.unwrap_or_default())
}

pub async fn add(
    conn: &mut Conn,
    survey: &Survey,
    plan: &mut Plan,
    report: &mut Report,
) -> Result<()> {
    for member in (plan.members.iter_mut()).filter(|member| survey.graph.swaps(&member.name)) {
        let table = survey.table(&member.name)?;
        let name = &table.name;
        // A FULLTEXT index added later would rebuild the table.
        let early = table.indexes.iter().filter(|index| {
            index.name == member.key.index
                || index.is_fulltext
                || index.name.as_str() == "FTS_DOC_ID_INDEX"
        });
        member.swap = Some(Swap {
            landing: member.shadow.clone(),
            kept: plan.names.kept(name, member.id),
            definition: Definition::read(conn, name).await?,
            early_indexes: early.map(|index| index.name.clone()).collect(),
            triggers: survey.triggers.get(name).cloned().unwrap_or_default(),
            ended: Vec::new(),
            attachment: None,
        });
        if !member.key.is_indexed() {
            report.warnings.push(format!(
                "{} has no key, and no index that the job can use. It is copied in one statement, and \
                 {} whole for each batch of changes. If it is large, add a key first.",
                name.label(),
                if member.key.names().is_empty() { "again" } else { "read" }
            ));
        }
        if needs_staging(conn, name).await? {
            member.shadow.schema = staging_schema(survey, &plan.names, name);
        }
        for index in rewrite::plan_computing(conn, &survey.conventions, table, member).await? {
            report.warnings.push(format!(
                "The server cannot search the index {} of {} for one row, so its entries are \
                 built afresh and not verified.",
                index.label(),
                name.label()
            ));
        }
    }
    Ok(())
}
