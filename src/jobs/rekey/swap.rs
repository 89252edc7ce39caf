//! The swap phase: past the point of no return, behind the closed gate.
//!
//! Each step looks at the catalogue first, so it can be repeated after a crash at any statement.

use super::{
    Phase, Rekey, gate,
    plan::{Member, Swap},
};
use crate::{
    db::{Conn, Hazards, TableName, join},
    error::{Result, number},
    queue::{Stage, checkpoint},
    table::{
        Definition, ForeignKey, Table, Trigger,
        definition::{Item, Role},
    },
    work::Patience,
};

/// An index that the server made for a foreign key would take that key's name when the key comes
/// back. Renaming it, even to its own name, makes it an ordinary one.
pub fn index_keeping_changes(definition: &Definition, keys: &[&ForeignKey]) -> Vec<String> {
    let serves = |index: &&Item| {
        keys.iter()
            .any(|key| key.columns.iter().all(|column| index.lists(column)))
    };
    let theirs = definition.with_role(Role::Index).filter(serves);
    theirs
        .map(|index| format!("RENAME INDEX {0} TO {0}", index.name()))
        .collect()
}

impl Rekey<'_> {
    pub(super) async fn swap(&self, conn: &mut Conn) -> Result<()> {
        let (work, plan) = (self.work, self.plan);
        work.patience.set(Patience::Endless);
        gate::hold(conn, plan).await?;
        // The RENAME is atomic, so one of its names tells for all.
        if !Table::exists(conn, &plan.kept_tables()[0]).await? {
            self.drop_foreign_keys(conn).await?;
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
        self.add_foreign_keys(conn).await?;
        for (member, swap) in plan.swapped() {
            self.move_triggers(conn, member, swap).await?;
        }
        conn.exec(&checkpoint::advance_sql(
            plan.job,
            Stage::Irreversible,
            Phase::Cleanup,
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
        if let Some(counter) = original
            .auto_increment
            .filter(|_| member.own_counter().is_some())
            && Definition::read(conn, landing).await?.auto_increment != Some(counter)
        {
            self.define(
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
        let verb = conn.dialect().drop_check();
        let drops = definition
            .with_role(Role::Check)
            .map(|check| format!("{verb} {}", check.name()));
        self.alter(conn, table, drops.collect()).await
    }

    /// Before the RENAME, which would take them along with the originals and rename some of them.
    async fn drop_foreign_keys(&self, conn: &mut Conn) -> Result<()> {
        for (child, mut keys) in self.plan.foreign_keys_by_child() {
            let definition = Definition::read(conn, child).await?;
            keys.retain(|key| definition.has(Role::ForeignKey, &key.name));
            let mut changes: Vec<String> = keys
                .iter()
                .map(|key| format!("DROP FOREIGN KEY {}", key.name))
                .collect();
            if !self.plan.swapped().any(|(member, _)| member.name == *child) {
                changes.extend(index_keeping_changes(&definition, &keys));
            }
            self.alter(conn, child, changes).await?;
        }
        Ok(())
    }

    async fn add_foreign_keys(&self, conn: &mut Conn) -> Result<()> {
        for (child, mut keys) in self.plan.foreign_keys_by_child() {
            let definition = Definition::read(conn, child).await?;
            keys.retain(|key| !definition.has(Role::ForeignKey, &key.name));
            self.add_unchecked(conn, child, &keys).await?;
        }
        Ok(())
    }

    /// Verification has shown the references to be as sound as they were, and checking them again
    /// would copy the table.
    pub(super) async fn add_unchecked(
        &self,
        conn: &mut Conn,
        child: &TableName,
        keys: &[&ForeignKey],
    ) -> Result<()> {
        let server = conn.dialect();
        let additions = keys.iter().map(|key| key.add_clause(server)).collect();
        let unchecked = match server.restricts_non_standard_keys() {
            true => "SET foreign_key_checks = 0, restrict_fk_on_non_standard_key = 0",
            false => "SET foreign_key_checks = 0",
        };
        conn.exec(unchecked).await?;
        let added = self.alter(conn, child, additions).await;
        added.and(conn.exec("SET foreign_key_checks = 1").await.map(drop))
    }

    /// In place wherever the server can, since a copy would keep the gate closed for long.
    pub(super) async fn alter(
        &self,
        conn: &mut Conn,
        table: &TableName,
        changes: Vec<String>,
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let sql = format!("ALTER TABLE {table} {}", changes.join(", "));
        match self
            .define(conn, &format!("{sql}, ALGORITHM = INPLACE"))
            .await
        {
            Err(error)
                if error
                    .number()
                    .is_some_and(|n| number::ALGORITHM_NOT_SUPPORTED.contains(&n)) =>
            {
                // A copy computes the table's generated values afresh.
                let hazards = Hazards {
                    has_timestamps: true,
                    ..Hazards::default()
                };
                let evaluation = (self.plan.conventions.as_ref())
                    .map(|conventions| conventions.evaluation(conn.dialect(), hazards));
                self.work.ddl_under(conn, evaluation.as_ref(), &sql).await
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
                .persist(conn, &what, async |conn| {
                    trigger.create(conn, &trigger.name, &member.name).await
                })
                .await?;
        }
        Ok(())
    }
}
