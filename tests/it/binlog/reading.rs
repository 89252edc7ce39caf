//! The reader follows all that a server does in the ordinary way, and goes on where it was stopped.

use super::steps::{WRITES, end_of_log, finish, pick, ready, run, wait_for_reader};
use crate::{
    rekey::Twins,
    support::{Action, Flavour, PrivateServer, Proxy, wait_until},
};

both!(
    minimal_images_do_while_they_hold_the_keys => mariadb,
    a_daemon_killed_within_a_large_transaction_loses_none_of_it => mariadb,
    the_reader_follows_new_files_and_opens_a_dropped_stream_again => mariadb,
    check_does_not_take_the_reader_for_a_replica => mariadb,
);

/// Several batches of entries.
pub const LARGE: &str = "INSERT INTO {a}.orders
    SELECT 1000000000 + a.n * 1000 + b.n, 1, 0 FROM {numbers} a, {numbers} b WHERE a.n < 20";

fn minimal_images_do_while_they_hold_the_keys(twins: Twins) {
    let job = ready(&twins);
    twins.both(&format!("SET binlog_row_image = MINIMAL; {WRITES}"));
    finish(&twins, job);
}

/// On a server of its own, since `SHOW BINLOG EVENTS` fails on an event that is being written.
#[test]
fn compressed_transactions_are_read() {
    let server = PrivateServer::start(Flavour::MySql, &[]);
    let twins = Twins::shop(server.database());
    let job = ready(&twins);
    let [file, offset] = end_of_log(&twins);
    twins.both(&format!(
        "SET binlog_transaction_compression = ON; BEGIN; {WRITES}; COMMIT; {LARGE}"
    ));
    let events = twins.lines(format!("SHOW BINLOG EVENTS IN '{file}' FROM {offset}"));
    assert!(
        events
            .iter()
            .any(|event| event.contains("Transaction_payload"))
    );
    finish(&twins, job);
}

fn a_daemon_killed_within_a_large_transaction_loses_none_of_it(twins: Twins) {
    let job = ready(&twins);
    twins.both(LARGE);
    let proxy = Proxy::new(&twins.url());
    proxy.before("(8,10000", |earlier| match earlier {
        0 => Action::Forward,
        _ => Action::Stall,
    });
    let mut daemon = run(&twins).url(&proxy.url()).spawn();
    let stored = || twins.int(format!("SELECT COUNT(*) FROM id_work_{job}"));
    wait_until("the first batch", || stored() > 0);
    daemon.kill();
    proxy.cut_all();
    assert!(stored() < 20_000);
    finish(&twins, job);
}

fn the_reader_follows_new_files_and_opens_a_dropped_stream_again(flavour: Flavour) {
    let server = PrivateServer::start(flavour, &["--max-binlog-size=4096"]);
    let twins = Twins::shop(server.database());
    let job = ready(&twins);
    let mut daemon = run(&twins).spawn();
    let changes = [
        "binlog_checksum = NONE",
        "binlog_checksum = CRC32",
        pick(
            &twins,
            "binlog_row_metadata = FULL, GLOBAL binlog_rows_query_log_events = ON",
            "binlog_row_metadata = FULL",
        ),
    ];
    for (change, id) in changes.into_iter().zip(10..) {
        twins.exec(format!("SET GLOBAL {change}; FLUSH BINARY LOGS"));
        twins.both(&format!("DELETE FROM customer WHERE id = {id}"));
        wait_for_reader(&twins, job);
        let streams = "SELECT id FROM information_schema.processlist WHERE command = 'Binlog Dump'";
        for stream in twins.column::<u64>(streams) {
            let _ = twins.try_exec(format!("KILL {stream}"));
        }
    }
    twins.both(WRITES);
    wait_for_reader(&twins, job);

    // A job that sees no write still leaves old files free to go.
    twins.exec("FLUSH BINARY LOGS");
    let [last, _] = end_of_log(&twins);
    let stored =
        "SELECT JSON_VALUE(position, '$.position.file') FROM id_job_cursors WHERE name = 'binlog'";
    wait_until("the position to move", || twins.text(stored) >= last);
    let log = daemon.stop().stderr;
    assert!(!log.contains("WARN"), "{log}");
    twins.exec(format!("PURGE BINARY LOGS TO '{last}'"));
    finish(&twins, job);
}

fn check_does_not_take_the_reader_for_a_replica(flavour: Flavour) {
    let server = PrivateServer::start(flavour, &[]);
    let twins = Twins::shop(server.database());
    let job = ready(&twins);
    let _daemon = run(&twins).spawn();
    twins.both(WRITES);
    wait_for_reader(&twins, job);
    let streams =
        "SELECT COUNT(*) FROM information_schema.processlist WHERE command = 'Binlog Dump'";
    assert_ne!(twins.int(streams), 0);
    let said = twins.command_line("check").succeeds().stdout;
    assert!(said.contains("durability"), "{said}");
    assert!(!said.contains("replication is asynchronous"), "{said}");
}
