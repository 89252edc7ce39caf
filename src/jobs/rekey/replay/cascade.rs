//! Finds the rows that foreign-key actions have changed, which fire no triggers.
//!
//! Where a trigger saw the parent change, its `Cascade` entry makes every row that refers to the
//! value dirty, in the shadow and in the original. Where a cascade changed the parent too, no
//! trigger saw it, and this invariant serves: a shadow row that refers to such a parent is dirty,
//! or has its parent in the parent's shadow, or has a `Watch` entry. A parent that leaves its shadow
//! leaves a watch behind, so each level uncovers the next.

use super::{BATCH, Replay};
use crate::{
    db::{Conn, Ident, join},
    error::Result,
    jobs::rekey::{
        plan::{Link, Member, Plan, Stream},
        rows::{all_present, equal, qualified, slot_names},
    },
};

/// InnoDB refuses a cascade deeper than this.
const MAX_DEPTH: u32 = 15;

#[derive(Clone, Copy)]
pub enum End {
    Parent,
    Child,
}

impl Plan {
    fn exposed_links(&self) -> impl Iterator<Item = (&Link, &Member)> {
        self.links
            .iter()
            .filter_map(|link| Some((link, &self.members[link.exposed_parent?])))
    }

    /// Watches the values of `columns` in the shadow rows `d` that `from` and `filter` select.
    fn watch_sql(
        &self,
        link: &Link,
        member: &Member,
        columns: &[Ident],
        from: &str,
        filter: &str,
    ) -> String {
        let old = self.to_old(member, columns, "r");
        let tail = format!(
            "FROM {from}{} WHERE {filter} AND {} GROUP BY {}",
            old.joins,
            all_present(&old.values),
            old.values.join(", ")
        );
        self.note_sql(Stream::Watch(link.number), &link.slots, &old.values, &tail)
    }
}

