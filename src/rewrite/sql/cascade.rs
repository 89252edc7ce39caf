//! Finding the rows that foreign-key actions have changed. `sync/cascade.rs` has the argument.

use super::{
    Batch,
    lists::{all_of, all_present, columns_of, equal, holds, key_of, slot_list, slots_of},
    log,
    rows::{lacks_original, shadow_rows},
    translate,
};
use crate::{
    db::{Ident, join},
    rewrite::plan::{Link, Member, Plan, Reach, Stream},
};

/// InnoDB refuses a cascade deeper than this.
const MAX_DEPTH: u32 = 15;

/// Marks as dirty the shadow rows that refer to a value of the batch.
pub fn mark_shadow_children(plan: &Plan, link: &Link, batch: &Batch) -> String {
    let (child, columns) = (&plan.members[link.child], &link.key.columns);
    let new = translate::to_new(plan, child, columns, &slots_of("b", &link.slots), "f");
    let old = translate::old_key(plan, child, "d", "r");
    format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT {dirty}, {old_key}
         FROM ({entries}) b {maps} STRAIGHT_JOIN {shadow} d ON {refers} {maps_back}
         WHERE TRUE",
        work = plan.names.work,
        slots = slot_list(&child.key_slots),
        dirty = Stream::Dirty(child.id).code(),
        old_key = old.values.join(", "),
        entries = log::distinct(plan, batch),
        maps = new.joins,
        shadow = child.shadow,
        refers = holds(child, "d", columns, &new.values),
        maps_back = old.joins
    )
}

/// Marks as dirty the original rows that refer to a value of the batch. An update that cascades into
/// the row key makes rows that the shadow has never had.
pub fn mark_original_children(plan: &Plan, link: &Link, batch: &Batch) -> String {
    let child = &plan.members[link.child];
    format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT {dirty}, {key}
         FROM ({entries}) b STRAIGHT_JOIN {original} s ON {refers}",
        work = plan.names.work,
        slots = slot_list(&child.key_slots),
        dirty = Stream::Dirty(child.id).code(),
        key = key_of(child, "s").join(", "),
        entries = log::distinct(plan, batch),
        original = child.name,
        refers = holds(child, "s", &link.key.columns, &slots_of("b", &link.slots))
    )
}

/// Makes entries for `lower` from the rows that refer to a value of the batch through `link`. In
/// another spelling such a row can be, in the shadows, the parent of one that is an orphan.
pub fn pass_down(plan: &Plan, link: &Link, lower: &Link, batch: &Batch) -> String {
    let (child, columns) = (&plan.members[link.child], &link.key.columns);
    let select = |spelling: &Vec<String>| -> String {
        format!(
            "SELECT {cascade}, b.depth + 1, {values}
             FROM ({entries}) b STRAIGHT_JOIN {original} s ON {refers}
             WHERE b.depth < {MAX_DEPTH}",
            cascade = Stream::Cascade(lower.id).code(),
            values = columns_of("s", &lower.key.parent_columns).join(", "),
            entries = log::distinct(plan, batch),
            original = child.name,
            refers = holds(child, "s", columns, spelling)
        )
    };
    let spellings = translate::spellings(plan, child, columns, &slots_of("b", &link.slots));
    format!(
        "INSERT INTO {work} (stream, depth, {slots}) {selects}",
        work = plan.names.work,
        slots = slot_list(&lower.slots),
        selects = join(spellings.iter().map(select), " UNION ")
    )
}

/// Watches the values that a batch of shadow rows hold as parents, before they leave the shadow.
pub fn watch_parents(plan: &Plan, member: &Member, batch: &Batch) -> Vec<String> {
    (plan
        .exposed_links()
        .filter(|(_, parent)| parent.id == member.id))
    .map(|(link, _)| watch(plan, link, member, &link.key.parent_columns, batch))
    .collect()
}

