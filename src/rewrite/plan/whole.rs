//! The plan as a whole.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use typed_index_collections::TiVec;

use super::{
    Capture, Link, LinkId, Map, MapId, Member, MemberId, Names, Slot, SlotId, Stream, Swap,
};
use crate::{
    db::{Conventions, Dialect, Ident, TableName},
    queue::JobId,
    table::{ForeignKey, StatedDefault, fingerprint::Fingerprint},
    work::Report,
};

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub job: JobId,
    pub mode: Mode,
    pub capture: Capture,
    /// Whether triggers write the log through a procedure of the log's name, so that a lock opens it once.
    #[serde(default)]
    pub has_log_procedure: bool,
    /// Whether the gate's triggers call a procedure of the flag's name. `LOCK TABLES` would otherwise open
    /// the flag again for each trigger, and every statement of the swap takes longer the more is open.
    #[serde(default)]
    pub has_gate_procedure: bool,
    pub cutover: Cutover,
    /// For at least this long the swapped tables do not exist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blackout_ms: Option<u32>,
    /// The rekey that this job takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverts: Option<JobId>,
    pub names: Names,
    /// There are none if no value changes.
    pub maps: TiVec<MapId, Map>,
    pub members: TiVec<MemberId, Member>,
    pub links: TiVec<LinkId, Link>,
    pub slots: TiVec<SlotId, Slot>,
    /// The foreign keys from or to a table that is swapped.
    pub foreign_keys: Vec<ForeignKey>,
    /// One for each table that gets triggers and that the gate closes.
    pub fingerprints: Vec<Fingerprint>,
    pub stated_defaults: Vec<StatedDefault>,
    pub report: Report,
    /// `None` in a plan that was converted from version 1, until its next owner completes it.
    pub conventions: Option<Conventions>,
}

/// How far a job goes. Only a kind's planner and the state machine act on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Looks at the data, and creates nothing.
    DryRun,
    /// Fills the maps, and touches no table of the user's.
    MapOnly,
    Live,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cutover {
    #[default]
    Manual,
    Auto,
}

impl Plan {
    /// The stored procedures that its triggers call.
    pub fn procedures(&self) -> impl Iterator<Item = &TableName> {
        let log = self.has_log_procedure.then_some(&self.names.log);
        log.into_iter()
            .chain(self.has_gate_procedure.then_some(&self.names.gate))
    }

    /// The maps whose keys are columns of this member.
    pub fn maps_of(&self, member: MemberId) -> impl Iterator<Item = &Map> {
        (self.maps.iter()).filter(move |map| map.key.member == Some(member))
    }

    /// The tables of the maps, all of which the job creates.
    pub fn own_maps(&self) -> impl Iterator<Item = &TableName> {
        self.maps.iter().map(|map| &map.table)
    }

    pub fn summaries(&self) -> impl Iterator<Item = &TableName> {
        self.maps.iter().filter_map(|map| map.summary.as_ref())
    }

    /// The member that has a map's key.
    pub fn parent(&self, map: &Map) -> Option<&Member> {
        Some(&self.members[map.key.member?])
    }

    /// The table that has a map's key, which for a partial one is its seed.
    pub fn key_table<'a>(&'a self, map: &'a Map) -> &'a TableName {
        match (self.parent(map), map.seed()) {
            (Some(parent), _) => &parent.name,
            (None, seed) => seed.map_or(&map.table, |seed| &seed.table),
        }
    }

    /// Such as `shop.customer.id`.
    pub fn key_label(&self, map: &Map) -> String {
        self.key_table(map).column_label(&map.key.column.name)
    }

    /// Whether the application is meant to carry on through the cut-over. Such a job asks for its locks
    /// only in a lull, which a job that stops the application's inserts for good need not wait for.
    pub fn is_considerate(&self) -> bool {
        let mut swaps = self.swapped();
        self.maps.iter().all(|map| map.generator().is_none())
            || self.blackout_ms.is_some()
            || self.names.stale.is_some()
            || swaps.any(|(_, swap)| swap.attachment.is_some())
    }

    /// Whether the cut-over only makes statements wait, as it can if no ID changes.
    pub fn is_seamless(&self, dialect: Dialect) -> bool {
        self.maps.is_empty() && self.blackout_ms.is_none() && dialect.renames_locked_tables()
    }

    /// The empty table that brings all that a replay uses into a seamless cut-over's lock.
    pub fn carrier(&self) -> Option<TableName> {
        let first = self.members.first().filter(|_| self.maps.is_empty())?;
        Some(self.names.shadow(&first.name, self.members.next_key()))
    }

    /// Where the entries of a stream hold their values.
    pub fn slots_of(&self, stream: Stream) -> &[SlotId] {
        match stream {
            Stream::Tamper | Stream::Statement | Stream::Unseen => &[],
            Stream::Dirty(member) | Stream::Suspect(member) => &self.members[member].key_slots,
            Stream::Cascade(link) | Stream::Watch(link) | Stream::Orphan(link) => {
                &self.links[link].slots
            }
        }
    }

    /// The links whose parents cascades can reach, each with that parent.
    pub fn exposed_links(&self) -> impl Iterator<Item = (&Link, &Member)> {
        (self.links.iter()).filter_map(|link| Some((link, &self.members[link.exposed_parent?])))
    }

    pub fn swapped(&self) -> impl Iterator<Item = (&Member, &Swap)> {
        (self.members.iter()).filter_map(|member| Some((member, member.swap.as_ref()?)))
    }

    pub fn foreign_keys_by_child(&self) -> BTreeMap<&TableName, Vec<&ForeignKey>> {
        let mut by_child: BTreeMap<&TableName, Vec<&ForeignKey>> = BTreeMap::new();
        for key in &self.foreign_keys {
            by_child.entry(&key.child).or_default().push(key);
        }
        by_child
    }

    /// The user's tables that get triggers, and that the gate closes.
    pub fn tables(&self) -> Vec<TableName> {
        let tables = self.fingerprints.iter().map(|print| print.table.clone());
        tables.collect()
    }

    /// The schemas made for shadows that cannot be built in their own.
    pub fn staging_schemas(&self) -> BTreeSet<&Ident> {
        let is_staged = |member: &&Member| member.shadow.schema != member.name.schema;
        let staged = self.members.iter().filter(is_staged);
        staged.map(|member| &member.shadow.schema).collect()
    }

    /// Every table that the job creates, or renames another to.
    pub fn helper_tables(&self) -> Vec<&TableName> {
        self.own_maps()
            .chain(self.summaries())
            .chain([&self.names.log, &self.names.work, &self.names.gate])
            .chain(&self.names.documents)
            .chain(&self.names.stale)
            .chain(self.members.iter().map(|member| &member.shadow))
            .chain((self.swapped()).flat_map(|(_, swap)| [&swap.landing, &swap.kept]))
            .collect()
    }

    /// Whether the job, while it runs, has helpers in this schema.
    pub fn works_in(&self, schema: &Ident) -> bool {
        (self.tables().iter().chain(self.helper_tables())).any(|table| table.schema == *schema)
    }

    pub fn kept_tables(&self) -> Vec<TableName> {
        self.swapped().map(|(_, swap)| swap.kept.clone()).collect()
    }
}