impl Replay<'_> {
    /// Turns `Cascade` entries into dirty rows. Returns whether there were any.
    pub(super) async fn expand_cascades(&mut self, conn: &mut Conn) -> Result<bool> {
        let links = &self.rekey.plan.links;
        let mut has_worked = false;
        while let Some(link) = links
            .iter()
            .find(|link| self.has(Stream::Cascade(link.number)))
        {
            if let Some(end) = self
                .batch_end(conn, Stream::Cascade(link.number), 0, BATCH)
                .await?
            {
                self.commit(conn, &self.expand_sql(link, &format!("seq <= {end}")))
                    .await?;
            }
            self.look(conn).await?;
            has_worked = true;
        }
        Ok(has_worked)
    }

    fn expand_sql(&self, link: &Link, filter: &str) -> Vec<String> {
        let plan = self.rekey.plan;
        let (child, stream) = (&plan.members[link.child], Stream::Cascade(link.number));
        let batch = plan.batch(stream, &link.slots, filter);
        let shadows = plan.join_shadow(child, &link.key.columns, &link.slots);
        let originals = format!(
            "FROM {batch}{}",
            plan.join_original(child, &link.key.columns, &link.slots)
        );
        let mut statements = vec![
            plan.soil_shadow_sql(child, &format!("{batch}{shadows}"), "TRUE"),
            // An update that cascades into the row key makes rows that the shadow has never had.
            plan.note_sql(
                Stream::Dirty(child.number),
                &child.key_slots,
                &qualified("s", &child.key.names()),
                &originals,
            ),
        ];
        for lower in link.rewrites.iter().map(|number| &plan.links[*number]) {
            statements.push(format!(
                "INSERT INTO {} (stream, depth, {}) SELECT {}, b.depth + 1, {} {originals} WHERE b.depth < {MAX_DEPTH}",
                plan.names.work,
                join(slot_names(&lower.slots), ", "),
                Stream::Cascade(lower.number).code(),
                qualified("s", &lower.key.parent_columns).join(", ")
            ));
        }
        statements.push(self.retire_sql(stream, filter));
        statements
    }

    /// Watches the values that a batch of the member's shadow rows hold at one end of each link:
    /// as parents before they leave the shadow, and as children after they have entered it.
    pub(super) fn watch_batch_sql(&self, member: &Member, batch: &str, end: End) -> Vec<String> {
        let plan = self.rekey.plan;
        let from = format!(
            "{batch}{}",
            plan.join_shadow(member, &member.key.names(), &member.key_slots)
        );
        let watch = |(link, parent): (&Link, &Member)| -> Option<String> {
            let (number, columns) = match end {
                End::Parent => (parent.number, &link.key.parent_columns),
                End::Child => (link.child, &link.key.columns),
            };
            (number == member.number).then(|| plan.watch_sql(link, member, columns, &from, "TRUE"))
        };
        plan.exposed_links().filter_map(watch).collect()
    }

    /// Establishes the invariant after the copy, which may have seen a child and not its parent.
    pub async fn watch_all(&self, conn: &mut Conn) -> Result<()> {
        let plan = self.rekey.plan;
        for (link, parent) in plan.exposed_links() {
            let child = &plan.members[link.child];
            let on = equal(
                &qualified("p", &link.key.parent_columns),
                &qualified("d", &link.key.columns),
            );
            let filter = format!("NOT EXISTS (SELECT 1 FROM {} p WHERE {on})", parent.shadow);
            self.commit(
                conn,
                &[plan.watch_sql(
                    link,
                    child,
                    &link.key.columns,
                    &format!("{} d", child.shadow),
                    &filter,
                )],
            )
            .await?;
        }
        Ok(())
    }

    /// Drops the watches whose parent is in its shadow, and makes the children of parents that are
    /// gone dirty. The rest await their parent's replay. Returns whether any parent was gone.
    pub(super) async fn resolve_watches(&mut self, conn: &mut Conn) -> Result<bool> {
        let plan = self.rekey.plan;
        let mut has_worked = false;
        if plan.exposed_links().next().is_some() {
            self.look(conn).await?;
        }
        for (link, parent) in plan.exposed_links() {
            let (stream, work) = (Stream::Watch(link.number), &plan.names.work);
            if !self.has(stream) {
                continue;
            }
            let watches = format!("{work} b FORCE INDEX (stream)");
            let is_watch = format!("b.stream = {}", stream.code());
            let shadows = plan.join_shadow(parent, &link.key.parent_columns, &link.slots);
            let on = equal(
                &qualified("s", &link.key.parent_columns),
                &qualified("b", &slot_names(&link.slots)),
            );
            conn.exec(&format!(
                "DELETE b FROM {watches}{shadows} WHERE {is_watch}"
            ))
            .await?;
            let select = format!(
                "SELECT b.seq FROM {watches} WHERE {is_watch}
                   AND NOT EXISTS (SELECT 1 FROM {} s WHERE {on}) LIMIT {BATCH}",
                parent.name
            );
            loop {
                let gone: Vec<u64> = conn.rows(&select).await?;
                if gone.is_empty() {
                    break;
                }
                let filter = format!("seq IN ({})", join(gone, ","));
                self.commit(
                    conn,
                    &[
                        self.release_sql(link, &filter),
                        self.retire_sql(stream, &filter),
                    ],
                )
                .await?;
                has_worked = true;
            }
        }
        Ok(has_worked)
    }

    /// A child that still refers to a missing parent in the original too is a true orphan, and is
    /// left alone: copying it again would only bring its watch back.
    fn release_sql(&self, link: &Link, filter: &str) -> String {
        let plan = self.rekey.plan;
        let child = &plan.members[link.child];
        let key = child.key.names();
        let from = plan.batch(Stream::Watch(link.number), &link.slots, filter)
            + &plan.join_shadow(child, &link.key.columns, &link.slots);
        let has_moved = format!(
            "NOT EXISTS (SELECT 1 FROM {} s WHERE {} AND {})",
            child.name,
            equal(&qualified("s", &key), &plan.to_old(child, &key, "r").values),
            equal(
                &qualified("s", &link.key.columns),
                &qualified("b", &slot_names(&link.slots))
            )
        );
        plan.soil_shadow_sql(child, &from, &has_moved)
    }
}
