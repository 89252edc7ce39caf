//! Everything that a rekey decides before it starts, and the names of its helpers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::spec::Spec;
use crate::{
    db::{Conn, Conventions, Evaluation, Ident, TableName},
    error::Result,
    queue::JobId,
    table::{
        Column, Definition, Fit, ForeignKey, HELPER_PREFIX, Key, Lookup, StatedDefault, Trigger,
        fingerprint::Fingerprint,
    },
    work::Report,
};

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub(super) job: JobId,
    pub(super) spec: Spec,
    pub(super) generator: String,
    pub(super) names: Names,
    /// The key that is replaced. Its table is the first member.
    pub(super) key: Column,
    /// `None` if the key is also its table's row key.
    #[serde(default)]
    pub(super) second_key: Option<SecondKey>,
    pub(super) members: Vec<Member>,
    pub(super) links: Vec<Link>,
    /// The foreign keys from or to a table that is swapped.
    pub(super) foreign_keys: Vec<ForeignKey>,
    /// The types of the log's value columns, which all streams share.
    pub(super) slots: Vec<String>,
    /// One for each table claimed. Every such table gets triggers.
    pub(super) fingerprints: Vec<Fingerprint>,
    #[serde(default)]
    pub(super) stated_defaults: Vec<StatedDefault>,
    pub(super) report: Report,
    /// `None` in a plan of version 1.
    #[serde(default)]
    pub conventions: Option<Conventions>,
}

/// A key that is replaced while another identifies its rows.
#[derive(Serialize, Deserialize)]
pub struct SecondKey {
    pub key: Key,
    /// Where the entries that triggers write for its table hold its value.
    pub slot: usize,
}

/// A table that has a shadow.
#[derive(Serialize, Deserialize)]
pub struct Member {
    pub number: usize,
    pub name: TableName,
    pub shadow: TableName,
    /// `None` for a table that cascades merely pass through. Its shadow holds only keys.
    pub swap: Option<Swap>,
    pub key: Key,
    pub key_slots: Vec<usize>,
    /// The columns that hold values of the key being replaced.
    pub mapped: Vec<Column>,
    pub copied: Vec<Column>,
    pub compared: Vec<Column>,
    pub estimated_rows: u64,
    /// `None` if the server computes nothing from its rows.
    #[serde(default)]
    pub evaluation: Option<Evaluation>,
    #[serde(default)]
    pub lookups: Vec<Lookup>,
    #[serde(default)]
    pub fits: Vec<Fit>,
}

#[derive(Serialize, Deserialize)]
pub struct Swap {
    /// The shadow's name within the table's own schema. It is built elsewhere if it has CHECKs
    /// whose names must be unique in a schema, and moves here after the point of no return.
    pub landing: TableName,
    /// The original's name after the cut-over.
    pub kept: TableName,
    pub definition: Definition,
    /// The indexes that the shadow has from the start; the others are built after the copy.
    pub early_indexes: Vec<Ident>,
    pub triggers: Vec<Trigger>,
}

/// A foreign key whose actions change a member's rows without firing its triggers.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub number: usize,
    pub key: ForeignKey,
    pub child: usize,
    pub parent_columns: Vec<Column>,
    pub slots: Vec<usize>,
    /// The parent's member, if cascades can reach the parent and go on through this link.
    pub exposed_parent: Option<usize>,
    /// The links whose referenced columns this one's actions rewrite.
    pub rewrites: Vec<usize>,
}

/// What an entry of the log, or of the work table, says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Someone other than idmill wrote to a shadow.
    Tamper,
    /// This row of a member may differ from its shadow.
    Dirty(usize),
    /// This row of a member was seen to differ, which a later `Dirty` entry must explain.
    Suspect(usize),
    /// A cascade may have changed the rows that refer to this value through a link.
    Cascade(usize),
    /// Rows of a shadow refer to this value, and the parent's shadow may lack it.
    Watch(usize),
}

