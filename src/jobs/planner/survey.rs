//! What the catalogue says of the tables around the keys.

use std::collections::BTreeMap;

use typed_index_collections::TiVec;

use super::{
    change::Change,
    graph::Graph,
    listed,
    reference::Reference,
    rewrites::{self, Use},
    spec::{Goal, Spec},
};
use crate::{
    attach::{self, Source},
    db::{Conn, Conventions, Ident, TableName},
    discover::key,
    error::{Code, Failure, Result},
    jobs::preflight,
    rewrite::plan::{MapId, Rewrite},
    table::{Column, Family, ForeignKey, Retyped, Table, Trigger},
    work::{Objections, Report, Work},
};

/// A key to replace.
pub struct Target {
    /// For a remap, the map.
    pub table: TableName,
    pub column: Column,
    pub below: Option<i64>,
}

pub struct Survey {
    pub keys: TiVec<MapId, Target>,
    pub conventions: Conventions,
    pub graph: Graph,
    /// The rewrites of the set, in its order.
    pub uses: Vec<Use>,
    /// The listed references that do not say which of their rows refer to the key.
    pub unconditional: Vec<Use>,
    /// Those of the graph's tables that the account can see.
    pub tables: BTreeMap<TableName, Table>,
    /// The user's triggers on the set.
    pub triggers: BTreeMap<TableName, Vec<Trigger>>,
    /// The generator of each table of the set that is attached.
    attached: BTreeMap<TableName, Source>,
    /// False for a widen, whose `uses` only say which columns get other types.
    pub changes_values: bool,
    /// The new definitions that do not follow from the rewrites.
    pub redefined: BTreeMap<TableName, Vec<Retyped>>,
}

impl Survey {
    /// With the objections to tables and references that could not be read.
    pub async fn take(
        work: &Work<'_>,
        conn: &mut Conn,
        (spec, change): (&Spec, &Change),
        report: &mut Report,
    ) -> Result<(Self, Objections)> {
        let targets = match change {
            Change::Remap { map, .. } => TiVec::from(vec![Target {
                table: map.name.clone(),
                column: preflight::find_column(map, "old_id")?.clone(),
                below: None,
            }]),
            _ => find_keys(work, conn, spec, report).await?,
        };
        let mut objections = Objections::default();
        let mut stated = Vec::from_iter(targets.iter_enumerated().map(|(map, key)| Use {
            table: key.table.clone(),
            rewrite: listed::plain(&key.column, map),
            source: spec.path(map.into(), "table"),
        }));
        stated.retain(|_| !matches!(change, Change::Remap { .. }));
        let key_count = stated.len();
        let (mut keys, mut unconditional) = (Vec::new(), Vec::new());
        let has_swaps = spec.goal() == Goal::Tables;
        if has_swaps {
            for (own, (map, key)) in spec.keys.iter().zip(targets.iter_enumerated()) {
                for (number, reference) in own.references.iter().enumerate() {
                    let source = spec.path(map.into(), &format!("references[{number}]"));
                    let (listed, key) = ((reference, source), (map, &key.column));
                    let found = find_reference(work, conn, listed, key, &mut objections).await?;
                    let is_vague = |own: &Use| -> bool {
                        reference.condition.is_none() && !own.rewrite.form.is_document()
                    };
                    unconditional.extend(found.clone().filter(is_vague));
                    stated.extend(found);
                }
            }
            keys = ForeignKey::read_all(conn).await?;
        }
        if let Change::Widen = change {
            let is_attached = |position: usize| position < key_count && spec.new_rows.is_some();
            let all = stated.into_iter().enumerate();
            let changed = all.filter(|(position, each)| {
                is_attached(*position) || each.is_narrow(spec.new_rows.is_some())
            });
            stated = changed.map(|(_, each)| each).collect();
        }
        let seed = |each: &Use| (each.table.clone(), each.rewrite.column.name.clone());
        let seeds: Vec<(TableName, Ident)> = stated.iter().map(seed).collect();
        let graph = Graph::new(&seeds, &keys);
        let (mut tables, mut triggers) = (BTreeMap::new(), BTreeMap::new());
        let mut attached = BTreeMap::new();
        for name in graph.tables() {
            let Some(table) = Table::read(conn, &name).await? else {
                objections.unsupported(format!(
                    "a foreign key refers to {}, which does not exist or which the daemon's account \
                     has no grant on",
                    name.label()
                ));
                continue;
            };
            if has_swaps && graph.swaps(&name) {
                let own = Trigger::read_all(conn, &name).await?;
                attached.extend(attach::source_among(&own).map(|source| (name.clone(), source)));
                triggers.insert(name.clone(), own);
            }
            tables.insert(name, table);
        }
        let survey = Self {
            keys: targets,
            conventions: work.conventions(conn).await?,
            uses: rewrites::gather(stated, &graph, &tables),
            graph,
            unconditional,
            tables,
            triggers,
            attached,
            changes_values: !matches!(change, Change::Widen),
            redefined: BTreeMap::new(),
        };
        Ok((survey, objections))
    }

