//! What the engine takes for granted about a plan. It is checked whenever one is read.

use super::{Member, MemberId, Mode, Plan, Referring, Rewrite, SlotId};

/// Says what is wrong with it, if anything is.
pub fn check(plan: &Plan) -> Result<(), &'static str> {
    if !has_every_part(plan) {
        return Err("it refers to parts that it lacks");
    }
    // The first would be applied and verified, and the second passed over in silence.
    if plan.members.iter().any(rewrites_a_column_twice) {
        return Err("it rewrites a column twice");
    }
    if !plan.members.iter().all(can_translate_its_key) {
        return Err("its entries would not say where a row's copy is");
    }
    if plan
        .members
        .iter()
        .any(|member| shares_a_slot(plan, member))
    {
        return Err("it logs two columns in one slot");
    }
    Ok(())
}

fn has_every_part(plan: &Plan) -> bool {
    let has_member = |id: &MemberId| plan.members.get(*id).is_some();
    let has_slot = |id: &SlotId| plan.slots.get(*id).is_some();
    let maps = plan.maps.iter_enumerated().all(|(id, map)| {
        let place = map.key.member.zip(map.key.slot);
        let has_key = place.map_or(map.is_partial(), |(member, slot)| {
            has_member(&member) && has_slot(&slot)
        });
        map.id == id && has_key
    });
    let members = plan.members.iter_enumerated().all(|(id, member)| {
        member.id == id
            && !member.key_slots.is_empty()
            && (member.key.is_indexed() || member.key.has_duplicates)
            && (member.documents().is_empty() || plan.names.documents.is_some())
            && member.key_slots.iter().all(has_slot)
            && (member.rewrites.iter()).all(|rewrite| plan.maps.get(rewrite.map).is_some())
    });
    let links = plan.links.iter_enumerated().all(|(id, link)| {
        link.id == id
            && link
                .exposed_parent
                .iter()
                .chain([&link.child])
                .all(has_member)
            && link.slots.iter().all(has_slot)
            && link.changes.iter().all(|id| plan.links.get(*id).is_some())
    });
    maps && members && links && (plan.mode != Mode::Live || plan.swapped().next().is_some())
}

/// Whether the conditions of two rewrites can both hold is for the server to say, in the planner.
fn rewrites_a_column_twice(member: &Member) -> bool {
    let is_whole = |rewrite: &Rewrite| -> bool {
        rewrite.rows == Referring::All && !rewrite.form.is_selective()
    };
    (member.rewrites.iter().filter(|rewrite| is_whole(rewrite)))
        .any(|rewrite| member.rewrites_of(&rewrite.column.name).count() > 1)
}

fn can_translate_its_key(Member { key, rewrites, .. }: &Member) -> bool {
    let mut in_key = (rewrites.iter()).filter(|rewrite| key.has(&rewrite.column.name));
    in_key.all(|rewrite| {
        let mut conditions = rewrite.rows.conditions().iter();
        !rewrite.form.is_document() && conditions.all(|condition| key.has(&condition.column.name))
    })
}

/// A member's entries hold its row key and the key of each of its maps.
fn shares_a_slot(plan: &Plan, member: &Member) -> bool {
    let row_key = member.key.names();
    let keys = (plan.maps_of(member.id))
        .filter_map(|map| Some((map.key.slot.as_ref()?, &map.key.column.name)));
    let logged = Vec::from_iter(member.key_slots.iter().zip(&row_key).chain(keys));
    (logged.iter())
        .any(|(slot, name)| (logged.iter()).any(|other| other.0 == *slot && other.1 != *name))
}
