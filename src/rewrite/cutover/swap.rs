//! The swap: past the point of no return, behind the closed gate, and under the attempt's locks.
//!
//! Each step looks at the catalogue first, so it can be repeated after a crash at any statement. The
//! locks make it quick. It is the gate that makes it safe, so they can be given up and taken again.

use std::time::Duration;

use super::{
    blackout,
    counters::{self, is_staged},
    gate,
    restore::{self, Onto},
};
use crate::{
    db::{Conn, TableName},
    error::{Class, Result},
    queue::{Phase, Stage, checkpoint},
    rewrite::{alter, blockers::Blockers, lasting::Spans, own_triggers, plan::Plan, sql},
    table::{Definition, Table, absent},
    work::{Backoff, Patience, Work},
};

/// How long an attempt waits for its locks. Where the `RENAME` must ask again, it may wait longer still
/// for the reads that start in between.
pub(super) fn lock_wait(work: &Work<'_>, conn: &Conn) -> Duration {
    match conn.dialect().renames_locked_tables() {
        true => work.gate_budget(),
        false => (work.gate_budget() / 3).max(Duration::from_secs(1)),
    }
}

pub async fn swap(work: &Work<'_>, conn: &mut Conn, plan: &Plan, spans: &Spans) -> Result<()> {
    work.patience.set(Patience::Endless);
    let (mut blockers, mut backoff) = (Blockers::urgent(), Backoff::new(20, 1000));
    let (mut wait, mut is_rename_next) = (work.gate_budget(), false);
    spans.read_if_unknown(conn, plan).await?;
    loop {
        let outcome = try_to_swap(work, conn, plan, (spans, wait), &mut is_rename_next).await;
        conn.unlock_tables().await;
        match outcome {
            Err(error) if matches!(error.class(), Some(Class::LockTimeout | Class::Conflict)) => {}
            outcome => break outcome?,
        }
        // Reads go on until the way is clear. If they overlap, only a longer wait gets past them.
        blockers.note_failure();
        while let Some(reason) = blockers.find(work, conn, &plan.tables(), wait).await? {
            work.wait_for(Some(reason));
            work.rest(conn, backoff.grow()).await?;
        }
        wait = (wait * 2).min(Duration::from_secs(60).max(wait));
    }
    work.wait_for(None);
    let advance = checkpoint::advance_sql(plan.job, Stage::Irreversible, Phase::Cleanup);
    conn.exec(&advance).await.map(drop)
}

/// Which tables have the names that the application uses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holders {
    Originals,
    /// In a blackout.
    None,
    Shadows,
}

async fn try_to_swap(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    (spans, wait): (&Spans, Duration),
    is_rename_next: &mut bool,
) -> Result<()> {
    if !conn.holds_tables() {
        gate::lock(conn, plan).await?;
    }
    let (holders, renames_locked) = (
        holders(conn, plan).await?,
        conn.dialect().renames_locked_tables(),
    );
    if holders == Holders::Originals {
        if !*is_rename_next {
            hold(conn, plan, wait).await?;
            drop_foreign_keys(work, conn, plan).await?;
            land(work, conn, plan, wait).await?;
            counters::align(work, conn, plan).await?;
        }
        let rename = match plan.blackout_ms {
            Some(_) => sql::swap::rename_away(plan),
            None => sql::swap::rename(plan),
        };
        if renames_locked {
            conn.exec(&rename).await?;
        } else {
            // All else is done under the locks, so that only the RENAME has to wait again.
            if !*is_rename_next {
                restore::restore(work, conn, plan, Onto::Shadows, spans).await?;
                conn.unlock_tables().await;
                *is_rename_next = true;
            }
            conn.exec_waiting(wait, &rename).await?;
            if plan.blackout_ms.is_none() {
                return Ok(());
            }
        }
    }
    if let Some(millis) = plan.blackout_ms.filter(|_| holders != Holders::Shadows) {
        conn.unlock_tables().await;
        blackout::wait_out(work, conn, plan, millis).await?;
        end_blackout(work, conn, plan, wait).await?;
        if !renames_locked {
            return Ok(());
        }
    }
    hold(conn, plan, wait).await?;
    restore::restore(work, conn, plan, Onto::Tables, spans).await?;
    if restore::ends_locked(plan, conn.dialect()) {
        restore::restate_defaults(work, conn, plan).await?;
        (own_triggers::clearing(conn, plan, false).await?)
            .make_locked(work, conn)
            .await?;
    }
    Ok(())
}

