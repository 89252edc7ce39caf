//! Adds to the maps the values that have appeared since they were filled.

use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::{clash, origin::Supply, orphans};
use crate::{
    db::{Conn, TableName},
    error::{Failure, Result},
    rewrite::{
        capture::Feed,
        plan::{Map, Member, Plan, Rewrite},
        sql::{self, Numbers, Rows, map::Logged},
    },
    work::Work,
};

/// The most values that one addition takes through the daemon.
const ADDITION: u64 = 5000;
/// An application without foreign keys may write a child a moment before its parent.
const ORPHAN_GRACE: Duration = Duration::from_secs(2);

/// What one look for unmapped values has led to.
enum Step {
    Done,
    /// Some are mapped, and the rest must be looked at again.
    Again,
    Refused(Failure),
}

/// Call its methods outside a transaction.
pub struct Extender<'a> {
    work: &'a Work<'a>,
    plan: &'a Plan,
    feed: &'a Feed<'a>,
    /// Workers add to the maps one at a time, so that they cannot deadlock on them.
    turn: Mutex<()>,
}

impl<'a> Extender<'a> {
    pub fn new(work: &'a Work<'a>, plan: &'a Plan, feed: &'a Feed<'a>) -> Self {
        let turn = Mutex::new(());
        Self {
            work,
            plan,
            feed,
            turn,
        }
    }

    /// Maps every value that `rows` have now, but for those in documents. Fails the job if some never had
    /// a parent and may not be kept.
    pub async fn map_rows(&self, conn: &mut Conn, rows: Rows<'_>) -> Result<()> {
        let attempt = async |conn: &mut Conn| self.try_rows(conn, rows).await;
        self.with_grace(conn, attempt).await
    }

    /// Maps some or all of these literals, or returns the failure due for orphans among them.
    pub async fn map_ids(
        &self,
        conn: &mut Conn,
        member: &Member,
        rewrite: &Rewrite,
        ids: &[String],
    ) -> Result<Option<Failure>> {
        self.work.go_on()?;
        let _turn = self.turn.lock().await;
        let find = sql::map::find_unmapped_among(self.plan, &self.plan.maps[rewrite.map], ids);
        Ok(match self.map_found(conn, member, rewrite, &find).await? {
            Step::Done | Step::Again => None,
            Step::Refused(failure) => Some(failure),
        })
    }

    /// Repeats an attempt that returns a failure, until that has lasted.
    pub async fn with_grace(
        &self,
        conn: &mut Conn,
        mut attempt: impl AsyncFnMut(&mut Conn) -> Result<Option<Failure>>,
    ) -> Result<()> {
        let mut first_failed = None;
        while let Some(failure) = attempt(conn).await? {
            if first_failed.get_or_insert_with(Instant::now).elapsed() > ORPHAN_GRACE {
                return Err(failure.into());
            }
            self.work.rest(conn, Duration::from_millis(50)).await?;
        }
        Ok(())
    }

    /// Maps the keys in these entries of the work table.
    pub async fn map_entries(&self, conn: &mut Conn, map: &Map, numbers: &Numbers) -> Result<()> {
        let (entries, logged) = (&self.plan.names.work, Logged::Numbered(numbers));
        self.map_logged(conn, map, entries, logged).await.map(drop)
    }

    async fn try_rows(&self, conn: &mut Conn, rows: Rows<'_>) -> Result<Option<Failure>> {
        let (plan, member) = (self.plan, rows.member());
        let _turn = self.turn.lock().await;
        for rewrite in (member.rewrites.iter()).filter(|rewrite| !rewrite.form.is_document()) {
            let find = sql::map::find_unmapped(plan, rows, rewrite, ADDITION);
            let failure = loop {
                let step = match plan.maps[rewrite.map].is_partial() {
                    true => Step::Done,
                    false => self.map_found(conn, member, rewrite, &find).await?,
                };
                match step {
                    Step::Done => {
                        break orphans::find_unfit(conn, plan, member, rewrite, Some(rows)).await?;
                    }
                    Step::Again => self.work.go_on()?,
                    Step::Refused(failure) => break Some(failure),
                }
            };
            if failure.is_some() {
                return Ok(failure);
            }
        }
        Ok(None)
    }

    /// `find` is as [`sql::map::find_unmapped`].
    async fn map_found(
        &self,
        conn: &mut Conn,
        member: &Member,
        rewrite: &Rewrite,
        find: &str,
    ) -> Result<Step> {
        let (plan, map) = (self.plan, &self.plan.maps[rewrite.map]);
        let (mut keys, mut parentless, mut literals) = (Vec::new(), Vec::new(), Vec::new());
        for (parent, shown, literal) in conn.rows::<(Option<String>, String, String)>(find).await? {
            match parent {
                Some(key) => keys.push(key),
                None if map.needs_no_parent(&literal) => keys.push(literal),
                None => {
                    parentless.push(shown);
                    literals.push(literal);
                }
            }
        }
        let done = match (keys.len() + parentless.len()) as u64 >= ADDITION {
            true => Step::Again,
            false => Step::Done,
        };
        // A key within a composite one can be on several rows.
        keys.dedup();
        self.map_keys(conn, map, &keys).await?;
        if parentless.is_empty() {
            return Ok(done);
        }
        // A parent that has left did so before the read above, and its entry with it.
        self.feed.catch_up(conn).await?;
        for entries in [&plan.names.log, &plan.names.work] {
            if (self.map_logged(conn, map, entries, Logged::Holding(&literals))).await? {
                return Ok(Step::Again);
            }
        }
        if let Some(failure) = orphans::refuse(plan, member, rewrite, &parentless) {
            return Ok(Step::Refused(failure));
        }
        let kept = sql::map::add(map, parentless.iter().zip(&parentless));
        clash::add(conn, map, &kept).await.map(|_| done)
    }

    /// Returns whether the map lacked any of the keys.
    async fn map_logged(
        &self,
        conn: &mut Conn,
        map: &Map,
        entries: &TableName,
        logged: Logged<'_>,
    ) -> Result<bool> {
        let Some(find) = sql::map::find_logged_keys(map, entries, logged) else {
            return Ok(false);
        };
        let keys: Vec<String> = conn.rows(&find).await?;
        self.map_keys(conn, map, &keys)
            .await
            .map(|()| !keys.is_empty())
    }

    async fn map_keys(&self, conn: &mut Conn, map: &Map, literals: &[String]) -> Result<()> {
        let (spared, literals): (Vec<&String>, Vec<&String>) =
            literals.iter().partition(|literal| map.spares(literal));
        if !spared.is_empty() {
            clash::add(conn, map, &sql::map::add(map, spared.iter().zip(&spared))).await?;
        }
        if literals.is_empty() {
            return Ok(());
        }
        let supply = Supply::read(conn, self.plan, map).await?;
        for literals in literals.chunks(usize::try_from(supply.limit()).unwrap_or(1)) {
            let ids = supply.take(self.work, conn, literals.len() as u64).await?;
            let entries = literals.iter().zip(ids.of(map, literals));
            clash::add(conn, map, &sql::map::add(map, entries)).await?;
        }
        Ok(())
    }
}