/// Watches the values that a batch of shadow rows refer to, after they have entered the shadow.
pub fn watch_children(plan: &Plan, member: &Member, batch: &Batch) -> Vec<String> {
    (plan
        .exposed_links()
        .filter(|(link, _)| link.child == member.id))
    .map(|(link, _)| watch(plan, link, member, &link.key.columns, batch))
    .collect()
}

fn watch(plan: &Plan, link: &Link, member: &Member, columns: &[Ident], batch: &Batch) -> String {
    let old = translate::to_old(plan, member, columns, "d", "r");
    format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT {watch}, {values}
         FROM {rows} {maps_back}
         WHERE TRUE AND {has_values} GROUP BY {values}",
        work = plan.names.work,
        slots = slot_list(&link.slots),
        watch = Stream::Watch(link.id).code(),
        values = old.values.join(", "),
        rows = shadow_rows(plan, member, &log::distinct(plan, batch), "d", "b"),
        maps_back = old.joins,
        has_values = all_present(&old.values)
    )
}

/// Watches every value that the child's shadow refers to and the parent's shadow lacks.
pub fn watch_parentless(plan: &Plan, link: &Link, parent: &Member) -> String {
    let (child, columns) = (&plan.members[link.child], &link.key.columns);
    let old = translate::to_old(plan, child, columns, "d", "r");
    format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT {watch}, {values}
         FROM {shadow} d {maps_back}
         WHERE NOT EXISTS (SELECT 1 FROM {parents} p WHERE {is_parent}) AND {has_values}
         GROUP BY {values}",
        work = plan.names.work,
        slots = slot_list(&link.slots),
        watch = Stream::Watch(link.id).code(),
        values = old.values.join(", "),
        shadow = child.shadow,
        maps_back = old.joins,
        parents = parent.shadow,
        is_parent = equal(
            &columns_of("p", &link.key.parent_columns),
            &columns_of("d", columns)
        ),
        has_values = all_present(&old.values)
    )
}

/// Deletes the watches whose parent is in its shadow.
pub fn end_met_watches(plan: &Plan, link: &Link, parent: &Member) -> String {
    let columns = &link.key.parent_columns;
    let new = translate::to_new(plan, parent, columns, &slots_of("b", &link.slots), "f");
    format!(
        "DELETE b FROM {work} b FORCE INDEX (stream) {maps} STRAIGHT_JOIN {shadow} d ON {is_parent}
         WHERE b.stream = {watch}",
        work = plan.names.work,
        maps = new.joins,
        shadow = parent.shadow,
        is_parent = holds(parent, "d", columns, &new.values),
        watch = Stream::Watch(link.id).code()
    )
}

/// The numbers of the watches whose parent the original lacks, and whether it has orphans of that
/// parent. Both come from one snapshot: a parent that is back would have its children taken for orphans.
pub fn find_gone_parents(plan: &Plan, link: &Link, parent: &Member, most: u64) -> String {
    let lacks = |member: &Member, columns: &[Ident]| -> String {
        let spellings = translate::spellings(plan, member, columns, &slots_of("b", &link.slots));
        all_of(spellings.iter().map(|values| {
            let (original, has_values) = (&member.name, equal(&columns_of("s", columns), values));
            format!("NOT EXISTS (SELECT 1 FROM {original} s WHERE {has_values})")
        }))
    };
    format!(
        "SELECT b.seq, NOT ({is_childless}) FROM {work} b FORCE INDEX (stream)
         WHERE b.stream = {watch} AND {is_gone}
         LIMIT {most}",
        is_childless = lacks(&plan.members[link.child], &link.key.columns),
        work = plan.names.work,
        watch = Stream::Watch(link.id).code(),
        is_gone = lacks(parent, &link.key.parent_columns)
    )
}

