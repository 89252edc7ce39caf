//! Compares the definitions of tables and triggers with those expected.
//!
//! Before the swap that means the shadows, and a rehearsal on empty tables of all that the swap
//! will create or alter. After it, the tables themselves.

use super::{
    Rekey,
    plan::{Member, Plan, Swap},
    shadow::refusal,
    swap::index_keeping_changes,
};
use crate::{
    db::{Conn, TableName},
    error::{Code, Result},
    table::{
        Definition, ForeignKey, Outline, Trigger,
        definition::{Item, Role},
        fingerprint,
    },
};

fn refuse(what: &str, difference: Option<String>) -> Result<()> {
    let Some(difference) = difference else {
        return Ok(());
    };
    let message = format!(
        "the server does not reproduce {what} exactly: it gives {difference}; nothing was swapped"
    );
    Err(Code::UnsupportedTable.because(message).into())
}

/// A finished shadow must read as its original does, but for the keys and the foreign keys.
pub async fn check_shadow(conn: &mut Conn, member: &Member, swap: &Swap) -> Result<()> {
    let (mut original, keys) = (swap.definition.clone(), member.mapped_names());
    original
        .items
        .retain(|item| item.role() != Role::ForeignKey);
    let built = Outline::of(&Definition::read(conn, &member.shadow).await?, &keys);
    let difference = Outline::expected(&original, &keys).difference(&built);
    refuse(&member.name.label(), difference)
}

impl Plan {
    /// The empty table on which foreign keys are tried out.
    pub(super) fn stand_in(&self) -> TableName {
        self.names.helper(&self.names.map, "stand_in")
    }
}

impl Rekey<'_> {
    /// After the point of no return, a trigger that cannot be made again would keep the gate shut.
    pub(super) async fn rehearse_triggers(
        &self,
        conn: &mut Conn,
        member: &Member,
        swap: &Swap,
    ) -> Result<()> {
        let shadow = &member.shadow;
        let rehearsal = self.plan.names.helper(shadow, "rehearsal");
        for trigger in &swap.triggers {
            let what = format!("the trigger {}", trigger.name.label());
            (trigger.create(conn, &rehearsal.table, shadow).await)
                .map_err(|error| refusal(&format!("{what} cannot be created again"), error))?;
            let made = Trigger::read(conn, shadow, &rehearsal.table).await?;
            refuse(&what, trigger.difference(&made))?;
            self.work
                .ddl(conn, &format!("DROP TRIGGER {rehearsal}"))
                .await?;
        }
        Ok(())
    }

    /// The swap alters each table that has a foreign key to put back, neighbours too.
    pub(super) async fn rehearse_foreign_keys(&self, conn: &mut Conn) -> Result<()> {
        let stand_in = self.plan.stand_in();
        let drop = format!("DROP TABLE IF EXISTS {stand_in}");
        for (child, keys) in self.plan.foreign_keys_by_child() {
            let create = format!("{drop}; CREATE TABLE {stand_in} LIKE {child}");
            match self.work.ddl(conn, &create).await {
                // The server may refuse to create a table that it is willing to alter.
                Err(error) if !error.is_transient() => {
                    tracing::warn!(job = %self.plan.job, "cannot rehearse on {}: {error}", child.label());
                }
                created => {
                    created?;
                    self.rehearse_on(conn, child, &keys).await?;
                }
            }
        }
        self.work.ddl(conn, &drop).await
    }

    async fn rehearse_on(
        &self,
        conn: &mut Conn,
        child: &TableName,
        keys: &[&ForeignKey],
    ) -> Result<()> {
        let (names, stand_in) = (&self.plan.names, self.plan.stand_in());
        let original = Definition::read(conn, child).await?;
        // `LIKE` renames CHECKs, and leaves out foreign keys and some options.
        let mut expected = Definition::read(conn, &stand_in).await?;
        expected.items.retain(|item| item.role() != Role::Column);
        (expected.items).splice(..0, original.with_role(Role::Column).cloned());
        let is_restored = |item: &&Item| keys.iter().any(|key| key.name == item.name());
        let restored = original.with_role(Role::ForeignKey).filter(is_restored);
        expected.items.extend(restored.map(Item::without_names));

        // A real parent would be locked, and would have to count this table among its children.
        let detached: Vec<ForeignKey> = (keys.iter().enumerate())
            .map(|(number, &key)| {
                let mut key = key.clone();
                key.name = names.helper(child, &format!("key{number}")).table;
                key.parent = names.helper(&key.parent, "absent");
                key
            })
            .collect();
        let altered = async {
            let changes = index_keeping_changes(&original, keys);
            self.alter(conn, &stand_in, changes).await?;
            self.add_unchecked(conn, &stand_in, &Vec::from_iter(&detached))
                .await
        };
        let what = format!(
            "the foreign keys of {} could not be put back",
            child.label()
        );
        altered.await.map_err(|error| refusal(&what, error))?;

        let mut found = Definition::read(conn, &stand_in).await?;
        for item in &mut found.items {
            if item.role() == Role::ForeignKey {
                *item = item.without_names();
            }
        }
        let difference = Outline::of(&expected, &[]).difference(&Outline::of(&found, &[]));
        refuse(&child.label(), difference)
    }

    /// After the swap: a sentence on each table and trigger that is not as expected.
    pub(super) async fn differences(&self, conn: &mut Conn) -> Result<Vec<String>> {
        let plan = self.plan;
        let mut differences = Vec::new();
        let now = fingerprint::take(conn, &plan.claimed()).await?;
        for (before, now) in plan.fingerprints.iter().zip(&now) {
            let table = &before.table;
            let swapped = plan.swapped().find(|(member, _)| member.name == *table);
            let keys = swapped.map_or_else(Vec::new, |(member, _)| member.mapped_names());
            let expected = Outline::expected(&before.definition(), &keys);
            let difference = expected.difference(&Outline::of(&now.definition(), &keys));
            differences.extend(difference.map(|what| format!("{} has {what}", table.label())));
            match swapped {
                Some((_, swap)) => {
                    let found = Trigger::read_all(conn, table).await?;
                    differences.extend(trigger_difference(table, swap.triggers.clone(), found));
                }
                None if before.has_same_triggers(now) => {}
                None => differences.push(format!("{} has other triggers", table.label())),
            }
        }
        Ok(differences)
    }
}

fn trigger_difference(
    table: &TableName,
    mut expected: Vec<Trigger>,
    mut found: Vec<Trigger>,
) -> Option<String> {
    let names = |triggers: &mut Vec<Trigger>| -> String {
        triggers.sort_by_key(Trigger::moment);
        crate::db::join(triggers.iter().map(|trigger| trigger.name.label()), ", ")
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
