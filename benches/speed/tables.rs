//! Backfill and rekey, beside what a DBA would do by hand.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use crate::Bench;
use crate::latency::through_queue;
use crate::measure::{medians, numbers, paced, peak_memory, percentile, seconds, settle, show};
use crate::support::Db;

const PARENTS: u64 = 300_000;

/// Runs a table job to its end on a daemon that is already serving.
fn run(db: &Db, kind: &str, spec: &str) -> (i64, f64) {
    let job = db.insert(format!(
        "INSERT INTO id_jobs (kind, spec) VALUES ('{kind}', '{spec}')"
    ));
    let state =
        format!("SELECT state, error FROM id_jobs WHERE id = {job} AND finished_at IS NOT NULL");
    while db.rows(&state).is_empty() {
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(db.lines(state), ["done NULL"]);
    let micros = db.int(format!(
        "SELECT TIMESTAMPDIFF(MICROSECOND, created_at, finished_at) FROM id_jobs WHERE id = {job}"
    ));
    (job, micros as f64 / 1e6)
}

pub fn backfill(bench: &Bench) {
    let with_table = |fill: &dyn Fn(&Db, &str) -> f64| {
        let db = bench.database();
        let table = format!("{}.orders", db.schema("shop"));
        db.exec(format!(
            "CREATE TABLE {table} (id INT PRIMARY KEY, total DECIMAL(10, 2), note VARCHAR(60), public_id BIGINT NULL);
             INSERT INTO {table} SELECT n, n MOD 1000, MD5(n), NULL FROM {}",
            numbers(&db, 1_000_000)
        ));
        settle(&db);
        let took = fill(&db, &table);
        assert_eq!(
            db.int(format!("SELECT COUNT(DISTINCT public_id) FROM {table}")),
            1_000_000
        );
        took
    };
    let [bare, idmill] = medians(bench.rounds, || {
        let bare = with_table(&|db, table| {
            seconds(|| {
                db.exec(format!(
                    "UPDATE {table} SET public_id = id + 900000000000000000"
                ))
            })
        });
        let idmill = with_table(&|db, table| {
            let _daemon = db.daemon();
            run(
                db,
                "backfill",
                &format!(r#"{{"table": "{table}", "column": "public_id"}}"#),
            )
            .1
        });
        [bare, idmill]
    });
    show("one bare UPDATE of 1,000,000 rows", bare, "s");
    show("idmill backfill", idmill, "s");
    show("speed, idmill / bare", bare / idmill, "(target 0.5)");
}

struct Shop {
    db: Db,
    schema: String,
    parents: u64,
}

impl Shop {
    /// Three orders for each customer, scattered over the table as real ones are.
    fn load(bench: &Bench, parents: u64) -> Self {
        let db = bench.database();
        let schema = db.schema("shop");
        db.exec(format!(
            "CREATE TABLE {schema}.customer (id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(60) NOT NULL,
               created DATETIME NOT NULL, KEY (email));
             CREATE TABLE {schema}.orders (id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT NOT NULL,
               total INT NOT NULL, note VARCHAR(60) NOT NULL);
             INSERT INTO {schema}.customer SELECT n + 1, CONCAT(LPAD(n, 9, '0'), '@example.com'), NOW() FROM {};
             INSERT INTO {schema}.orders SELECT n + 1, CRC32(n) MOD {parents} + 1, n MOD 1000, MD5(n) FROM {};
             SET foreign_key_checks = 0;
             ALTER TABLE {schema}.orders ADD CONSTRAINT whose FOREIGN KEY (customer_id) REFERENCES {schema}.customer (id);
             SET foreign_key_checks = 1;
             ANALYZE TABLE {schema}.customer, {schema}.orders",
            numbers(&db, parents),
            numbers(&db, parents * 3)
        ));
        settle(&db);
        Self {
            db,
            schema,
            parents,
        }
    }

    /// Every order still belongs to the customer it was loaded for, under a new ID.
    fn check(&self) {
        let Self {
            db,
            schema,
            parents,
        } = self;
        let sound = db.int(format!(
            "SELECT COUNT(*) FROM {schema}.orders o STRAIGHT_JOIN {schema}.customer c ON c.id = o.customer_id
             WHERE c.id > 1e15 AND LEFT(c.email, 9) = CRC32(o.id - 1) MOD {parents}"
        ));
        assert_eq!(sound as u64, parents * 3);
    }

    fn by_hand(&self) -> f64 {
        let conn = self.db.connect();
        let statements = [
            &format!("USE {}; SET foreign_key_checks = 0", self.schema),
            "ALTER TABLE orders DROP FOREIGN KEY whose",
            "ALTER TABLE customer MODIFY id BIGINT NOT NULL",
            "ALTER TABLE orders MODIFY customer_id BIGINT NOT NULL",
            "CREATE TABLE map (old_id INT PRIMARY KEY, new_id BIGINT NOT NULL)",
            "INSERT INTO map SELECT id, 900000000000000000 + ROW_NUMBER() OVER (ORDER BY id) FROM customer",
            "UPDATE customer c JOIN map m ON m.old_id = c.id SET c.id = m.new_id",
            "UPDATE orders o JOIN map m ON m.old_id = o.customer_id SET o.customer_id = m.new_id",
            "ALTER TABLE orders ADD CONSTRAINT whose FOREIGN KEY (customer_id) REFERENCES customer (id)",
        ];
        let took = seconds(|| statements.iter().for_each(|sql| conn.exec(sql)));
        self.check();
        took
    }

    /// What an online schema change does: no map and no verification.
    fn plain_copy(&self) -> f64 {
        let Self {
            db,
            schema,
            parents,
        } = self;
        seconds(|| {
            for (table, rows) in [("customer", *parents), ("orders", parents * 3)] {
                db.exec(format!(
                    "CREATE TABLE {schema}.{table}_copy LIKE {schema}.{table}"
                ));
                let insert =
                    format!("INSERT INTO {schema}.{table}_copy SELECT * FROM {schema}.{table}");
                for start in (1..=rows).step_by(10_000) {
                    db.exec(format!(
                        "{insert} WHERE id BETWEEN {start} AND {start} + 9999"
                    ));
                }
                assert_eq!(
                    db.int(format!("SELECT MAX(id) FROM {schema}.{table}_copy")) as u64,
                    rows
                );
            }
        })
    }

    fn spec(&self) -> String {
        format!(
            r#"{{"table": "{}.customer", "cutover": "auto"}}"#,
            self.schema
        )
    }

    fn alone(&self) -> f64 {
        let _daemon = self.db.daemon();
        let (_, took) = run(&self.db, "rekey", &self.spec());
        self.check();
        took
    }

    /// Under 100 writes and 20 allocations a second: seconds in all, the gate's milliseconds, the
    /// allocations' 99th percentile in milliseconds, and the daemon's peak memory.
    fn live(&self) -> [f64; 4] {
        let Self {
            db,
            schema,
            parents,
        } = self;
        let total = format!("SELECT SUM(total) FROM {schema}.orders");
        let (before, daemon, is_over) = (db.int(&total), db.daemon(), AtomicBool::new(false));
        let (mut writes, mut waits) = (0, Vec::new());
        let (job, took) = std::thread::scope(|scope| {
            scope.spawn(|| {
                let (conn, mut rng) = (db.connect(), fastrand::Rng::with_seed(1));
                paced(100.0, || {
                    let id = rng.u64(1..=parents * 3);
                    match conn.try_exec(format!(
                        "UPDATE {schema}.orders SET total = total + 1 WHERE id = {id}"
                    )) {
                        Ok(()) => writes += 1,
                        Err(error) => assert_eq!(error.number, 1205, "{error}"),
                    }
                    !is_over.load(SeqCst)
                });
            });
            scope.spawn(|| {
                let conn = db.connect();
                paced(20.0, || {
                    waits.push(seconds(|| _ = through_queue(&conn)) * 1000.0);
                    !is_over.load(SeqCst)
                });
            });
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                run(db, "rekey", &self.spec())
            }));
            is_over.store(true, SeqCst);
            outcome.unwrap()
        });
        self.check();
        assert_eq!(
            db.int(&total),
            before + writes,
            "every acknowledged write is there"
        );
        let gate = db.int(format!(
            "SELECT JSON_EXTRACT(report, '$.gate_closed_ms') FROM id_jobs WHERE id = {job}"
        ));
        [
            took,
            gate as f64,
            percentile(&waits, 0.99),
            peak_memory(&daemon),
        ]
    }
}

