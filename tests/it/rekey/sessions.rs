//! A statement that fails leaves the job's connection with idmill's own settings.

use serde_json::json;

use super::Twins;
use crate::support::Proxy;

both!(
    a_trigger_whose_settings_are_refused_fails_the_job_cleanly,
    a_failed_read_of_a_trigger_leaves_results_in_utf8,
);

/// The failure is recorded in idmill's database, which the connection has just left.
fn a_trigger_whose_settings_are_refused_fails_the_job_cleanly(twins: Twins) {
    let job = twins.enqueue(json!({}));
    let proxy = Proxy::new(&twins.url());
    proxy.replace("character_set_client = '", "character_set_client = 'no_");
    let drain = twins.idmill(&["run", "--drain"]);
    drain.url(&proxy.url()).succeeds();
    twins.assert_fails(job, "unsupported_table", &["double_total", "no_utf8"]);
    twins.assert_untouched();
}

/// The connection notes its setting as it counts the failed attempt.
fn a_failed_read_of_a_trigger_leaves_results_in_utf8(twins: Twins) {
    twins.exec("CREATE TABLE seen (charset VARCHAR(64))");
    let job = twins.enqueue(json!({}));
    let proxy = Proxy::new(&twins.url());
    proxy.replace("= NULL; SHOW CREATE TRIGGER", "= NULL; SHOW CREATE EVENT");
    proxy.replace(
        "SELECT attempts FROM",
        "INSERT INTO seen SELECT @@character_set_results; SELECT attempts FROM",
    );
    let daemon = twins.idmill(&["run"]).set("queue.max_attempts", "1");
    let _daemon = daemon.url(&proxy.url()).spawn();
    twins.assert_fails(job, "database_error", &["double_total"]);
    assert_eq!(
        twins.lines("SELECT DISTINCT charset FROM seen"),
        ["utf8mb4"]
    );
}
