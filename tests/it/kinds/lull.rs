//! The newer kinds of job ask for their locks only when that deadlocks no transaction.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};

use super::steps::customer;
use crate::rekey::Twins;
use crate::support::{Db, Proxy, wait_until};

both!(a_transaction_that_reads_and_then_writes_is_not_deadlocked);

/// The transaction starts just before the job first wants a lock, and writes after several tries.
fn cut_over_beside_a_reader(twins: &Twins, kind: &str, spec: Value) -> i64 {
    let job = twins.prepare(kind, spec);
    let (app, tries) = (Arc::new(twins.app()), Arc::new(AtomicU32::new(0)));
    let (proxy, shared) = (Proxy::new(&twins.url()), (app.clone(), tries.clone()));
    proxy.listen(move |text| {
        let is_a_try = text.contains("WRITE NOWAIT") || text.contains("@idmill_asker");
        if is_a_try && shared.1.fetch_add(1, SeqCst) == 0 {
            shared
                .0
                .exec("BEGIN; SELECT * FROM customer; SELECT * FROM orders");
        }
    });
    twins.command(job, "cutover");
    let _daemon = twins.idmill(&["run"]).url(&proxy.url()).spawn();
    wait_until("several tries", || tries.load(SeqCst) > 10);
    let write = "UPDATE orders SET total = total + 1; UPDATE customer SET name = CONCAT(name, '+')";
    app.exec(format!("{write}; COMMIT"));
    twins.session(&twins.twin).exec(write);
    twins.assert_done(job);
    job
}

fn a_transaction_that_reads_and_then_writes_is_not_deadlocked(db: Db) {
    let twins = Twins::pair(db);
    let rekey = cut_over_beside_a_reader(&twins, "rekey", customer(json!({"new_rows": "rows"})));
    let revert = cut_over_beside_a_reader(&twins, "revert", json!({"job": rekey}));
    twins.assert_restored(&[rekey, revert]);
    let widen = cut_over_beside_a_reader(&twins, "widen", customer(json!({})));
    twins.finish(widen);
    twins.assert_equal(&twins.widened());
}