/// Like [`mark_shadow_children`] for values that have orphans. A row that still refers to one in the
/// original is left alone: copying it again would only bring its watch back.
pub fn mark_moved_children(plan: &Plan, link: &Link, batch: &Batch) -> String {
    let (child, columns) = (&plan.members[link.child], &link.key.columns);
    let gone = slots_of("b", &link.slots);
    let new = translate::to_new(plan, child, columns, &gone, "f");
    let old = translate::old_key(plan, child, "d", "r");
    let spellings = translate::spellings(plan, child, columns, &gone);
    let each = (spellings.iter()).map(|values| equal(&columns_of("s", columns), values));
    let still_refers = match spellings.len() {
        1 => join(each, ""),
        _ => format!("({})", join(each, " OR ")),
    };
    format!(
        "INSERT INTO {work} (stream, {slots})
         SELECT {dirty}, {old_key}
         FROM ({entries}) b {maps} STRAIGHT_JOIN {shadow} d ON {refers} {maps_back}
         WHERE {has_moved}",
        work = plan.names.work,
        slots = slot_list(&child.key_slots),
        dirty = Stream::Dirty(child.id).code(),
        old_key = old.values.join(", "),
        entries = log::distinct(plan, batch),
        maps = new.joins,
        shadow = child.shadow,
        refers = holds(child, "d", columns, &new.values),
        maps_back = old.joins,
        has_moved = lacks_original(plan, child, &old.values, &format!(" AND {still_refers}"))
    )
}

/// Notes the values of a batch of watches as orphans, in place of any such notes numbered up to `known`.
pub fn note_orphans(plan: &Plan, link: &Link, batch: &Batch, known: u64) -> [String; 2] {
    let (work, slots) = (&plan.names.work, slot_list(&link.slots));
    let (orphan, entries) = (Stream::Orphan(link.id).code(), log::distinct(plan, batch));
    let is_same = equal(&slots_of("x", &link.slots), &slots_of("b", &link.slots));
    [
        format!(
            "DELETE x FROM {work} x FORCE INDEX (stream) STRAIGHT_JOIN ({entries}) b ON {is_same}
             WHERE x.stream = {orphan} AND x.seq <= {known}"
        ),
        format!("INSERT INTO {work} (stream, {slots}) SELECT {orphan}, {slots} FROM ({entries}) b"),
    ]
}

/// Watches again the orphans to which a value of the batch, arriving through `link`, may have brought a parent.
pub fn watch_orphans(plan: &Plan, link: &Link, reach: &Reach, batch: &Batch) -> [String; 2] {
    let (lower, entries) = (&plan.links[reach.link], log::distinct(plan, batch));
    let followed = || {
        (lower.slots.iter().zip(&reach.follows))
            .filter_map(|(slot, at)| Some((slot.column(), (*at)?)))
    };
    let select = |values: &Vec<String>| -> String {
        let named =
            followed().filter_map(|(slot, at)| Some(format!("{} AS {slot}", values.get(at)?)));
        format!("SELECT DISTINCT {} FROM ({entries}) b", join(named, ", "))
    };
    let (child, values) = (&plan.members[link.child], slots_of("b", &link.slots));
    let spellings = translate::spellings(plan, child, &link.key.columns, &values);
    // With several spellings, orphans further down can hide behind these, and only `pass_down` finds them.
    let watch = match spellings.len() {
        1 => Stream::Watch(lower.id),
        _ => Stream::Cascade(lower.id),
    };
    let (work, slots) = (&plan.names.work, slot_list(&lower.slots));
    let rows = format!(
        "FROM {work} x FORCE INDEX (stream) STRAIGHT_JOIN ({arrived}) b ON {is_same}
         WHERE x.stream = {orphan}",
        arrived = join(spellings.iter().map(select), " UNION "),
        is_same = join(
            followed().map(|(slot, _)| format!("x.{slot} = b.{slot}")),
            " AND "
        ),
        orphan = Stream::Orphan(lower.id).code()
    );
    // They get new numbers, since the batch that is about to be retired may be of the same stream.
    let (watch, values) = (watch.code(), slots_of("x", &lower.slots).join(", "));
    [
        format!("INSERT INTO {work} (stream, {slots}) SELECT {watch}, {values} {rows}"),
        format!("DELETE x {rows}"),
    ]
}
