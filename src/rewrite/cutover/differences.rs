//! After the swap: compares the definitions of tables and triggers with those expected.

use crate::{
    db::{Conn, TableName, join},
    error::Result,
    rewrite::{lasting, plan::Plan},
    table::{Directory, Outline, Table, Trigger, fingerprint},
};

/// A sentence on each table and trigger that is not as expected.
pub async fn find(conn: &mut Conn, plan: &Plan) -> Result<Vec<String>> {
    let mut differences = Vec::new();
    let mut now = fingerprint::take(conn, &[plan.tables(), plan.kept_tables()].concat()).await?;
    // One that the last check could not see, or that came after it, has followed the original.
    for kept in now.split_off(plan.fingerprints.len()) {
        let astray =
            |key: &String| format!("the foreign key {key} refers to {}", kept.table.label());
        differences.extend(kept.referrers().iter().map(astray));
    }
    for (before, now) in plan.fingerprints.iter().zip(&now) {
        let table = &before.table;
        let swapped = plan.swapped().find(|(member, _)| member.name == *table);
        let retyped = swapped.map_or_else(Vec::new, |(member, _)| member.retyped());
        let definition = match swapped {
            Some(_) => Directory::as_built(&before.definition()),
            None => before.definition(),
        };
        let expected = Outline::expected(&definition, &retyped);
        let difference = expected.difference(&Outline::of(&now.definition(), &retyped));
        differences.extend(difference.map(|what| format!("{} has {what}", table.label())));
        match swapped {
            Some((member, swap)) => {
                let mut found = Trigger::read_all(conn, table).await?;
                for name in lasting::names(plan, member, swap) {
                    match found.iter().position(|trigger| trigger.name == name) {
                        Some(position) => drop(found.remove(position)),
                        None => differences.push(format!(
                            "{} lacks the trigger {}",
                            table.label(),
                            name.label()
                        )),
                    }
                }
                differences.extend(trigger_difference(table, swap.triggers.clone(), found));
            }
            None if before.has_same_triggers(now) => {}
            None => differences.push(format!("{} has other triggers", table.label())),
        }
    }
    for (member, _) in plan.swapped().filter(|_| plan.blackout_ms.is_some()) {
        let aside = plan.names.intruder(&member.name, member.id);
        if Table::exists(conn, &aside).await? {
            differences.push(format!(
                "{} holds the rows of a table that someone created as {} during the blackout",
                aside.label(),
                member.name.label()
            ));
        }
    }
    Ok(differences)
}

fn trigger_difference(
    table: &TableName,
    mut expected: Vec<Trigger>,
    mut found: Vec<Trigger>,
) -> Option<String> {
    let names = |triggers: &mut Vec<Trigger>| -> String {
        triggers.sort_by_key(Trigger::moment);
        join(triggers.iter().map(|trigger| trigger.name.label()), ", ")
    };
    let (lost, gained) = (names(&mut expected), names(&mut found));
    if lost != gained {
        return Some(format!(
            "{} has the triggers ({gained}) in place of ({lost})",
            table.label()
        ));
    }
    expected.iter().zip(&found).find_map(|(expected, found)| {
        let what = expected.difference(found)?;
        Some(format!("the trigger {} has {what}", expected.name.label()))
    })
}
