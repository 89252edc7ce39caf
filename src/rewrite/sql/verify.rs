//! Comparing a member's rows with their shadow rows, and the suspects that this finds.

use super::{
    Batch, Rows, groups,
    lists::{all_of, all_present, columns_of, names, same_key, slot_list, slots_of},
    log, translate,
};
use crate::{
    db::{Evaluation, join},
    error::Failure,
    rewrite::plan::{Member, Plan, Rewrite, Stream},
    table::{Column, Family, computed::miscomputed},
};

/// The longest list that [`compare`] gives.
const LIST_BYTES: u32 = 65_536;

/// Conditions on a row and its shadow row.
struct Comparison {
    /// The joins to the maps, which the conditions need.
    maps: String,
    is_counterpart: String,
    is_paired: String,
    /// Whether the row is paired, and every value that was copied is the same.
    is_copied: String,
    /// Each column and index that the server computes: the failure due if it is wrong, and whether it is.
    computed: Vec<(Failure, String)>,
}

impl Comparison {
    fn new(plan: &Plan, rows: Rows<'_>, [original, shadow, map]: [&str; 3]) -> Self {
        let member = rows.member();
        // The shadow row is found by the key's columns, for which a plain join gives the surest plan.
        let is_summarised = |rewrite: &Rewrite| -> bool {
            matches!(rows, Rows::Chunk(..)) && !member.key.has(&rewrite.column.name)
        };
        let key = member.key.names();
        let mut columns = member.compared.clone();
        columns.extend(
            (member.key.columns().into_iter()).filter(|column| !member.compared.contains(column)),
        );
        let compared = names(&columns);
        let new = translate::row_to_new(plan, member, &compared, original, map, &is_summarised);
        let zone = member.evaluation.as_ref().map_or("", Evaluation::time_zone);
        let (mut on, mut same, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        for (column, value) in columns.iter().zip(&new.values) {
            let name = &column.name;
            let found = format!("{shadow}.{name}");
            if key.contains(name) {
                on.push(column.identical_sql(&found, value));
            }
            let is_same = match member.rewrite(name) {
                Some(rewrite) => translate::is_rewritten(rewrite, original, shadow, value),
                None => column.same_sql(value, &found),
            };
            if member.evaluation.is_some() && column.expression.is_some() {
                let part = format!("the column {}", name.label());
                computed.push((
                    miscomputed(&part, &member.name, zone),
                    format!("NOT ({is_same})"),
                ));
            } else {
                same.push(is_same);
            }
        }
        computed.extend(
            (member.fits.iter()).map(|fit| (fit.failure(&member.name), fit.overflows_sql(shadow))),
        );
        // Indexes that each agree with their own rows return the same rows.
        computed.extend(member.lookups.iter().map(|lookup| {
            let misses = [(&member.name, original), (&member.shadow, shadow)]
                .map(|(table, row)| lookup.misses_sql(table, row));
            let part = format!("the index {}", lookup.index.label());
            (miscomputed(&part, &member.name, zone), misses.join(" OR "))
        }));
        let is_paired = all_present(&columns_of(shadow, &member.key.indexed_names()));
        Self {
            maps: new.joins,
            is_counterpart: on.join(" AND "),
            is_copied: join([&is_paired].into_iter().chain(&same), " AND "),
            is_paired,
            computed,
        }
    }

    fn differs(&self) -> String {
        let computed = (self.computed.iter()).map(|(_, is_wrong)| format!(" OR {is_wrong}"));
        // NOT would become IS NULL, which in a WHERE is also true of a zero date.
        format!(
            "(({}) IS NOT TRUE{})",
            self.is_copied,
            computed.collect::<String>()
        )
    }
}

/// The first column of the member's key, if it holds integers.
fn listed_column(member: &Member) -> Option<String> {
    let column = &member.key.parts.first()?.column;
    (column.family() == Family::Integer).then(|| format!("s.{}", column.name))
}

/// How many of the rows have a shadow row, how many lack one or differ from it, and a list of those for
/// [`whole_list`]. The list takes a little longer, and is NULL unless `is_listing`.
pub fn compare(plan: &Plan, rows: Rows<'_>, is_listing: bool) -> String {
    let member = rows.member();
    if member.key.has_duplicates {
        return groups::compare(plan, rows);
    }
    let comparison = Comparison::new(plan, rows, ["s", "d", "m"]);
    let differs = comparison.differs();
    // MariaDB takes the hint for a comment, and its default is ample.
    let (hint, list) = match listed_column(member).filter(|_| is_listing) {
        Some(key) => (
            format!("/*+ SET_VAR(group_concat_max_len = {LIST_BYTES}) */ "),
            format!(
                "LEFT(GROUP_CONCAT(IF({differs}, CONCAT({key}, ','), NULL) SEPARATOR ''), {LIST_BYTES})"
            ),
        ),
        None => (String::new(), "NULL".into()),
    };
    member.evaluated(&format!(
        "SELECT {hint}COALESCE(SUM({is_paired}), 0), COALESCE(SUM({differs}), 0), {list}
         FROM {original} {maps} LEFT JOIN {shadow} d ON {is_counterpart}
         WHERE {is_chosen}",
        is_paired = comparison.is_paired,
        original = rows.table(plan, "s", "b"),
        maps = comparison.maps,
        shadow = member.shadow,
        is_counterpart = comparison.is_counterpart,
        is_chosen = rows.condition("s")
    ))
}

/// The values in a list from [`compare`], if it has one for each of the `different` rows. The server
/// may cut a list short anywhere, so each value counts only with the comma after it.
pub fn whole_list(list: &str, different: u64) -> Option<Vec<i128>> {
    let values = list.strip_suffix(',')?.split(',');
    let values: Vec<i128> = values.map(|own| own.parse().ok()).collect::<Option<_>>()?;
    (values.len() as u64 == different).then_some(values)
}

/// Makes suspects of the rows that lack a shadow row or differ from it. With a [`whole_list`], it
/// reads only those.
pub fn suspect_differing(plan: &Plan, rows: Rows<'_>, list: Option<&[i128]>) -> String {
    let member = rows.member();
    if member.key.has_duplicates {
        return groups::suspect_differing(plan, rows);
    }
    let comparison = Comparison::new(plan, rows, ["s", "d", "m"]);
    let is_listed = (listed_column(member).zip(list))
        .map(|(key, values)| format!(" AND {key} IN ({})", join(values, ",")));
    member.evaluated(&format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT {suspect}, {key}
         FROM {original} {maps} LEFT JOIN {shadow} d ON {is_counterpart}
         WHERE {is_chosen}{is_listed} AND {differs}",
        is_listed = is_listed.unwrap_or_default(),
        work = plan.names.work,
        slots = slot_list(&member.key_slots),
        suspect = Stream::Suspect(member.id).code(),
        key = columns_of("s", &member.key.names()).join(", "),
        original = rows.table(plan, "s", "b"),
        maps = comparison.maps,
        shadow = member.shadow,
        is_counterpart = comparison.is_counterpart,
        is_chosen = rows.condition("s"),
        differs = comparison.differs()
    ))
}

