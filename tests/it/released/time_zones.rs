//! Jobs that the first release started: their plans lack what it did not record, and it computed in UTC.

use super::release::{FIRST, Release};
use crate::{rekey::Twins, support::Flavour};

both!(
    a_ready_rekey_that_computed_in_utc_copies_again_and_keeps_its_map,
    a_ready_rekey_with_any_computed_index_copies_again,
    a_backfill_goes_on_in_the_applications_time_zone,
);

/// How many rows the index of `table` has under the day that the application sees.
fn on_the_day(twins: &Twins, table: &str) -> i64 {
    twins.session(&twins.live).int(format!(
        "SET time_zone = '+08:00';
         SELECT COUNT(*) FROM {table} FORCE INDEX (day) WHERE day = '2024-03-02'"
    ))
}

fn a_ready_rekey_that_computed_in_utc_copies_again_and_keeps_its_map(flavour: Flavour) {
    let twins = Release::named(FIRST).upgrade(flavour, "utc_rekey", &["customer.id"]);
    let shadow = twins.text("SELECT CONCAT('_idmill_1_', LEFT(SHA2(DATABASE(), 256), 4), '_new0')");
    assert_eq!(on_the_day(&twins, "customer"), 1);
    assert_eq!(on_the_day(&twins, &shadow), 0);
    let map = twins.lines("SELECT * FROM id_map_1");
    let cutover = twins.command_line("job cutover 1 --inline");
    cutover
        .set("tables.time_zone", "+08:00")
        .succeeds()
        .says("copying again");
    assert_eq!(on_the_day(&twins, "customer"), 1);
    assert_eq!(twins.lines("SELECT * FROM id_map_1"), map);
    twins.assert_rekeyed(1);
}

fn a_ready_rekey_with_any_computed_index_copies_again(flavour: Flavour) {
    let twins = Release::named(FIRST).upgrade(flavour, "computed_index", &["customer.id"]);
    twins
        .command_line("job cutover 1 --inline")
        .succeeds()
        .says("copying again");
    twins.assert_rekeyed(1);
}

fn a_backfill_goes_on_in_the_applications_time_zone(flavour: Flavour) {
    let twins = Release::named(FIRST).upgrade(flavour, "utc_backfill", &[]);
    assert_eq!(twins.state(1), "running");
    let wait = twins.command_line("job wait 1 --inline");
    wait.set("tables.time_zone", "+08:00").succeeds();
    assert_eq!(on_the_day(&twins, "customer"), 1);
    assert_eq!(twins.field(1, "rows_done"), "1");
}
