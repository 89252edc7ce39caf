//! The way out when a daemon dies in a cut-over and no other is running.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::support::*;

both!(an_inline_command_reopens_the_gate_that_a_dead_daemon_left_closed);

fn an_inline_command_reopens_the_gate_that_a_dead_daemon_left_closed(db: Db) {
    db.migrate();
    for (command, state) in [("wait", "done"), ("cancel", "cancelled")] {
        let table = format!("{}.t", db.schema(command));
        db.exec(format!(
            "CREATE TABLE {table} (id INT PRIMARY KEY, n INT); INSERT INTO {table} VALUES (1, 1)"
        ));
        let job = db.insert(format!(
            "INSERT INTO id_jobs (kind, spec)
             VALUES ('rekey', JSON_OBJECT('table', '{table}', 'cutover', 'auto'))"
        ));
        let (proxy, is_closed) = (Proxy::new(&db.url()), AtomicBool::new(false));
        let closing = format!("idmill job {job} is swapping tables");
        proxy.on_statement(move |statement| {
            let was_closed = is_closed.fetch_or(statement.text.contains(&closing), SeqCst);
            if was_closed {
                Action::Cut
            } else {
                Action::Forward
            }
        });
        let mut daemon = db.idmill(&["run"]).url(&proxy.url()).spawn();
        let write = format!("UPDATE {table} SET n = n + 1");
        let mut written = 1;
        wait_until("the gate to close", || {
            let outcome = db.try_exec(&write);
            written += i64::from(outcome.is_ok());
            outcome.is_err_and(|error| error.message.contains("is swapping tables"))
        });
        daemon.kill();
        db.fails_with(1205, &write);
        assert_eq!(db.int(format!("SELECT n FROM {table}")), written);

        db.idmill(&["job", command, &job.to_string(), "--inline"])
            .succeeds();
        assert_eq!(db.state(job), state);
        assert_eq!(
            db.int(format!("{write}; SELECT n FROM {table}")),
            written + 1
        );
    }
}
