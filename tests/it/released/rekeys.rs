//! Rekeys that a release left unfinished, or done but not cleaned.

use super::{
    release::Release,
    shop::{MAPPED, NEW_ORDER, WRITES_AFTER, WRITES_BEFORE},
};
use crate::{
    binlog::steps::{end_of_log, pick},
    rekey::{Twins, picture},
    support::{Flavour, wait_until},
};

both!(
    a_rekey_stopped_in_its_copy_is_finished => mariadb,
    a_rekey_stopped_in_its_copy_can_be_cancelled => mariadb,
    a_ready_rekey_keeps_its_copy_and_gains_the_permanent_log_entry => mysql,
    a_ready_rekey_can_be_cancelled => mariadb,
    a_rekey_that_reads_the_log_goes_on_reading => mysql,
    a_half_undone_rekey_is_undone => mariadb,
    a_gated_rekey_is_finished => mysql,
    a_gated_rekey_can_be_cancelled => mariadb,
    a_swap_stopped_before_its_rename_is_finished => mariadb,
    a_swap_stopped_after_its_rename_is_finished => mysql,
    a_done_rekey_is_cleaned => mariadb,
);

/// Without the kept orphans, which leave the map at the end.
const MAP: &str = "SELECT old_id, new_id FROM id_map_1 WHERE old_id <> new_id ORDER BY old_id";

/// A fixture, and the state, stage and phase that its job is in.
type Stop = (&'static str, &'static str);

const COPYING: Stop = ("rekey_copying", "running working copy");
const READY: Stop = ("rekey_ready", "ready working follow");
const GATED: Stop = ("rekey_gated", "running gated follow");

/// The upgraded database of each release, and the map as the release left it.
fn upgraded(flavour: Flavour, (name, place): Stop) -> impl Iterator<Item = (Twins, Vec<String>)> {
    Release::all().map(move |release| {
        let twins = release.restore(flavour, name, MAPPED);
        let found = twins.field(1, "CONCAT_WS(' ', j.state, c.stage, c.phase)");
        assert_eq!(found, place);
        let map = twins.lines(MAP);
        twins.command_line("migrate").succeeds();
        assert_eq!(
            twins.lines("SELECT job_id, table_name, column_name, map_table FROM id_job_maps"),
            ["1 customer id id_map_1"]
        );
        let plans = twins.int("SELECT COUNT(*) FROM id_job_plans");
        assert_eq!(plans == 1, place.starts_with("done"));
        (twins, map)
    })
}

/// Cleans the job too. No ID that the release gave out may change or come again.
#[track_caller]
fn assert_finished(twins: &Twins, released_map: &[String]) {
    twins.wait(1, "done");
    let shown = twins.command_line("job show 1").succeeds().stdout;
    assert!(shown.contains("Cut over."), "{shown}");
    twins.both(NEW_ORDER);
    twins.assert_rekeyed(1);
    assert_eq!(twins.lines("SELECT map_table FROM id_maps"), ["id_map_1"]);
    let map = twins.lines(MAP);
    assert!(released_map.len() >= 24);
    assert_eq!(map[..released_map.len()], *released_map);
    let next = twins
        .command_line("allocate 1 --inline")
        .succeeds()
        .numbers()[0];
    assert!(next > twins.int("SELECT MAX(new_id) FROM id_map_1"));
}

#[track_caller]
fn assert_undone(twins: &Twins) {
    assert_eq!(twins.state(1), "cancelled");
    assert_eq!(twins.int("SELECT COUNT(*) FROM id_maps"), 0);
    twins.both(NEW_ORDER);
    twins.assert_untouched();
    twins.command_line("job clean 1").succeeds();
    twins.assert_untouched();
}

fn cancel(flavour: Flavour, stop: Stop) {
    for (twins, _) in upgraded(flavour, stop) {
        twins.both(WRITES_AFTER);
        twins.command_line("job cancel 1 --inline").succeeds();
        assert_undone(&twins);
    }
}

fn a_rekey_stopped_in_its_copy_is_finished(flavour: Flavour) {
    for (twins, map) in upgraded(flavour, COPYING) {
        twins.drain();
        assert_eq!(twins.state(1), "ready");
        twins.both(WRITES_AFTER);
        twins.command_line("job cutover 1 --inline").succeeds();
        assert_finished(&twins, &map);
    }
}