    pub fn table(&self, name: &TableName) -> Result<&Table> {
        let gone =
            || Code::SchemaChanged.because(format!("{} vanished during planning", name.label()));
        Ok(self.tables.get(name).ok_or_else(gone)?)
    }

    /// The generator that gives this column of the set its value in new rows, if one does.
    pub fn attachment(&self, table: &TableName, column: &Column) -> Option<&Source> {
        (self.attached.get(table)).filter(|_| column.is_auto_increment())
    }

    /// The tables that are swapped, and the neighbours that get a foreign key back.
    pub fn altered(&self) -> impl Iterator<Item = &Table> {
        self.tables.values().filter(|table| {
            let mut keys = self.graph.own_keys.iter();
            self.graph.swaps(&table.name) || keys.any(|key| key.child == table.name)
        })
    }

    pub fn rewrites<'a>(&'a self, table: &'a TableName) -> impl Iterator<Item = &'a Rewrite> {
        let own = self.uses.iter().filter(move |each| each.table == *table);
        own.map(|each| &each.rewrite)
    }

    /// Those of [`Self::rewrites`] that the engine is to carry out.
    pub fn translations<'a>(&'a self, table: &'a TableName) -> impl Iterator<Item = &'a Rewrite> {
        self.rewrites(table).filter(|_| self.changes_values)
    }

    /// Whether it is one of the keys, and no reference.
    pub fn is_key(&self, each: &Use) -> bool {
        let key = &self.keys[each.rewrite.map];
        key.table == each.table && key.column == each.rewrite.column
    }

    /// The columns whose values change.
    pub fn rewritten(&self, table: &Table) -> Vec<Column> {
        let own =
            (self.graph.set.iter()).filter(|(name, _)| *name == table.name && self.changes_values);
        own.flat_map(|(_, names)| table.columns_named(names))
            .collect()
    }

    /// The tables of the set that the account can see, with their mapped columns.
    pub fn set(&self) -> impl Iterator<Item = (&Table, Vec<Column>)> {
        self.graph.set.iter().filter_map(|(name, columns)| {
            let table = self.tables.get(name)?;
            Some((table, table.columns_named(columns)))
        })
    }
}

async fn find_keys(
    work: &Work<'_>,
    conn: &mut Conn,
    spec: &Spec,
    report: &mut Report,
) -> Result<TiVec<MapId, Target>> {
    let (mut targets, mut objections) = (TiVec::<MapId, Target>::new(), Objections::default());
    for (number, own) in spec.keys.iter().enumerate() {
        let table = preflight::open_table(work.context, conn, &own.table.label(), report).await?;
        let field = |name: &str, why: String| format!("{}: {why}", spec.path(number, name));
        let named = (own.key.as_deref()).map(|name| preflight::find_column(&table, name));
        let column = match named
            .transpose()
            .and_then(|named| key::choose(&table, named))
        {
            Ok(column) => column.clone(),
            // Without a key there are no references to follow, but the rest can still be said.
            Err(Failure { code, message }) => {
                (table.objection().into_iter()).for_each(|why| objections.unsupported(why));
                match own.key {
                    Some(_) => objections.add(code, field("key", message)),
                    None => objections.add(code, message),
                }
                continue;
            }
        };
        let label = table.name.column_label(&column.name);
        if own.below.is_some() && column.family() != Family::Integer {
            let why = format!("{label} is no integer; leave below out");
            objections.add(Code::InvalidRequest, field("below", why));
        }
        if (targets.iter()).any(|key| key.table == table.name && key.column == column) {
            let why = format!("{label} is among the keys already; list its references there");
            objections.add(Code::InvalidRequest, field("table", why));
        }
        targets.push(Target {
            table: table.name,
            column,
            below: own.below.map(|below| below.0),
        });
    }
    if !objections.is_empty() {
        preflight::check_server(conn, &mut objections).await?;
    }
    objections.conclude(report).map(|()| targets)
}

/// `source` is where the spec has it.
async fn find_reference(
    work: &Work<'_>,
    conn: &mut Conn,
    (reference, source): (&Reference, String),
    key: (MapId, &Column),
    objections: &mut Objections,
) -> Result<Option<Use>> {
    let (name, column) = (&reference.column.table, &reference.column.name);
    if !preflight::check_allowed(work.context, conn, std::slice::from_ref(name), objections).await?
    {
        return Ok(None);
    }
    let table = Table::read(conn, name).await?;
    let found = table
        .as_ref()
        .and_then(|table| Some((table, table.column(column)?)));
    let missing = format!(
        "{source}: the reference {} does not exist, or the daemon's account has no grant on it; \
         correct its name, or give the grant",
        name.column_label(column)
    );
    let found = found.ok_or(missing).and_then(|(table, column)| {
        let rewrite = listed::rewrite(reference, (table, column), key)
            .map_err(|(field, why)| format!("{source}.{field}: {why}"))?;
        let (table, source) = (table.name.clone(), source.clone());
        Ok(Use {
            table,
            rewrite,
            source,
        })
    });
    Ok((found.map_err(|why| objections.add(Code::InvalidRequest, why))).ok())
}