/// For each column and index that the server computes: the failure due, and a statement that finds
/// a row which was copied exactly and is wrong in that part.
pub fn find_miscomputed(plan: &Plan, rows: Rows<'_>) -> Vec<(Failure, String)> {
    let member = rows.member();
    if member.key.has_duplicates {
        return Vec::new();
    }
    let comparison = Comparison::new(plan, rows, ["s", "d", "m"]);
    let find = |(failure, is_wrong): &(Failure, String)| -> (Failure, String) {
        let select = format!(
            "SELECT 1 FROM {original} {maps} LEFT JOIN {shadow} d ON {is_counterpart}
             WHERE {is_chosen} AND {is_copied} AND ({is_wrong}) LIMIT 1",
            original = rows.table(plan, "s", "b"),
            maps = comparison.maps,
            shadow = member.shadow,
            is_counterpart = comparison.is_counterpart,
            is_chosen = rows.condition("s"),
            is_copied = comparison.is_copied
        );
        (failure.clone(), member.evaluated(&select))
    };
    comparison.computed.iter().map(find).collect()
}

pub fn count_shadow(member: &Member) -> String {
    format!("SELECT COUNT(*) FROM {}", member.shadow)
}

/// Makes suspects of the shadow rows that have no original.
pub fn suspect_surplus(plan: &Plan, member: &Member) -> String {
    let old = translate::old_key(plan, member, "d", "r");
    let (once, is_surplus) = match member.key.has_duplicates {
        true => ("DISTINCT ", groups::is_surplus(member, &old.values)),
        false => ("", is_surplus(plan, member, &old.values)),
    };
    format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT {once}{suspect}, {old_key}
         FROM {shadow} d {maps} {is_surplus}",
        work = plan.names.work,
        slots = slot_list(&member.key_slots),
        suspect = Stream::Suspect(member.id).code(),
        old_key = old.values.join(", "),
        shadow = member.shadow,
        maps = old.joins
    )
}

