//! The swap phase: past the point of no return, behind the closed gate.
//!
//! Each step looks at the catalogue first, so it can be repeated after a crash at any statement.

use std::collections::BTreeMap;

use super::{
    Phase, Rekey,
    plan::{Member, Swap},
};
use crate::{
    db::{Conn, Flavor, TableName, join},
    error::{Result, number},
    jobs::work::Patience,
    queue::{Stage, checkpoint},
    table::{Definition, ForeignKey, Table, Trigger, definition::Role},
};

impl Rekey<'_> {
    pub(super) async fn swap(&self, conn: &mut Conn) -> Result<()> {
        let (work, plan) = (self.work, self.plan);
        work.patience.set(Patience::Endless);
        // The RENAME is atomic, so one of its names tells for all.
        let kept = plan.kept_tables();
        if !Table::exists(conn, &kept[0]).await? {
            for (member, swap) in plan.swapped() {
                self.ready_shadow(conn, member, swap).await?;
            }
            let moves = plan.swapped().map(|(member, swap)| {
                format!(
                    "{0} TO {1}, {2} TO {0}",
                    member.name, swap.kept, swap.landing
                )
            });
            work.ddl(conn, &format!("RENAME TABLE {}", join(moves, ", ")))
                .await?;
        }
        // Verification has shown the references to be as sound as they were, and checking them
        // again would copy each table.
        conn.exec("SET foreign_key_checks = 0").await?;
        if conn.server().flavor == Flavor::MySql && conn.server().version >= (8, 4, 0) {
            conn.exec("SET restrict_fk_on_non_standard_key = 0").await?;
        }
        self.move_foreign_keys(conn, &kept).await?;
        conn.reset_session().await?;
        for (member, swap) in plan.swapped() {
            self.move_triggers(conn, member, swap).await?;
        }
        conn.exec(&checkpoint::advance_sql(
            plan.job,
            Stage::Irreversible,
            &Phase::Cleanup.name(),
        ))
        .await
        .map(drop)
    }

    async fn ready_shadow(&self, conn: &mut Conn, member: &Member, swap: &Swap) -> Result<()> {
        let (work, landing) = (self.work, &swap.landing);
        let original = Definition::read(conn, &member.name).await?;
        if member.shadow != *landing {
            // The original's CHECKs hold the names that the shadow's need in this schema.
            self.drop_checks(conn, &member.name, &original).await?;
            if !Table::exists(conn, landing).await? {
                // A table with triggers cannot change schema.
                self.remove(conn, &self.plan.seal_hooks(member.number, &member.shadow))
                    .await?;
                work.ddl(
                    conn,
                    &format!("RENAME TABLE {} TO {landing}", member.shadow),
                )
                .await?;
            }
            self.install(conn, &self.plan.seal_hooks(member.number, landing))
                .await?;
        }
        // The original's counter may be above its largest row, and must not hand those values out again.
        let has_counter = member
            .copied
            .iter()
            .any(|column| column.is_auto_increment() && !member.is_mapped(&column.name));
        if let Some(counter) = original.auto_increment.filter(|_| has_counter)
            && Definition::read(conn, landing).await?.auto_increment != Some(counter)
        {
            work.ddl(
                conn,
                &format!("ALTER TABLE {landing} AUTO_INCREMENT = {counter}"),
            )
            .await?;
        }
        Ok(())
    }

    pub(super) async fn drop_checks(
        &self,
        conn: &mut Conn,
        table: &TableName,
        definition: &Definition,
    ) -> Result<()> {
        let verb = conn.server().pick("DROP CHECK", "DROP CONSTRAINT");
        let drops = definition
            .with_role(Role::Check)
            .map(|check| format!("{verb} {}", check.name()));
        self.alter(conn, table, drops.collect()).await
    }

    /// Foreign keys have followed the originals. Their names are unique in a schema, and the server
    /// cannot drop and add one name in one statement, so all go before any comes back.
    async fn move_foreign_keys(&self, conn: &mut Conn, kept: &[TableName]) -> Result<()> {
        let mut by_child: BTreeMap<&TableName, Vec<&ForeignKey>> = BTreeMap::new();
        for key in &self.plan.foreign_keys {
            by_child.entry(&key.child).or_default().push(key);
        }
        for child in by_child.keys() {
            let swap = self
                .plan
                .swapped()
                .find(|(member, _)| member.name == **child);
            let table = swap.map_or(*child, |(_, swap)| &swap.kept);
            let definition = Definition::read(conn, table).await?;
            let mut changes = Vec::new();
            for key in definition.with_role(Role::ForeignKey) {
                if swap.is_some()
                    || kept
                        .iter()
                        .any(|kept| key.0.contains(&kept.table.to_string()))
                {
                    changes.push(format!("DROP FOREIGN KEY {}", key.name()));
                }
            }
            if swap.is_none() && !changes.is_empty() {
                // An index that the server made for a foreign key would take that key's name when
                // the key comes back. Renaming it, even to its own name, makes it an ordinary one.
                let indexes = definition.with_role(Role::Index);
                let theirs = indexes.filter(|index| {
                    by_child[child]
                        .iter()
                        .any(|key| key.columns.iter().all(|column| index.lists(column)))
                });
                changes
                    .extend(theirs.map(|index| format!("RENAME INDEX {0} TO {0}", index.name())));
            }
            self.alter(conn, table, changes).await?;
        }
        for (child, keys) in by_child {
            let definition = Definition::read(conn, child).await?;
            let missing = keys
                .iter()
                .filter(|key| !definition.has(Role::ForeignKey, &key.name));
            self.alter(conn, child, missing.map(|key| key.add_clause()).collect())
                .await?;
        }
        Ok(())
    }

    /// In place wherever the server can, since a copy would keep the gate closed for long.
    async fn alter(&self, conn: &mut Conn, table: &TableName, changes: Vec<String>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let sql = format!("ALTER TABLE {table} {}", changes.join(", "));
        match self
            .work
            .ddl(conn, &format!("{sql}, ALGORITHM = INPLACE"))
            .await
        {
            Err(error)
                if error
                    .number()
                    .is_some_and(|n| number::ALGORITHM_NOT_SUPPORTED.contains(&n)) =>
            {
                self.work.ddl(conn, &sql).await
            }
            outcome => outcome,
        }
    }

    async fn move_triggers(&self, conn: &mut Conn, member: &Member, swap: &Swap) -> Result<()> {
        if swap.triggers.is_empty() {
            return Ok(());
        }
        let schema = &member.name.schema;
        let moved = Trigger::names(conn, &member.name).await?;
        for trigger in swap
            .triggers
            .iter()
            .filter(|trigger| !moved.contains(&trigger.name))
        {
            self.work
                .ddl(
                    conn,
                    &format!("DROP TRIGGER IF EXISTS {schema}.{}", trigger.name),
                )
                .await?;
            let what = format!("the trigger {}", trigger.name.label());
            self.work
                .persist(conn, &what, async |conn| trigger.create(conn, schema).await)
                .await?;
        }
        Ok(())
    }
}
