//! What the engine takes for granted about a plan. It is checked whenever one is read.

use super::{Member, MemberId, Mode, Plan, SlotId};

/// Says what is wrong with it, if anything is.
pub fn check(plan: &Plan) -> Result<(), &'static str> {
    if !has_every_part(plan) {
        return Err("it refers to parts that it lacks");
    }
    // The first would be applied and verified, and the second passed over in silence.
    if plan.members.iter().any(rewrites_a_column_twice) {
        return Err("it rewrites a column twice");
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
    let maps = (plan.maps.iter_enumerated())
        .all(|(id, map)| map.id == id && has_member(&map.key.member) && has_slot(&map.key.slot));
    let members = plan.members.iter_enumerated().all(|(id, member)| {
        member.id == id
            && !member.key.parts.is_empty()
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

fn rewrites_a_column_twice(member: &Member) -> bool {
    let names = member.rewrites.iter().map(|rewrite| &rewrite.column.name);
    (names.clone()).any(|name| names.clone().filter(|other| other.matches(name)).count() > 1)
}

/// A member's entries hold its row key and the key of each of its maps.
fn shares_a_slot(plan: &Plan, member: &Member) -> bool {
    let row_key = member.key.parts.iter().map(|part| &part.column.name);
    let keys = (plan.maps_of(member.id)).map(|map| (&map.key.slot, &map.key.column.name));
    let logged = Vec::from_iter(member.key_slots.iter().zip(row_key).chain(keys));
    (logged.iter())
        .any(|(slot, name)| (logged.iter()).any(|other| other.0 == *slot && other.1 != *name))
}
