//! The index phase: the shadows' secondary indexes, and the seal on the finished shadows.

use super::{
    Rekey, faithful,
    plan::{Member, Swap},
    replay::Replay,
    shadow::COUNTER_INDEX,
};
use crate::{
    db::{Conn, Ident},
    error::Result,
    queue::cursor,
    table::{Definition, definition::Role, fingerprint},
};

impl Rekey<'_> {
    pub(super) async fn build_indexes(&self, conn: &mut Conn) -> Result<()> {
        let plan = self.plan;
        self.add_indexes(conn, Role::Index).await?;
        let mut replay = Replay::new(self);
        replay.watch_all(conn).await?;
        // The copy saw each chunk at another moment, so it may hold a unique value twice. Once the
        // rows that have changed since are out, all the rest existed together.
        replay.evict_all(conn).await?;
        self.add_indexes(conn, Role::UniqueIndex).await?;
        for (member, swap) in plan.swapped() {
            if Definition::read(conn, &member.shadow)
                .await?
                .has(Role::Index, &Ident::new(COUNTER_INDEX))
            {
                self.define(
                    conn,
                    &format!("ALTER TABLE {} DROP INDEX {COUNTER_INDEX}", member.shadow),
                )
                .await?;
            }
            faithful::check_shadow(conn, member, swap).await?;
        }
        for member in &plan.members {
            // Without statistics the application's first queries would get poor plans.
            self.work
                .ddl(conn, &format!("ANALYZE TABLE {}", member.shadow))
                .await?;
        }
        replay.pass(conn).await?;
        for (member, _) in plan.swapped() {
            self.install(conn, &plan.seal_hooks(member.number, &member.shadow))
                .await?;
        }
        // From here on nothing else would show that the log had been emptied, or restored from a dump.
        let shadows = plan.members.iter().map(|member| &member.shadow);
        let sealed: Vec<_> = shadows.chain([&plan.names.log]).cloned().collect();
        let seals = fingerprint::take(conn, &sealed).await?;
        cursor::put(conn, plan.job, super::unchanged::SEALS, &seals).await
    }

    async fn add_indexes(&self, conn: &mut Conn, role: Role) -> Result<()> {
        let mut tables: Vec<(&Member, &Swap)> = self.plan.swapped().collect();
        tables.retain(|(_, swap)| swap.late_indexes(role).next().is_some());
        tables.sort_by_key(|(member, _)| std::cmp::Reverse(member.estimated_rows));
        let build = async |conn: &mut Conn, (member, swap): (&Member, &Swap)| -> Result<()> {
            let built = Definition::read(conn, &member.shadow).await?;
            let missing = swap
                .late_indexes(role)
                .filter(|index| !built.has(role, &index.name()));
            let additions: Vec<String> = missing
                .map(|index| format!("ADD {}", index.without_prefixes(&member.mapped_names())))
                .collect();
            if additions.is_empty() {
                return Ok(());
            }
            let sql = format!("ALTER TABLE {} {}", member.shadow, additions.join(", "));
            let built = match &member.evaluation {
                Some(evaluation) => self.work.ddl_under(conn, Some(evaluation), &sql).await,
                None => self.define(conn, &sql).await,
            };
            built.map_err(|error| member.cannot_build(error))
        };
        crate::work::sharing::share_out(self.work, conn, tables, build).await
    }
}
