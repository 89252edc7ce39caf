//! The names of a job's helpers, and how to know one again. Later releases must find them too.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{MapId, MemberId};
use crate::{
    db::{Ident, TableName},
    queue::JobId,
    table::HELPER_PREFIX,
};

/// Selects the digest of idmill's database that helpers carry in their names.
pub const DIGEST_SQL: &str = "SELECT LEFT(SHA2(DATABASE(), 256), 4)";

const MAP_PREFIX: &str = "id_map_";
const SUMMARY_PREFIX: &str = "id_summary_";
/// Of the log, the work table and the gate's flag.
const HOME_PREFIXES: [&str; 3] = ["id_log_", "id_work_", "id_gate_"];
const DOCUMENTS_PREFIX: &str = "id_docs_";
const STALE_PREFIX: &str = "id_stale_";
/// Not that of helpers, since later jobs take these triggers along like the user's own.
const TRANSLATION_PREFIX: &str = "idmill_";
const STAGING_PREFIX: &str = "idmill_work_";

#[derive(Serialize, Deserialize)]
pub struct Names {
    /// Written by the application's transactions, through triggers.
    pub log: TableName,
    /// Like the log, but written only by idmill, so its order is commit order.
    pub work: TableName,
    /// Holds the flag that keeps the gate closed through a crash.
    pub gate: TableName,
    /// Where lists and JSON values are translated, if the job has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub documents: Option<TableName>,
    /// Counts the old IDs that are translated after the swap, if any are. It stays until `job clean`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stale: Option<TableName>,
    /// The job's number and a digest of idmill's database, since two may serve one schema.
    pub tag: String,
}

/// What a trigger of idmill's own is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
pub enum Purpose {
    #[strum(serialize = "t")]
    Capture,
    #[strum(serialize = "g")]
    Gate,
    #[strum(serialize = "s")]
    Shadow,
}

/// What a trigger of idmill's own fires on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Insert,
    Update,
    Delete,
    /// An update that has let NULL into a NOT NULL column.
    Null,
}

/// `id_map_43` for a job's first map, then `id_map_43_2` and so on.
pub fn map_table(home: &Ident, job: JobId, map: MapId) -> TableName {
    numbered(MAP_PREFIX, home, job, map)
}

/// Numbered like its map.
pub fn summary_table(home: &Ident, job: JobId, map: MapId) -> TableName {
    numbered(SUMMARY_PREFIX, home, job, map)
}

fn numbered(prefix: &str, home: &Ident, job: JobId, map: MapId) -> TableName {
    let table = match usize::from(map) {
        0 => format!("{prefix}{job}"),
        number => format!("{prefix}{job}_{}", number + 1),
    };
    TableName {
        schema: home.clone(),
        table: Ident::new(table),
    }
}

/// The job whose map would have this name.
pub fn job_of_map(name: &str) -> Option<JobId> {
    job_of_numbered(MAP_PREFIX, name)
}

fn job_of_numbered(prefix: &str, name: &str) -> Option<JobId> {
    let rest = name.strip_prefix(prefix)?;
    let (job, number) = rest.split_once('_').unwrap_or((rest, "1"));
    number.parse::<u16>().ok().and(job.parse().ok())
}

/// Where a job translates its lists and JSON values.
pub fn documents_table(home: &Ident, job: JobId) -> TableName {
    TableName {
        schema: home.clone(),
        table: Ident::new(format!("{DOCUMENTS_PREFIX}{job}")),
    }
}

/// Where a job's translation counts.
pub fn stale_table(home: &Ident, job: JobId) -> TableName {
    TableName {
        schema: home.clone(),
        table: Ident::new(format!("{STALE_PREFIX}{job}")),
    }
}

/// Whether a trigger of this name is some job's translation.
pub fn is_translation(name: &Ident) -> bool {
    let rest = name.as_str().strip_prefix(TRANSLATION_PREFIX);
    let parts = Vec::from_iter(rest.unwrap_or_default().split('_'));
    matches!(parts[..], [job, _, role, _] if job.parse::<JobId>().is_ok() && role.starts_with("old"))
}

impl Names {
    pub fn new(home: &Ident, digest: &str, job: JobId) -> Self {
        let [log, work, gate] = HOME_PREFIXES.map(|prefix| TableName {
            schema: home.clone(),
            table: Ident::new(format!("{prefix}{job}")),
        });
        let tag = format!("{job}_{digest}");
        Self {
            log,
            work,
            gate,
            documents: None,
            stale: None,
            tag,
        }
    }

    fn beside(&self, table: &TableName, role: &str) -> TableName {
        table.sibling(format!("{HELPER_PREFIX}{}_{role}", self.tag))
    }

    pub fn shadow(&self, table: &TableName, member: MemberId) -> TableName {
        self.beside(table, &format!("new{member}"))
    }

    pub fn kept(&self, table: &TableName, member: MemberId) -> TableName {
        let stem: String = table.table.as_str().chars().take(20).collect();
        self.beside(table, format!("old{member}_{stem}").trim_end())
    }

