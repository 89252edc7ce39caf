//! Turns a survey that has passed every check into the plan.

use super::{Survey, graph};
use crate::{
    db::{Conn, Conventions, Ident, TableName},
    error::{Code, Result},
    generator::Generator,
    jobs::rekey::{
        plan::{Link, Member, Names, Plan, SecondKey, Swap},
        spec::Spec,
    },
    queue::JobId,
    table::{
        Column, Definition, Key, Lookups, StatedDefault, Table, definition::Role, fingerprint,
    },
    work::Report,
};

/// On MySQL the name of a CHECK is unique within its schema, so the original's are taken there.
pub async fn needs_staging(conn: &mut Conn, table: &TableName) -> Result<bool> {
    Ok(conn.dialect().has_schema_wide_check_names()
        && Definition::read(conn, table)
            .await?
            .with_role(Role::Check)
            .next()
            .is_some())
}

pub async fn plan(
    conn: &mut Conn,
    job: JobId,
    spec: Spec,
    generator: &Generator,
    names: Names,
    survey: &Survey,
    report: &mut Report,
) -> Result<Plan> {
    let graph = &survey.graph;
    let order = graph.members();
    let mut slots = Slots::default();
    let mut members = Vec::new();
    for (number, name) in order.iter().enumerate() {
        let table = survey.table(name)?;
        let key = table
            .row_key()
            .map_err(|why| Code::UnsupportedTable.because(why))?;
        let mut member = Member {
            number,
            name: name.clone(),
            shadow: names.helper(name, &format!("new{number}")),
            swap: None,
            key_slots: slots.assign(&key.columns()),
            mapped: survey
                .set()
                .find(|(own, _)| own.name == *name)
                .map(|(_, mapped)| mapped)
                .unwrap_or_default(),
            copied: Vec::new(),
            compared: Vec::new(),
            estimated_rows: table.rows,
            key,
            evaluation: None,
            lookups: Vec::new(),
            fits: Vec::new(),
        };
        if !graph.swaps(name) {
            member.copied = passage_columns(survey, table, &member.key);
            member.compared = member.copied.clone();
        } else if !spec.map_only {
            plan_swap(conn, &names, survey, table, &mut member).await?;
            let unasked = plan_computing(conn, &survey.conventions, table, &mut member).await?;
            report.warnings.extend(unasked.iter().map(|index| {
                format!(
                    "The server cannot search the index {} of {} for one row, so its entries are \
                     built afresh and not verified.",
                    index.label(),
                    name.label()
                )
            }));
        }
        members.push(member);
    }

    let second_key = plan_second_key(survey, &members[0], &mut slots)?;

    let position = |name: &TableName| order.iter().position(|own| own == name);
    let mut links = Vec::new();
    for (number, key) in graph.links.iter().enumerate() {
        let parent_columns = survey
            .table(&key.parent)?
            .columns_named(&key.parent_columns);
        // A slot takes values from both ends, and the child's column may be the longer.
        slots.widen(&survey.table(&key.child)?.columns_named(&key.columns));
        let is_exposed = graph.links.iter().any(|upper| graph::feeds(upper, key));
        let lowers = graph
            .links
            .iter()
            .enumerate()
            .filter(|(_, lower)| graph::rewrites(key, lower));
        links.push(Link {
            number,
            key: key.clone(),
            child: position(&key.child).unwrap_or_default(),
            slots: slots.assign(&parent_columns),
            parent_columns,
            exposed_parent: position(&key.parent).filter(|_| is_exposed),
            rewrites: lowers.map(|(number, _)| number).collect(),
        });
    }
    let fingerprints = match spec.changes_tables() {
        true => fingerprint::take(conn, &graph.tables()).await?,
        false => Vec::new(),
    };
    let mut stated_defaults = Vec::new();
    for table in survey.altered().filter(|_| spec.changes_tables()) {
        stated_defaults.extend(StatedDefault::read(conn, table, &survey.conventions).await?);
    }
    Ok(Plan {
        job,
        spec,
        generator: generator.name.to_string(),
        names,
        key: survey.key.clone(),
        second_key,
        members,
        links,
        foreign_keys: graph.own_keys.clone(),
        slots: slots.types(),
        fingerprints,
        stated_defaults,
        report: report.clone(),
        conventions: Some(survey.conventions.clone()),
    })
}

fn plan_second_key(survey: &Survey, root: &Member, slots: &mut Slots) -> Result<Option<SecondKey>> {
    let key = survey.table(&root.name)?.key_on(&survey.key.name);
    let Some(key) = key.filter(|key| key.index != root.key.index) else {
        return Ok(None);
    };
    let chosen = slots.assign(&[root.key.columns(), key.columns()].concat());
    Ok(chosen.last().map(|&slot| SecondKey { key, slot }))
}

