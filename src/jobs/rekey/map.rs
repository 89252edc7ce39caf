//! The map phase, and later additions to the map.
//!
//! An entry never changes or leaves, with one exception: a kept orphan is mapped to itself, and that
//! entry goes once a parent row with its value appears, or at the end.
//!
//! Every key that the log has seen gets an entry, even if its row has gone again. So a reference to
//! a parent that is deleted during the job is no orphan.

use super::{
    Rekey,
    plan::{Member, Stream},
    rows::Selection,
};
use crate::{
    db::{Conn, TableName, join},
    error::{Failure, Result},
    queue::cursor,
    table::Walk,
    work::Report,
};

const CURSOR: &str = "map";
/// The most values that one addition takes through the daemon.
const ADDITION: u64 = 5000;

impl Rekey<'_> {
    /// Maps the keys present, in their order. Returns how many there were.
    pub(super) async fn build_map(&self, conn: &mut Conn) -> Result<u64> {
        let (work, plan, root) = (self.work, self.plan, self.plan.root());
        let (map, key) = (&plan.names.map, &plan.key.name);
        let (index, _) = plan.replaced_key();
        let create = format!(
            "CREATE TABLE IF NOT EXISTS {map} (
               old_id {} NOT NULL PRIMARY KEY, new_id BIGINT NOT NULL, UNIQUE KEY new_id (new_id)
             ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = 'idmill: the new ID of each old one'",
            plan.key.holder_type(plan.key.length.unwrap_or(1))
        );
        work.ddl(conn, &create).await?;
        let (mut rest, mut done): (Option<Walk>, u64) =
            match cursor::get(conn, plan.job, CURSOR).await? {
                Some(position) => position,
                None => (Walk::whole(conn, &root.name, index).await?, 0),
            };
        let mut sizer = crate::work::pacing::sizer(work);
        while let Some(walk) = &rest {
            self.check_schema_if_due(conn).await?;
            work.progress
                .set(Some((done, root.estimated_rows.max(done))));
            let step = async |conn: &mut Conn, rows: u64| -> Result<Option<(Option<Walk>, u64)>> {
                let generator = crate::work::reserving::generator(conn, &plan.generator).await?;
                let most = crate::work::reserving::limit(&generator);
                let chunk = walk.next(conn, &root.name, index, rows.min(most)).await?;
                let keys = format!(
                    "FROM {} WHERE {}",
                    chunk.table_sql("s"),
                    chunk.range_sql("s")
                );
                let count = conn
                    .one::<u64>(&format!("SELECT COUNT(*) {keys}"))
                    .await?
                    .min(most);
                let mut position = (chunk.rest, done);
                if count > 0 {
                    let segment =
                        crate::work::reserving::reserve(work, conn, &generator, count).await?;
                    let insert = format!(
                        "START TRANSACTION;
                         INSERT INTO {map} (old_id, new_id)
                         SELECT old_id, {} FROM (
                           SELECT s.{key} AS old_id, ROW_NUMBER() OVER (ORDER BY s.{key}) AS n {keys}
                         ) numbered WHERE n <= {count}",
                        segment.nth_sql("CAST(n AS SIGNED) - 1")
                    );
                    position.1 += conn.exec(&insert).await?;
                    // Rows that arrived since the count may have pushed others out of this chunk.
                    if position.1 == done + count {
                        position.0 = walk.beyond_last(conn, map, "old_id", index).await?;
                    }
                }
                conn.exec(&format!(
                    "{}; COMMIT",
                    cursor::put_sql(plan.job, CURSOR, &position)
                ))
                .await?;
                Ok(Some(position))
            };
            (rest, done) = crate::work::pacing::chunk(work, conn, &mut sizer, step).await?;
        }
        Ok(done)
    }

    pub(super) async fn conclude_map(&self, conn: &mut Conn, rows: u64) -> Result<(u64, Report)> {
        self.check_late_keys(conn).await?;
        let mut report = self.plan.report.clone();
        report.outcome.push(format!(
            "The map {} holds {rows} keys. No table was changed.",
            self.plan.names.map.label()
        ));
        Ok((rows, report))
    }

    /// Maps some or all of the values of `rows` that the map lacks. Call it outside a transaction.
    /// Returns the failure due if some never had a parent and may not be kept.
    pub(super) async fn extend_map(
        &self,
        conn: &mut Conn,
        member: &Member,
        rows: &Selection,
    ) -> Result<Option<Failure>> {
        let (plan, map, key) = (self.plan, &self.plan.names.map, &self.plan.key);
        let _turn = self.map_turn.lock().await;
        for column in &member.mapped {
            let value = format!("s.{}", column.name);
            // The parent's spelling is the one to keep, where the collation allows several.
            let missing: Vec<(Option<String>, String, String)> = conn
                .rows(&format!(
                    "SELECT {}, {}, {} FROM (
                       SELECT DISTINCT {value} AS v FROM {} LEFT JOIN {map} m ON m.old_id = {value}
                       WHERE {} AND {value} IS NOT NULL AND m.old_id IS NULL
                     ) x LEFT JOIN {} p ON p.{} = x.v ORDER BY x.v LIMIT {ADDITION}",
                    key.literal_sql(&format!("p.{}", key.name)),
                    column.display_sql("x.v"),
                    column.literal_sql("x.v"),
                    rows.from,
                    rows.filter,
                    plan.root().name,
                    key.name
                ))
                .await?;
            let (keys, orphans): (Vec<_>, Vec<_>) = missing
                .into_iter()
                .partition(|(parent, ..)| parent.is_some());
            let keys: Vec<String> = keys.into_iter().filter_map(|(parent, ..)| parent).collect();
            let (orphans, literals): (Vec<String>, Vec<String>) = (orphans.into_iter())
                .map(|(_, shown, literal)| (shown, literal))
                .unzip();
            self.map_keys(conn, &keys).await?;
            if !orphans.is_empty() {
                // A parent that has left did so before the read above, and its entry with it.
                let filter = format!("v{} IN ({})", plan.replaced_key().1, literals.join(", "));
                if self.map_logged(conn, &plan.names.log, &filter).await?
                    || self.map_logged(conn, &plan.names.work, &filter).await?
                {
                    return Ok(None);
                }
                if let Some(failure) = plan.refuse_orphans(member, column, &orphans) {
                    return Ok(Some(failure));
                }
                let entries = join(
                    orphans.iter().map(|value| format!("({value}, {value})")),
                    ", ",
                );
                conn.exec(&format!(
                    "INSERT INTO {map} (old_id, new_id) VALUES {entries}"
                ))
                .await?;
            }
        }
        Ok(None)
    }

    /// Maps the keys in those entries of the log or the work table that meet `filter`. Returns
    /// whether the map lacked any.
    pub(super) async fn map_logged(
        &self,
        conn: &mut Conn,
        entries: &TableName,
        filter: &str,
    ) -> Result<bool> {
        let (plan, (_, slot)) = (self.plan, self.plan.replaced_key());
        let keys: Vec<String> = conn
            .rows(&format!(
                "SELECT {} FROM (
                   SELECT DISTINCT v{slot} AS v FROM {entries} LEFT JOIN {} m ON m.old_id = v{slot}
                   WHERE stream = {} AND {filter} AND v{slot} IS NOT NULL AND m.old_id IS NULL
                 ) x ORDER BY x.v",
                plan.key.literal_sql("x.v"),
                plan.names.map,
                Stream::Dirty(0).code()
            ))
            .await?;
        self.map_keys(conn, &keys).await.map(|()| !keys.is_empty())
    }

    async fn map_keys(&self, conn: &mut Conn, literals: &[String]) -> Result<()> {
        if literals.is_empty() {
            return Ok(());
        }
        let generator = crate::work::reserving::generator(conn, &self.plan.generator).await?;
        let most = usize::try_from(crate::work::reserving::limit(&generator)).unwrap_or(1);
        for literals in literals.chunks(most) {
            let segment =
                crate::work::reserving::reserve(self.work, conn, &generator, literals.len() as u64)
                    .await?;
            let entries = literals
                .iter()
                .zip(segment.ids())
                .map(|(old, new)| format!("({old}, {new})"));
            let map = &self.plan.names.map;
            conn.exec(&format!(
                "INSERT INTO {map} (old_id, new_id) VALUES {}",
                join(entries, ", ")
            ))
            .await?;
        }
        Ok(())
    }
}