    /// For a table that someone has created under the member's name during a blackout. It is theirs to drop.
    pub fn intruder(&self, table: &TableName, member: MemberId) -> TableName {
        self.beside(table, &format!("intruder{member}"))
    }

    /// `number` tells the tables of one purpose apart.
    pub fn trigger(
        &self,
        table: &TableName,
        purpose: Purpose,
        number: usize,
        event: Event,
    ) -> TableName {
        self.beside(table, &format!("{purpose}{number}_{event}"))
    }

    /// The trigger that translates one map's old IDs in a member's inserts.
    pub fn translation(&self, map: MapId, member: MemberId) -> Ident {
        Ident::new(format!("{}{map}_{member}", self.translation_prefix()))
    }

    /// The names of all those start with this.
    pub fn translation_prefix(&self) -> String {
        format!("{TRANSLATION_PREFIX}{}_old", self.tag)
    }

    /// A user's trigger, while it is tried out on a shadow.
    pub fn rehearsal(&self, shadow: &TableName) -> TableName {
        self.beside(shadow, "rehearsal")
    }

    /// The empty table on which foreign keys are tried out.
    pub fn stand_in(&self) -> TableName {
        self.beside(&self.log, "stand_in")
    }

    /// A foreign key of the stand-in, and the parent that it names in place of `parent`.
    pub fn stand_in_key(&self, number: usize, parent: &TableName) -> (Ident, TableName) {
        let name = self.beside(parent, &format!("key{number}")).table;
        (name, self.beside(parent, "absent"))
    }

    pub fn staging_schema(&self, number: usize) -> Ident {
        Ident::new(format!("{STAGING_PREFIX}{}_{number}", self.tag))
    }
}

fn strip<'a>(name: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix))
}

/// The job that would keep a helper of this name in idmill's database.
fn job_at_home(name: &str) -> Option<JobId> {
    let job = strip(name, &HOME_PREFIXES).or(name.strip_prefix(DOCUMENTS_PREFIX));
    (job.and_then(|job| job.parse().ok())).or(job_of_numbered(SUMMARY_PREFIX, name))
}

/// Whether a table of this name in idmill's database would be some job's.
pub fn is_job_table(name: &str) -> bool {
    let counts = name
        .strip_prefix(STALE_PREFIX)
        .and_then(|job| job.parse().ok());
    job_of_map(name).or(job_at_home(name)).or(counts).is_some()
}

/// The job and the digest in the name of a helper that goes when its job ends. Those in idmill's
/// own database have no digest.
pub fn parse<'a>(name: &'a str, own_digest: &'a str) -> Option<(JobId, &'a str)> {
    if let Some(job) = job_at_home(name) {
        return Some((job, own_digest));
    }
    let mut parts = strip(name, &[HELPER_PREFIX, STAGING_PREFIX])?.splitn(3, '_');
    let (job, digest, role) = (parts.next()?, parts.next()?, parts.next()?);
    let role = role.replace(|c: char| c.is_ascii_digit(), "");
    let is_trigger = role.split_once('_').is_some_and(|(purpose, event)| {
        purpose.parse::<Purpose>().is_ok() && event.parse::<Event>().is_ok()
    });
    let is_helper = is_trigger || ["", "new", "rehearsal", "stand_in"].contains(&role.as_str());
    let is_digest = digest.len() == 4 && digest.chars().all(|c| c.is_ascii_hexdigit());
    Some((
        job.parse().ok()?,
        (is_helper && is_digest).then_some(digest)?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_a_job_gives_are_taken_for_helpers() {
        for (name, found) in [
            ("_idmill_43_a1b2_t0_insert", Some((43, "a1b2"))),
            ("idmill_work_7_00ff_0", Some((7, "00ff"))),
            ("id_log_9", Some((9, "0000"))),
            ("id_docs_9", Some((9, "0000"))),
            ("id_summary_9", Some((9, "0000"))),
            ("id_summary_9_2", Some((9, "0000"))),
            ("id_map_9", None),
            ("id_map_9_2", None),
            ("_idmill_notes", None),
            ("_idmill_43_mine_new0", None),
            ("_idmill_43_a1b2_new0_backup", None),
            ("_idmill_43_a1b2_old0_orders", None),
            ("_idmill_43_a1b2", None),
        ] {
            let found = found.map(|(job, digest)| (JobId(job), digest));
            assert_eq!(parse(name, "0000"), found, "{name}");
        }
    }

    #[test]
    fn every_helper_is_known_again_but_a_kept_original() {
        let names = Names::new(&Ident::new("idmill"), "a1b2", JobId(43));
        let table = TableName::parse("shop.orders").unwrap();
        for name in [
            names.gate.table.clone(),
            names.shadow(&table, 12.into()).table,
            names.trigger(&table, Purpose::Shadow, 3, Event::Null).table,
            names.rehearsal(&table).table,
            names.stand_in().table,
            names.staging_schema(1),
        ] {
            assert_eq!(
                parse(name.as_str(), "a1b2"),
                Some((JobId(43), "a1b2")),
                "{name}"
            );
        }
        assert_eq!(
            parse(names.kept(&table, 0.into()).table.as_str(), "a1b2"),
            None
        );
    }
}