/// Joins and a `WHERE` for the shadow rows, whose old key this is, that have no original.
fn is_surplus(plan: &Plan, member: &Member, old_key: &[String]) -> String {
    let (original, names) = (&member.name, member.key.names());
    let (mut joins, mut absences) = (String::new(), Vec::new());
    for (number, spelling) in translate::spellings(plan, member, &names, old_key)
        .iter()
        .enumerate()
    {
        let alias = match number {
            0 => "s".to_owned(),
            _ => format!("s{number}"),
        };
        let key = columns_of(&alias, &names);
        joins += &format!(
            "LEFT JOIN {original} {alias} ON {} ",
            same_key(member, &key, spelling)
        );
        absences.extend(key.first().map(|part| format!("{part} <=> NULL")));
    }
    format!("{joins}WHERE {}", absences.join(" AND "))
}

/// The numbers of the oldest and the newest suspect.
pub fn suspect_range(plan: &Plan) -> String {
    let streams = plan.members.keys().map(|id| Stream::Suspect(id).code());
    let (work, streams) = (&plan.names.work, join(streams, ", "));
    format!(
        "SELECT MIN(seq), MAX(seq) FROM {work} FORCE INDEX (stream) WHERE stream IN ({streams})"
    )
}

/// The numbers of the suspects that neither the original nor the shadow has.
pub fn absent_suspects(plan: &Plan, member: &Member) -> String {
    let (key, old) = (member.key.names(), slots_of("b", &member.key_slots));
    let new = translate::to_new(plan, member, &key, &old, "f");
    // A shadow row whose ID is in no map has left NULL here.
    let is_known = (member.key.columns().into_iter().zip(&old)).map(|(column, value)| match column
        .is_nullable
    {
        true => "TRUE".to_owned(),
        false => format!("{value} IS NOT NULL"),
    });
    format!(
        "SELECT b.seq FROM {work} b {maps}
         WHERE b.stream = {suspect} AND {is_known}
           AND NOT EXISTS (SELECT 1 FROM {original} s WHERE {is_original})
           AND NOT EXISTS (SELECT 1 FROM {shadow} d WHERE {is_shadow})",
        work = plan.names.work,
        maps = new.joins,
        suspect = Stream::Suspect(member.id).code(),
        is_known = all_of(is_known),
        original = member.name,
        is_original = same_key(member, &columns_of("s", &key), &old),
        shadow = member.shadow,
        is_shadow = same_key(member, &columns_of("d", &key), &new.values)
    )
}

/// Some of the keys in a batch, for people to read.
pub fn show_keys(plan: &Plan, member: &Member, batch: &Batch) -> String {
    let show = |(column, slot): (Column, String)| -> String {
        let absent = if column.is_nullable {
            "NULL"
        } else {
            "unknown"
        };
        format!("COALESCE({}, '{absent}')", column.display_sql(&slot))
    };
    let columns = member.key.columns().into_iter();
    let parts = columns.zip(slots_of("b", &member.key_slots)).map(show);
    let parts = parts.chain(member.key.names().is_empty().then(|| "'any'".into()));
    let (parts, entries) = (join(parts, ", "), log::distinct(plan, batch));
    format!("SELECT CONCAT_WS(', ', {parts}) FROM ({entries}) b LIMIT 5")
}