fn a_rekey_stopped_in_its_copy_can_be_cancelled(flavour: Flavour) {
    cancel(flavour, COPYING);
}

fn a_ready_rekey_keeps_its_copy_and_gains_the_permanent_log_entry(flavour: Flavour) {
    for (twins, map) in upgraded(flavour, READY) {
        assert!(twins.int("SELECT COUNT(*) FROM id_log_1 WHERE seq > 0") > 0);
        twins.both(WRITES_AFTER);
        let daemon = twins.idmill(&["run"]).spawn();
        wait_until("the upgrade", || {
            twins.field(1, "c.plan LIKE '%\"conventions\":{%'") == "1"
        });
        assert_eq!(twins.int("SELECT COUNT(*) FROM id_log_1 WHERE seq < 0"), 1);
        twins.command(1, "cutover");
        assert_finished(&twins, &map);
        assert!(!daemon.log().contains("phase: copy"));
    }
}

fn a_ready_rekey_can_be_cancelled(flavour: Flavour) {
    cancel(flavour, READY);
}

fn a_rekey_that_reads_the_log_goes_on_reading(flavour: Flavour) {
    for release in Release::later() {
        let twins = release.restore(flavour, "rekey_reading_the_log", MAPPED);
        let map = twins.lines(MAP);
        // The job was recorded on another server, so it is given its place in the log of this one.
        let server = pick(&twins, "@@server_uuid", "CONCAT(@@global.server_id)");
        let [file, offset] = end_of_log(&twins);
        twins.exec(format!(
            "UPDATE id_job_cursors SET position = JSON_REPLACE(position, '$.server', {server},
               '$.position.file', '{file}', '$.position.offset', {offset}, '$.position.created', NULL)
             WHERE name = 'binlog'"
        ));
        twins.both(WRITES_BEFORE);
        twins.command_line("migrate").succeeds();
        twins.both(WRITES_AFTER);
        assert_eq!(twins.int("SELECT COUNT(*) FROM id_log_1 WHERE seq > 0"), 0);
        twins.command_line("job cutover 1 --inline").succeeds();
        assert_finished(&twins, &map);
    }
}

fn a_half_undone_rekey_is_undone(flavour: Flavour) {
    for (twins, _) in upgraded(flavour, ("rekey_undoing", "running undoing follow")) {
        twins.both(WRITES_AFTER);
        twins.drain();
        assert_undone(&twins);
    }
}

/// The release was asked to cut over, and that is remembered.
fn a_gated_rekey_is_finished(flavour: Flavour) {
    for (twins, map) in upgraded(flavour, GATED) {
        twins.both(WRITES_AFTER);
        twins.command_line("job wait 1 --inline").succeeds();
        assert_finished(&twins, &map);
    }
}

fn a_gated_rekey_can_be_cancelled(flavour: Flavour) {
    cancel(flavour, GATED);
}

fn finish_swap(flavour: Flavour, name: &'static str, key_type: &str) {
    for (twins, map) in upgraded(flavour, (name, "running irreversible swap")) {
        let found = twins.text(format!(
            "SELECT data_type FROM information_schema.columns
             WHERE table_schema = '{}' AND table_name = 'customer' AND column_name = 'id'",
            twins.live
        ));
        assert_eq!(found, key_type);
        let write = "UPDATE customer SET score = 0";
        twins.session(&twins.live).fails_with(1205, write);
        twins.command_line("job cancel 1 --inline").exits(1);
        twins.command_line("job wait 1 --inline").succeeds();
        twins.both(write);
        assert_finished(&twins, &map);
    }
}

fn a_swap_stopped_before_its_rename_is_finished(flavour: Flavour) {
    finish_swap(flavour, "rekey_before_rename", "int");
}

fn a_swap_stopped_after_its_rename_is_finished(flavour: Flavour) {
    finish_swap(flavour, "rekey_after_rename", "bigint");
}

fn a_done_rekey_is_cleaned(flavour: Flavour) {
    for (twins, map) in upgraded(flavour, ("rekey_done", "done ended cleanup")) {
        let originals = || {
            let tables = picture::tables(&twins, &twins.live);
            tables.iter().filter(|table| table.contains("_old")).count()
        };
        assert_eq!(originals(), 4);
        twins.drain();
        assert_eq!(originals(), 4);
        assert_finished(&twins, &map);
        twins.command_line("job clean 1 --drop-map").succeeds();
        twins.fails_with(1146, MAP);
    }
}