/// The locks spare the application later ones. But a neighbour's open transaction must not keep the
/// tables away, so without them it goes on all the same.
async fn end_blackout(work: &Work<'_>, conn: &mut Conn, plan: &Plan, wait: Duration) -> Result<()> {
    let intruders = blackout::disarm_intruders(work, conn, plan).await?;
    match hold(conn, plan, Duration::from_secs(1)).await {
        Err(error) if matches!(error.class(), Some(Class::LockTimeout | Class::Conflict)) => {}
        outcome => outcome?,
    }
    let renames_locked = conn.dialect().renames_locked_tables();
    if conn.holds_tables() && !renames_locked {
        // The shadows are complete, so they need no gate.
        let mut clearing = own_triggers::clearing(conn, plan, true).await?;
        clearing.make_locked(work, conn).await?;
    }
    if !renames_locked || !intruders.is_empty() {
        conn.unlock_tables().await;
    }
    (conn.exec_waiting(wait, &sql::swap::rename_in(plan, &intruders))).await
}

/// A RENAME is atomic, so one of its names tells for all.
async fn holders(conn: &mut Conn, plan: &Plan) -> Result<Holders> {
    Ok(match plan.swapped().next() {
        Some((_, first)) if !Table::exists(conn, &first.kept).await? => Holders::Originals,
        Some((_, first))
            if plan.blackout_ms.is_some() && Table::exists(conn, &first.landing).await? =>
        {
            Holders::None
        }
        _ => Holders::Shadows,
    })
}

async fn hold(conn: &mut Conn, plan: &Plan, wait: Duration) -> Result<()> {
    if !conn.holds_tables() {
        let tables = tables_to_lock(conn, plan).await?;
        conn.lock_tables(&tables, wait).await?;
    }
    Ok(())
}

/// All that the rest of the swap touches, less the shadows in schemas where the account may not lock.
pub(super) async fn tables_to_lock(conn: &mut Conn, plan: &Plan) -> Result<Vec<TableName>> {
    let mut tables = plan.tables();
    let holders = holders(conn, plan).await?;
    if holders == Holders::None {
        tables = tables
            .iter()
            .map(|table| Onto::Shadows.name(plan, table).clone())
            .collect();
    }
    if holders != Holders::Originals {
        return Ok([tables, plan.kept_tables()].concat());
    }
    for (member, swap) in plan.swapped() {
        if !is_staged(conn, member, swap).await? {
            tables.push(swap.landing.clone());
        } else if may_lock(conn, &member.shadow).await? {
            tables.push(member.shadow.clone());
        }
    }
    Ok(tables)
}

/// The grant is checked first, and then the server finds no table.
async fn may_lock(conn: &mut Conn, table: &TableName) -> Result<bool> {
    let outcome = (conn.lock_tables(&[absent(&table.schema)], Duration::ZERO)).await;
    conn.unlock_tables().await;
    match outcome {
        Err(error) if error.is_transient() => Err(error),
        outcome => Ok(outcome.err().and_then(|error| error.class()) != Some(Class::Denied)),
    }
}

/// Before the RENAME, which would take them along with the originals and rename some of them.
async fn drop_foreign_keys(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    for (child, keys) in plan.foreign_keys_by_child() {
        let definition = Definition::read(conn, child).await?;
        let statement = sql::swap::drop_foreign_keys(plan, child, &definition, &keys);
        alter::in_place(work, conn, plan, statement).await?;
    }
    Ok(())
}

/// Moves the staged shadows into their tables' schemas.
async fn land(work: &Work<'_>, conn: &mut Conn, plan: &Plan, wait: Duration) -> Result<()> {
    let staged = || (plan.swapped()).filter(|(member, swap)| member.shadow != swap.landing);
    for (member, _) in staged() {
        // The original's CHECKs hold the names that the shadow's need in this schema.
        let original = Definition::read(conn, &member.name).await?;
        let drop_checks = sql::swap::drop_checks(conn.dialect(), &member.name, &original);
        alter::in_place(work, conn, plan, drop_checks).await?;
    }
    for (member, swap) in staged() {
        if is_staged(conn, member, swap).await? {
            if !conn.has_locked(&member.shadow) {
                conn.unlock_tables().await;
            }
            // A table with triggers cannot change schema.
            let triggers = sql::triggers::for_shadow(plan, member, &member.shadow);
            own_triggers::remove(work, conn, &triggers).await?;
            work.ddl(conn, &sql::swap::land(member, swap)).await?;
        }
        let triggers = sql::triggers::for_shadow(plan, member, &swap.landing);
        own_triggers::install(work, conn, plan, &triggers).await?;
    }
    hold(conn, plan, wait).await
}
