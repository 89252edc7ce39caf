//! Backfills that a release left half done.

use super::release::Release;
use crate::{rekey::Twins, support::Flavour};

both!(a_half_done_backfill_fills_the_rest);

/// Asserts that every row has an ID of its own, and gives them to the twin, so that a comparison
/// shows whether anything else has changed. `kept` assigns the columns that an update would move.
#[track_caller]
pub fn assert_filled(twins: &Twins, table: &str, key: &str, column: &str, kept: &str) {
    let (live, twin) = (&twins.live, &twins.twin);
    let lacking = format!("SELECT COUNT(*) - COUNT(DISTINCT {column}) FROM {live}.{table}");
    assert_eq!(
        twins.int(lacking),
        0,
        "rows of {table} with no ID of their own"
    );
    twins.exec(format!(
        "UPDATE {twin}.{table} t JOIN {live}.{table} l USING ({key})
         SET t.{column} = l.{column}{kept} WHERE t.{column} IS NULL"
    ));
}

fn a_half_done_backfill_fills_the_rest(flavour: Flavour) {
    for release in Release::all() {
        let twins = release.restore(flavour, "backfill_halfway", &[]);
        let numbers = || -> Vec<i64> {
            twins.column(format!(
                "SELECT number FROM {}.invoice WHERE number IS NOT NULL ORDER BY year, n",
                twins.live
            ))
        };
        let before = numbers();
        assert!((1..40).contains(&before.len()), "{before:?}");
        twins.command_line("migrate").succeeds();
        twins.both("INSERT INTO invoice (year, n) VALUES (2022, 50)");
        twins.command_line("job wait 1 --inline").succeeds();

        let after = numbers();
        assert_eq!(after[..before.len()], before);
        assert!(after.is_sorted_by(|a, b| a < b), "{after:?}");
        assert_eq!(twins.field(1, "rows_done"), "41");
        let kept = ", t.changed_at = t.changed_at";
        assert_filled(&twins, "invoice", "year, n", "number", kept);
        twins.command_line("job clean 1").succeeds();
        twins.assert_untouched();
    }
}