impl Stream {
    pub fn code(self) -> usize {
        match self {
            Self::Tamper => 1,
            Self::Dirty(member) => 4 + member * 4,
            Self::Suspect(member) => 5 + member * 4,
            Self::Cascade(link) => 6 + link * 4,
            Self::Watch(link) => 7 + link * 4,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Names {
    pub map: TableName,
    /// Written by the application's transactions, through triggers.
    pub log: TableName,
    /// Like the log, but written only by idmill, so its order is commit order.
    pub work: TableName,
    /// Holds the flag that keeps the gate closed through a crash.
    pub gate: TableName,
    /// The job's number and a digest of idmill's database, since two may serve one schema.
    pub tag: String,
}

pub fn map_name(home: &Ident, job: JobId) -> TableName {
    TableName {
        schema: home.clone(),
        table: Ident::new(format!("id_map_{job}")),
    }
}

/// The digest of idmill's database that helpers carry in their names.
pub async fn home_digest(conn: &mut Conn) -> Result<String> {
    conn.one("SELECT LEFT(SHA2(DATABASE(), 256), 4)").await
}

impl Names {
    pub fn new(home: &Ident, digest: &str, job: JobId) -> Self {
        let map = map_name(home, job);
        Self {
            log: map.sibling(format!("id_log_{job}")),
            work: map.sibling(format!("id_work_{job}")),
            gate: map.sibling(format!("id_gate_{job}")),
            map,
            tag: format!("{job}_{digest}"),
        }
    }

    /// A helper table or trigger in the schema of `beside`.
    pub fn helper(&self, beside: &TableName, suffix: &str) -> TableName {
        beside.sibling(format!("{HELPER_PREFIX}{}_{suffix}", self.tag))
    }

    pub fn staging_schema(&self, number: usize) -> Ident {
        Ident::new(format!("idmill_work_{}_{number}", self.tag))
    }
}

impl Plan {
    pub(super) fn root(&self) -> &Member {
        &self.members[0]
    }

    /// The index of the key that is replaced, and the slot in which the log holds its values.
    pub(super) fn replaced_key(&self) -> (&Key, usize) {
        match &self.second_key {
            Some(second) => (&second.key, second.slot),
            None => (&self.root().key, self.root().key_slots[0]),
        }
    }

    pub(super) fn foreign_keys_by_child(&self) -> BTreeMap<&TableName, Vec<&ForeignKey>> {
        let mut by_child: BTreeMap<&TableName, Vec<&ForeignKey>> = BTreeMap::new();
        for key in &self.foreign_keys {
            by_child.entry(&key.child).or_default().push(key);
        }
        by_child
    }

    pub(super) fn swapped(&self) -> impl Iterator<Item = (&Member, &Swap)> {
        self.members
            .iter()
            .filter_map(|member| Some((member, member.swap.as_ref()?)))
    }

    pub(super) fn claimed(&self) -> Vec<TableName> {
        self.fingerprints
            .iter()
            .map(|fingerprint| fingerprint.table.clone())
            .collect()
    }

    /// The schemas made for shadows that cannot be built in their own.
    pub fn staging_schemas(&self) -> BTreeSet<&Ident> {
        let staged = self
            .members
            .iter()
            .filter(|member| member.shadow.schema != member.name.schema);
        staged.map(|member| &member.shadow.schema).collect()
    }

    /// Every table that the job creates, or renames another to.
    pub(super) fn helper_tables(&self) -> Vec<&TableName> {
        let names = &self.names;
        let mut tables = vec![&names.map, &names.log, &names.work, &names.gate];
        tables.extend(self.members.iter().map(|member| &member.shadow));
        tables.extend(
            self.swapped()
                .flat_map(|(_, swap)| [&swap.landing, &swap.kept]),
        );
        tables
    }

    /// Whether the job, while it runs, has helpers in this schema.
    pub fn works_in(&self, schema: &Ident) -> bool {
        self.claimed()
            .iter()
            .chain(self.helper_tables())
            .any(|table| table.schema == *schema)
    }

    pub fn kept_tables(&self) -> Vec<TableName> {
        self.swapped().map(|(_, swap)| swap.kept.clone()).collect()
    }
}

impl Member {
    /// A statement that writes, indexes or compares what the server computes from its rows.
    pub fn evaluated(&self, sql: &str) -> String {
        match &self.evaluation {
            Some(evaluation) => evaluation.around(sql),
            None => sql.to_owned(),
        }
    }

    pub fn mapped_names(&self) -> Vec<Ident> {
        self.mapped
            .iter()
            .map(|column| column.name.clone())
            .collect()
    }

    /// An AUTO_INCREMENT column that stays one.
    pub fn own_counter(&self) -> Option<&Column> {
        self.copied
            .iter()
            .find(|column| column.is_auto_increment() && !self.is_mapped(&column.name))
    }

    pub fn is_mapped(&self, name: &Ident) -> bool {
        self.mapped.iter().any(|column| column.name.matches(name))
    }
}