fn show_live(bench: &Bench, parents: u64) {
    let [took, gate, wait, memory] = medians(bench.rounds, || Shop::load(bench, parents).live());
    println!(
        "  {} rows, under 100 writes and 20 allocations a second",
        parents * 4
    );
    show(
        "  time for each row",
        took * 1e6 / (parents * 4) as f64,
        "us",
    );
    show("  gate closed", gate, "ms (target 2000)");
    show("  allocation, 99th percentile", wait, "ms (target 250)");
    show("  peak memory", memory, "MB (target 30)");
}

pub fn rekey(bench: &Bench) {
    let [hand, copy, idmill] = medians(bench.rounds, || {
        [Shop::by_hand, Shop::plain_copy, Shop::alone].map(|way| way(&Shop::load(bench, PARENTS)))
    });
    show("by hand, 300,000 parents and 900,000 children", hand, "s");
    show("plain chunked copy", copy, "s");
    show("idmill, verification included", idmill, "s");
    show("by hand / idmill", hand / idmill, "(target 2.5)");
    show("idmill / plain copy", idmill / copy, "(aim 1)");
    show_live(bench, PARENTS / 10);
    show_live(bench, PARENTS);
}

pub fn scale(bench: &Bench) {
    show_live(bench, PARENTS);
    show_live(bench, PARENTS * 10);
}
