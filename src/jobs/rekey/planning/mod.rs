//! The plan phase: reads the catalogue, claims the tables, and refuses what cannot be done safely.

mod advice;
mod assemble;
mod graph;
mod key;
mod mistakes;
mod privileges;
mod refusals;

use std::collections::BTreeMap;

pub use self::assemble::plan_computing;
use self::graph::Graph;
use super::{
    plan::{Names, Plan, home_digest},
    spec::Spec,
};
use crate::{
    db::{Conn, Conventions, Ident, TableName, parse_path},
    error::{Code, Result},
    jobs::preflight::{self, invalid},
    queue::claims::Pending,
    table::{Column, ForeignKey, Table, Trigger},
    work::{Objections, Report, Work},
};

/// What the catalogue says of the tables around the key.
struct Survey {
    key: Column,
    conventions: Conventions,
    graph: Graph,
    /// The listed references that do not say which of their rows refer to the key.
    unconditional: Vec<(TableName, Ident)>,
    /// Those of the graph's tables that the account can see.
    tables: BTreeMap<TableName, Table>,
    /// The user's triggers on the set.
    triggers: BTreeMap<TableName, Vec<Trigger>>,
}

impl Survey {
    /// The tables that are swapped, and the neighbours that get a foreign key back.
    fn altered(&self) -> impl Iterator<Item = &Table> {
        self.tables.values().filter(|table| {
            let mut keys = self.graph.own_keys.iter();
            self.graph.swaps(&table.name) || keys.any(|key| key.child == table.name)
        })
    }

    /// The tables of the set that the account can see, with their mapped columns.
    fn set(&self) -> impl Iterator<Item = (&Table, Vec<Column>)> {
        self.graph.set.iter().filter_map(|(name, columns)| {
            let table = self.tables.get(name)?;
            Some((table, table.columns_named(columns)))
        })
    }
}

pub async fn plan(
    work: &Work<'_>,
    conn: &mut Conn,
    job: &Pending,
    report: &mut Report,
) -> Result<Plan> {
    let spec: Spec = preflight::read_spec(job, r#"{"table": "shop.customer"}"#)?;
    let generator = crate::work::reserving::generator(conn, &job.generator).await?;
    let root = preflight::open_table(work.context, conn, &spec.table, report)
        .await?
        .name;
    report.summary = format!("Rekey {} from generator {}", root.label(), generator.name);

    // Another job's swap takes foreign keys away for a moment, so only a reading made while every
    // table in it is claimed can be trusted.
    let mut claimed = vec![root.clone()];
    let (mut survey, mut objections) = loop {
        if !spec.dry_run {
            crate::queue::holds::take(conn, work.id, &claimed).await?;
        }
        let mut objections = Objections::default();
        let survey = survey(work, conn, &spec, &root, &mut objections, report).await?;
        let unclaimed = survey
            .tables
            .keys()
            .filter(|table| !claimed.contains(table));
        let unclaimed: Vec<TableName> = unclaimed.cloned().collect();
        if spec.dry_run || unclaimed.is_empty() {
            break (survey, objections);
        }
        claimed.extend(unclaimed);
    };

    let digest = home_digest(conn).await?;
    let names = Names::new(conn.server().home()?, &digest, work.id);
    preflight::check_allowed(work.context, conn, &survey.graph.tables(), &mut objections).await?;
    preflight::check_server(conn, &mut objections).await?;
    refusals::check(conn, &spec, &survey, &mut objections).await?;
    privileges::check(conn, &spec, &survey, &names, &mut objections).await?;
    mistakes::check(conn, &spec, &survey, &mut objections).await?;
    if objections.is_empty() {
        for table in survey.tables.values_mut() {
            table.count_if_small(conn).await?;
        }
    }
    advice::write(conn, &spec, &survey, &generator, report).await?;
    if objections.is_empty() {
        advice::add_details(conn, &spec, &survey, report).await?;
    }
    objections.conclude(report)?;
    let plan = assemble::plan(conn, work.id, spec, &generator, names, &survey, report).await?;
    // Job numbers recur when idmill's database is made again or restored.
    let mut objections = Objections::default();
    for table in plan.helper_tables() {
        if Table::exists(conn, table).await? {
            objections.unsupported(format!("{} is left from an earlier job of this number; enqueue the job again, or drop that table", table.label()));
        }
    }
    objections.conclude(report).map(|()| plan)
}

async fn survey(
    work: &Work<'_>,
    conn: &mut Conn,
    spec: &Spec,
    root: &TableName,
    objections: &mut Objections,
    report: &mut Report,
) -> Result<Survey> {
    let table = preflight::open_table(work.context, conn, &root.label(), report).await?;
    let key = match key::choose(&table, spec.key.as_deref()) {
        Ok(key) => key.clone(),
        Err(failure) => {
            // Without a key there are no references to follow, but the rest can still be said.
            let mut all = Objections::default();
            table
                .objection()
                .into_iter()
                .for_each(|why| all.unsupported(why));
            all.add(failure.code, failure.message.clone());
            preflight::check_server(conn, &mut all).await?;
            all.conclude(report)?;
            return Err(failure.into());
        }
    };
    let mut seeds = vec![(root.clone(), key.name.clone())];
    let (mut keys, mut unconditional) = (Vec::new(), Vec::new());
    if !spec.map_only {
        for reference in &spec.references {
            let found = find_reference(work, conn, &reference.column, objections).await?;
            unconditional.extend(found.clone().filter(|_| reference.condition.is_none()));
            seeds.extend(found);
        }
        keys = ForeignKey::read_all(conn).await?;
    }
    let graph = Graph::new(&seeds, &keys);
    let (mut tables, mut triggers) = (BTreeMap::new(), BTreeMap::new());
    for name in graph.tables() {
        let Some(table) = Table::read(conn, &name).await? else {
            objections.unsupported(format!(
                "a foreign key refers to {}, which does not exist or which the daemon's account \
                 has no grant on",
                name.label()
            ));
            continue;
        };
        if graph.swaps(&name) && !spec.map_only {
            triggers.insert(name.clone(), Trigger::read_all(conn, &name).await?);
        }
        tables.insert(name, table);
    }
    Ok(Survey {
        key,
        conventions: work.conventions(conn).await?,
        graph,
        unconditional,
        tables,
        triggers,
    })
}

async fn find_reference(
    work: &Work<'_>,
    conn: &mut Conn,
    text: &str,
    objections: &mut Objections,
) -> Result<Option<(TableName, Ident)>> {
    let [schema, table, column] = parse_path(text, "schema.table.column").map_err(invalid)?;
    let name = TableName { schema, table };
    if !preflight::check_allowed(work.context, conn, std::slice::from_ref(&name), objections)
        .await?
    {
        return Ok(None);
    }
    let found = Table::read(conn, &name).await?;
    let found =
        found.and_then(|table| Some((table.name.clone(), table.column(&column)?.name.clone())));
    if found.is_none() {
        let label = name.column_label(&column);
        let message = format!(
            "the reference {label} does not exist, or the daemon's account has no grant on it"
        );
        objections.add(Code::InvalidRequest, message);
    }
    Ok(found)
}
