//! Gives the keys that are present their new IDs, in the keys' order, a chunk at a time.

use std::cell::{Cell, RefCell};

use tokio::sync::{Mutex, oneshot};

use super::{clash, origin::Supply};
use crate::{
    db::Conn,
    error::Result,
    queue::cursor,
    rewrite::{
        capture::Feed,
        plan::{Map, Member, Plan},
        sql::{self, map::Fresh},
        unchanged::Schedule,
    },
    table::{Chunk, Walk},
    work::{Work, keeping_alive, pacing, sharing},
};

const CURSOR: &str = "map";

/// What is left to walk, and how many keys are done.
type Position = (Option<Walk>, u64);

pub struct Filler<'a, 'f> {
    pub work: &'a Work<'a>,
    pub plan: &'a Plan,
    pub map: &'a Map,
    pub parent: &'a Member,
    pub schedule: &'a Schedule,
    pub feed: &'a Feed<'f>,
}

/// A chunk, and IDs for the `count` keys that it had.
struct Allotment<'a> {
    chunk: Chunk<'a>,
    count: u64,
    ids: Option<Fresh>,
}

/// Where the next chunk of [`Filler::fill_together`] starts.
struct Next {
    walk: Option<Walk>,
    /// Answers once the chunk before has committed up to there, and hangs up if it never will.
    turn: Option<oneshot::Receiver<()>>,
}