/// Decides how the member's computed values are made and verified. Returns the indexes that cannot be.
pub async fn plan_computing(
    conn: &mut Conn,
    conventions: &Conventions,
    table: &Table,
    member: &mut Member,
) -> Result<Vec<Ident>> {
    let Some(swap) = member
        .swap
        .as_ref()
        .filter(|swap| table.computes(&swap.definition))
    else {
        return Ok(Vec::new());
    };
    let joined = [member.key.columns(), member.mapped.clone()].concat();
    let (hazards, fits) = table.hazards(conventions, &swap.definition, &joined, &member.mapped);
    let lookups = Lookups::read(conn, table, &swap.definition, &member.key).await?;
    member.evaluation = Some(conventions.evaluation(conn.dialect(), hazards));
    (member.lookups, member.fits) = (lookups.usable, fits);
    Ok(lookups.unusable)
}

impl Survey {
    fn table(&self, name: &TableName) -> Result<&Table> {
        let gone =
            || Code::SchemaChanged.because(format!("{} vanished during planning", name.label()));
        Ok(self.tables.get(name).ok_or_else(gone)?)
    }
}

/// A passage's row key, and its ends of the links.
fn passage_columns(survey: &Survey, table: &Table, key: &Key) -> Vec<Column> {
    let mut names = key.names();
    for link in &survey.graph.links {
        if link.child == table.name {
            names.extend(link.columns.iter().cloned());
        }
        if link.parent == table.name {
            names.extend(link.parent_columns.iter().cloned());
        }
    }
    let is_needed = |column: &&Column| names.iter().any(|name| name.matches(&column.name));
    table.columns.iter().filter(is_needed).cloned().collect()
}

async fn plan_swap(
    conn: &mut Conn,
    names: &Names,
    survey: &Survey,
    table: &Table,
    member: &mut Member,
) -> Result<()> {
    let derived = table.derived_from(&member.mapped);
    let stored = table.columns.iter().filter(|column| !column.is_virtual());
    member.compared = stored
        .filter(|column| !derived.contains(column))
        .cloned()
        .collect();
    member.copied = member
        .compared
        .iter()
        .filter(|column| column.expression.is_none())
        .cloned()
        .collect();

    // A FULLTEXT index added later would rebuild the table.
    let early = table.indexes.iter().filter(|index| {
        index.name == member.key.index
            || index.is_fulltext
            || index.name.as_str() == "FTS_DOC_ID_INDEX"
    });
    let stem: String = table.name.table.as_str().chars().take(20).collect();
    member.swap = Some(Swap {
        landing: member.shadow.clone(),
        kept: names.helper(
            &table.name,
            format!("old{}_{stem}", member.number).trim_end(),
        ),
        definition: Definition::read(conn, &table.name).await?,
        early_indexes: early.map(|index| index.name.clone()).collect(),
        triggers: survey
            .triggers
            .get(&table.name)
            .cloned()
            .unwrap_or_default(),
    });
    if needs_staging(conn, &table.name).await? {
        let first_of_schema = survey
            .graph
            .set
            .iter()
            .position(|(name, _)| name.schema == table.name.schema);
        member.shadow.schema = names.staging_schema(first_of_schema.unwrap_or_default());
    }
    Ok(())
}

/// The log's value columns. Streams share those of like type, so the row stays narrow.
#[derive(Default)]
struct Slots {
    samples: Vec<Column>,
    /// Every column whose values may land in a slot.
    sources: Vec<Column>,
}

fn is_alike(a: &Column, b: &Column) -> bool {
    a.holder_type(0) == b.holder_type(0)
}

impl Slots {
    fn widen(&mut self, columns: &[Column]) {
        self.sources.extend_from_slice(columns);
    }

    fn assign(&mut self, columns: &[Column]) -> Vec<usize> {
        self.widen(columns);
        let mut chosen = Vec::new();
        for column in columns {
            let is_free =
                |slot: &usize| is_alike(&self.samples[*slot], column) && !chosen.contains(slot);
            chosen.push(
                (0..self.samples.len())
                    .find(is_free)
                    .unwrap_or(self.samples.len()),
            );
            if chosen.contains(&self.samples.len()) {
                self.samples.push(column.clone());
            }
        }
        chosen
    }

    fn types(&self) -> Vec<String> {
        let widest = |sample: &Column| -> String {
            let lengths = self
                .sources
                .iter()
                .filter(|source| is_alike(source, sample));
            sample.holder_type(
                lengths
                    .filter_map(|source| source.length)
                    .max()
                    .unwrap_or(1),
            )
        };
        self.samples.iter().map(widest).collect()
    }
}
