//! How long a cut-over will stop writes, from the DDL that it runs behind the gate.

use std::{collections::BTreeMap, time::Duration};

use super::restore;
use crate::{
    db::{Dialect, TableName},
    rewrite::{lasting, plan::Plan},
};

/// For closing the gate, the last replay and the checks.
const BEFORE_THE_SWAP: Duration = Duration::from_millis(100);

/// Beyond this many tables, their number is what decides how long a cut-over takes.
pub const MANY_TABLES: usize = 50;
/// What an attempt may take for each table beyond those.
const ALLOWANCE: Duration = Duration::from_millis(50);

/// How long an attempt may take to reach its point of no return. It replays, locks and checks each
/// table behind the gate, so a job with hundreds would overrun a fixed time at every try.
pub(super) fn time_to_decide(budget: Duration, tables: usize) -> Duration {
    budget.saturating_add(times(ALLOWANCE, tables.saturating_sub(MANY_TABLES)))
}

fn times(each: Duration, count: usize) -> Duration {
    each.saturating_mul(u32::try_from(count).unwrap_or(u32::MAX))
}

/// It leaves out any wait for the application's own transactions.
pub fn estimate_pause(plan: &Plan, dialect: Dialect) -> Duration {
    let mut referrers: BTreeMap<&TableName, u32> = BTreeMap::new();
    for key in &plan.foreign_keys {
        *referrers.entry(&key.parent).or_default() += 1;
    }
    let mut pause = BEFORE_THE_SWAP;
    for keys in plan.foreign_keys_by_child().values() {
        let siblings = keys.iter().filter_map(|key| referrers.get(&key.parent));
        // They are dropped, and added again.
        pause += 2 * dialect.ddl_time(siblings.sum());
    }
    for (member, swap) in plan.swapped() {
        // Its CHECKs go, it moves, and its three triggers come off and on.
        let staging = if member.shadow == swap.landing { 0 } else { 8 };
        let statements =
            2 + staging + 2 * swap.triggers.len() + lasting::names(plan, member, swap).len();
        pause += times(dialect.ddl_time(0), statements);
    }
    if restore::ends_locked(plan, dialect) {
        // The gate's triggers come off, and where they were not there before they go on.
        let each = if plan.is_seamless(dialect) { 6 } else { 3 };
        pause += times(dialect.ddl_time(0), each * plan.members.len());
    }
    pause + Duration::from_millis(plan.blackout_ms.unwrap_or_default().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_job_with_many_tables_gets_more_than_the_budget() {
        let budget = Duration::from_secs(3);
        let millis = [1, 50, 51, 301].map(|tables| time_to_decide(budget, tables).as_millis());
        assert_eq!(millis, [3000, 3000, 3050, 15_550]);
    }
}