impl<'a> Filler<'a, '_> {
    /// Returns how many keys there were, with those that were `seeded`.
    pub async fn fill(&self, conn: &mut Conn, seeded: u64) -> Result<u64> {
        let Self { work, map, .. } = *self;
        let mut position = match cursor::get(conn, self.plan.job, &map.cursor(CURSOR)).await? {
            Some(position) => position,
            None => (
                Walk::whole(conn, &self.parent.name, &map.key.index).await?,
                seeded,
            ),
        };
        // Without a seed the IDs come from a generator, and do not depend on the entries so far.
        let workers = sharing::parts(work, self.parent.estimated_rows);
        let is_shared = workers > 1 && map.seed().is_none();
        // Each time that the workers are stopped wastes a chunk, so one goes on alone for longer and longer.
        let (mut sizer, mut chunks_alone) = (pacing::sizer(work), 4_u64);
        while position.0.is_some() {
            if is_shared {
                position = self.fill_together(conn, position, workers).await?;
            }
            for _ in 0..chunks_alone {
                let (Some(walk), done) = &position else { break };
                self.attend(conn, *done).await?;
                let step = async |conn: &mut Conn, rows: u64| -> Result<Option<Position>> {
                    let allotment = self.allot(conn, walk, rows).await?;
                    let (rest, mapped) = self.enter(conn, walk, &allotment).await?;
                    self.commit(conn, (rest, done + mapped)).await.map(Some)
                };
                position = pacing::chunk(work, conn, &mut sizer, step).await?;
            }
            chunks_alone = chunks_alone.saturating_mul(2);
        }
        Ok(position.1)
    }

    /// Workers take their IDs in turn, write at the same time, and commit in turn. So the map holds
    /// what one worker would have made of it, wherever they are stopped.
    ///
    /// They stop at the first chunk that fails or ends early, since IDs that were taken for the
    /// keys after it would be out of order.
    async fn fill_together(
        &self,
        conn: &mut Conn,
        position: Position,
        workers: u64,
    ) -> Result<Position> {
        let (walk, turn) = (position.0.clone(), None);
        let (next, position) = (Mutex::new(Next { walk, turn }), RefCell::new(position));
        let is_stopped = Cell::new(false);
        let goes_on = async |conn: &mut Conn, rows: u64| -> Result<bool> {
            let mut next = keeping_alive(conn, next.lock()).await?;
            let Some(walk) = next.walk.take().filter(|_| !is_stopped.get()) else {
                return Ok(false);
            };
            let (pass_on, following) = oneshot::channel();
            let turn = next.turn.replace(following);
            let allotment = self.allot(conn, &walk, rows).await?;
            next.walk.clone_from(&allotment.chunk.rest);
            drop(next);

            let (rest, mapped) = self.enter(conn, &walk, &allotment).await?;
            if let Some(turn) = turn
                && keeping_alive(conn, turn).await?.is_err()
            {
                return conn.exec("ROLLBACK").await.map(|_| false);
            }
            let (is_whole, done) = (rest == allotment.chunk.rest, position.borrow().1);
            position.replace(self.commit(conn, (rest, done + mapped)).await?);
            Ok(is_whole && pass_on.send(()).is_ok())
        };
        let step = async |conn: &mut Conn, rows: u64| -> Result<Option<bool>> {
            let outcome = goes_on(conn, rows).await;
            outcome.inspect_err(|_| is_stopped.set(true)).map(Some)
        };
        // With a size of its own, a worker would take its wait for the others for slowness.
        let shared_sizer = Cell::new(pacing::sizer(self.work));
        let serve = async |conn: &mut Conn| -> Result<()> {
            loop {
                let (done, mut sizer) = (position.borrow().1, shared_sizer.get());
                self.attend(conn, done).await?;
                if !pacing::chunk(self.work, conn, &mut sizer, &step).await? {
                    return Ok(());
                }
                shared_sizer.set(sizer);
            }
        };
        let worker = async |conn: &mut Conn, _: u64| -> Result<()> {
            let outcome = serve(conn).await;
            is_stopped.set(true);
            outcome
        };
        sharing::share_out(self.work, conn, Vec::from_iter(0..workers), worker).await?;
        Ok(position.into_inner())
    }

    /// What is due between chunks.
    async fn attend(&self, conn: &mut Conn, done: u64) -> Result<()> {
        self.schedule.check_if_due(conn, self.plan).await?;
        self.feed.keep_up(conn).await?;
        let expected = self.parent.estimated_rows.max(done);
        self.work.progress.set(Some((done, expected)));
        Ok(())
    }

    async fn allot(&self, conn: &mut Conn, walk: &Walk, rows: u64) -> Result<Allotment<'a>> {
        let (map, supply) = (self.map, Supply::read(conn, self.plan, self.map).await?);
        let (table, most) = (&self.parent.name, supply.limit());
        let chunk = (walk.next(conn, table, &map.key.index, rows.min(most))).await?;
        let count = (conn.one::<u64>(&sql::map::count_keys(map, &chunk)).await?).min(most);
        let ids = match count {
            0 => None,
            _ => Some(supply.take(self.work, conn, count).await?),
        };
        Ok(Allotment { chunk, count, ids })
    }

    /// Leaves the entries uncommitted. Returns what is left of `walk`, and how many keys got IDs.
    async fn enter(
        &self,
        conn: &mut Conn,
        walk: &Walk,
        Allotment { chunk, count, ids }: &Allotment<'_>,
    ) -> Result<Position> {
        let (map, mut begin, mut mapped) = (self.map, "START TRANSACTION; ", 0);
        if let Some(ids) = ids {
            let insert = sql::map::fill(map, chunk, ids);
            mapped = clash::add(conn, map, &format!("{begin}{insert}")).await?;
            begin = "";
        }
        if let Some(Fresh::Reserved(ids)) = ids
            && let Some(insert) = sql::summary::add(map, ids)
        {
            conn.exec(&insert).await?;
        }
        // Only a copy needs them.
        let has_copy = self.plan.swapped().next().is_some();
        if let Some(insert) = sql::map::fill_spared(map, chunk).filter(|_| has_copy) {
            clash::add(conn, map, &format!("{begin}{insert}")).await?;
        }
        // Rows that arrived since the count may have pushed others out of this chunk. Among a seed's
        // entries the place cannot be found again, and the copy maps those.
        let rest = match *count > 0 && mapped == *count && map.seed().is_none() {
            true => (walk.beyond_last(conn, &map.table, "old_id", &map.key.index)).await?,
            false => chunk.rest.clone(),
        };
        Ok((rest, mapped))
    }

    /// The entries commit with the position after them.
    async fn commit(&self, conn: &mut Conn, position: Position) -> Result<Position> {
        let put = cursor::put_sql(self.plan.job, &self.map.cursor(CURSOR), &position);
        conn.exec(&format!("{put}; COMMIT")).await.map(|_| position)
    }
}
