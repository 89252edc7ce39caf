//! The log and the work table themselves.

use std::fmt;

use super::{
    lists::{slot_list, slots_of},
    translate,
};
use crate::{
    db::{delete_by_keys, join},
    rewrite::plan::{Plan, Slot, SlotId, Stream},
};

/// Some entries of one stream in the work table.
#[derive(Debug, Clone)]
pub struct Batch {
    pub stream: Stream,
    pub numbers: Numbers,
}

/// Shown as a condition on `seq`.
#[derive(Debug, Clone)]
pub enum Numbers {
    UpTo(u64),
    Between { after: u64, upto: u64 },
    Listed(Vec<u64>),
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UpTo(last) => write!(f, "seq <= {last}"),
            Self::Between { after, upto } => write!(f, "seq > {after} AND seq <= {upto}"),
            Self::Listed(numbers) => write!(f, "seq IN ({})", join(numbers, ",")),
        }
    }
}

/// With unique and foreign key checks off, MariaDB fills an empty table in bulk, and then answers
/// any error by undoing the whole transaction. So one entry stays in the log, which no replay reads.
pub fn create(plan: &Plan) -> [String; 3] {
    let (log, work) = (&plan.names.log, &plan.names.work);
    let slots: String = (plan.slots.iter_enumerated())
        .map(|(id, slot)| format!(", {id} {} NULL", slot.column_type))
        .collect();
    let options = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = 'idmill: changes during a rekey'";
    [
        format!(
            "CREATE TABLE IF NOT EXISTS {log} (
               seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, stream INT NOT NULL{slots}
             ) {options}"
        ),
        format!(
            "CREATE TABLE IF NOT EXISTS {work} (
               seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, stream INT NOT NULL{slots},
               depth INT NOT NULL DEFAULT 0, KEY stream (stream, seq)
             ) {options}"
        ),
        format!("INSERT IGNORE INTO {log} (seq, stream) VALUES (-1, 0)"),
    ]
}

/// It takes a stream and a value for each slot. Only MariaDB needs it.
pub fn create_procedure(plan: &Plan) -> String {
    let log = &plan.names.log;
    let parameter = |(id, slot): (SlotId, &Slot)| -> String {
        // A parameter's collation must come with its character set.
        match slot
            .column_type
            .rsplit_once(" COLLATE ")
            .filter(|(_, name)| !name.contains('\''))
        {
            Some((kind, collation)) => {
                let charset = collation.split('_').next().unwrap_or(collation);
                format!(", {id} {kind} CHARACTER SET {charset} COLLATE {collation}")
            }
            None => format!(", {id} {}", slot.column_type),
        }
    };
    let parameters: String = plan.slots.iter_enumerated().map(parameter).collect();
    let slots = join(plan.slots.keys(), ", ");
    format!(
        "CREATE PROCEDURE IF NOT EXISTS {log} (stream INT{parameters})
         COMMENT 'idmill: logs a change during a rekey'
         INSERT INTO {log} (stream, {slots}) VALUES (stream, {slots})"
    )
}

pub fn last_in_log(plan: &Plan) -> String {
    format!("SELECT MAX(seq) FROM {} WHERE seq > 0", plan.names.log)
}

pub fn list_log(plan: &Plan, numbers: &Numbers, most: u64) -> String {
    let log = &plan.names.log;
    format!("SELECT seq FROM {log} WHERE {numbers} ORDER BY seq LIMIT {most}")
}

pub fn move_to_work(plan: &Plan, listed: &[u64]) -> [String; 2] {
    let (log, work) = (&plan.names.log, &plan.names.work);
    let numbers = Numbers::Listed(listed.to_vec());
    let slots = join(plan.slots.keys(), ", ");
    [
        format!(
            "INSERT INTO {work} (stream, {slots})
             SELECT stream, {slots} FROM {log} FORCE INDEX (PRIMARY) WHERE {numbers}"
        ),
        delete_by_keys(log, "seq", listed),
    ]
}

pub fn has_work(plan: &Plan) -> String {
    let work = &plan.names.work;
    format!("SELECT EXISTS (SELECT 1 FROM {work} WHERE stream > 0)")
}

pub fn streams(plan: &Plan) -> String {
    let work = &plan.names.work;
    format!("SELECT DISTINCT stream FROM {work} FORCE INDEX (stream)")
}

/// 0 for a stream with no entries.
pub fn last_of(plan: &Plan, stream: Stream) -> String {
    let (work, stream) = (&plan.names.work, stream.code());
    format!("SELECT COALESCE(MAX(seq), 0) FROM {work} WHERE stream = {stream}")
}

/// The number of the last of the next `size` entries.
pub fn batch_end(plan: &Plan, stream: Stream, after: u64, size: u64) -> String {
    let (work, stream) = (&plan.names.work, stream.code());
    format!(
        "SELECT MAX(seq) FROM (
           SELECT seq FROM {work} FORCE INDEX (stream)
           WHERE stream = {stream} AND seq > {after} ORDER BY seq LIMIT {size}
         ) batch"
    )
}

/// The batch's values, each once. Other statements join this.
pub(super) fn distinct(plan: &Plan, batch: &Batch) -> String {
    select(plan, batch, "SELECT DISTINCT")
}

pub(super) fn all(plan: &Plan, batch: &Batch) -> String {
    select(plan, batch, "SELECT")
}

/// An entry for a row stands for all the rows that would have the same copy.
fn select(plan: &Plan, Batch { stream, numbers }: &Batch, verb: &str) -> String {
    let (work, slots) = (&plan.names.work, plan.slots_of(*stream));
    let entries = |values: String| -> String {
        let stream = stream.code();
        format!(
            "{verb} depth, {values} FROM {work} FORCE INDEX (stream) WHERE stream = {stream} AND {numbers}"
        )
    };
    let mut selects = vec![entries(slot_list(slots))];
    if let Stream::Dirty(member) | Stream::Suspect(member) = stream {
        let (member, values) = (&plan.members[*member], slots_of(&work.to_string(), slots));
        let spellings = translate::spellings(plan, member, &member.key.names(), &values);
        selects.extend(
            spellings
                .iter()
                .skip(1)
                .map(|list| entries(list.join(", "))),
        );
    }
    selects.join(if verb == "SELECT" {
        " UNION ALL "
    } else {
        " UNION "
    })
}

pub fn retire(plan: &Plan, Batch { stream, numbers }: &Batch) -> String {
    let (work, stream) = (&plan.names.work, stream.code());
    format!("DELETE {work} FROM {work} FORCE INDEX (stream) WHERE stream = {stream} AND {numbers}")
}

pub fn delete(plan: &Plan, numbers: &Numbers) -> String {
    format!("DELETE FROM {} WHERE {numbers}", plan.names.work)
}

pub fn delete_stream(plan: &Plan, stream: Stream) -> String {
    let (work, stream) = (&plan.names.work, stream.code());
    format!("DELETE FROM {work} WHERE stream = {stream}")
}

/// Leaves the entries that hold the maps' keys, which tell a deleted parent from an orphan.
pub fn delete_all_but_keys(plan: &Plan) -> String {
    let streams = (plan.maps.iter()).filter_map(|map| Some(Stream::Dirty(map.key.member?).code()));
    let (work, streams) = (&plan.names.work, join(streams, ", "));
    format!("DELETE FROM {work} WHERE stream NOT IN ({streams})")
}
