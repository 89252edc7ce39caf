//! A rekey of parents and their children: beside what a DBA would do by hand, and at two sizes.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::Bench;
use crate::data::{email, key, load, pick, together};
use crate::job::{Run, run, show_phases};
use crate::latency::through_queue;
use crate::measure::{medians, numbers, paced, peak_memory, percentile, seconds, show};
use crate::support::Db;
use crate::traffic::beside;

struct Shop {
    db: Db,
    schema: String,
    parents: u64,
}

impl Shop {
    /// Three orders for each customer, scattered over the table as real ones are.
    fn load(bench: &Bench, parents: u64) -> Self {
        let db = bench.database();
        let (schema, id) = (db.schema("shop"), key("n"));
        db.exec(format!(
            "CREATE TABLE {schema}.customer (id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(60) NOT NULL,
               created DATETIME NOT NULL);
             CREATE TABLE {schema}.orders (id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT NOT NULL,
               total INT NOT NULL, note VARCHAR(60) NOT NULL)"
        ));
        let customers = format!(
            "INSERT INTO customer SELECT {id}, {}, NOW() FROM {}; ALTER TABLE customer ADD UNIQUE (email)",
            email("n"),
            numbers(&db, parents)
        );
        let orders = format!(
            "INSERT INTO orders SELECT {id}, {}, n MOD 1000, MD5(n) FROM {};
             ALTER TABLE orders ADD CONSTRAINT whose FOREIGN KEY (customer_id) REFERENCES customer (id)",
            key(&pick(&id, parents)),
            numbers(&db, parents * 3)
        );
        load(&db, &schema, &[customers, orders]);
        Self {
            db,
            schema,
            parents,
        }
    }

    /// Every order still belongs to the customer it was loaded for, under a new ID.
    fn check(&self) {
        let half = |rest: u8| {
            format!(
                "SELECT COUNT(*) FROM {0}.orders o IGNORE INDEX (whose) STRAIGHT_JOIN {0}.customer c ON c.id = o.customer_id
                 WHERE o.id MOD 2 = {rest} AND c.id > 1e15 AND c.email = CAST({1} AS BINARY)",
                self.schema,
                email(&pick("o.id", self.parents))
            )
        };
        let sound = together(&self.db, &[0, 1].map(half), |conn, count| conn.int(count));
        assert_eq!(sound.iter().sum::<i64>() as u64, self.parents * 3);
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

    fn rekey(&self) -> Run {
        let schema = &self.schema;
        let spec = format!(r#"{{"table": "{schema}.customer", "cutover": "auto"}}"#);
        run(&self.db, "rekey", &spec)
    }

    fn alone(&self) -> Run {
        let _daemon = self.db.daemon();
        let run = self.rekey();
        self.check();
        run
    }

    /// Under 100 writes and 20 allocations a second. Also gives the gate's milliseconds, the
    /// allocations' 99th percentile in milliseconds, and the daemon's peak memory.
    fn live(&self) -> (Run, [f64; 3]) {
        let (db, schema) = (&self.db, &self.schema);
        let total = format!("SELECT SUM(total) FROM {schema}.orders");
        let (before, daemon) = (db.int(&total), db.daemon());
        let write = |is_over: &AtomicBool| -> i64 {
            let (conn, mut rng, mut writes) = (db.connect(), fastrand::Rng::with_seed(1), 0);
            paced(100.0, || {
                let id = key(&rng.u64(..self.parents * 3).to_string());
                match conn.try_exec(format!(
                    "UPDATE {schema}.orders SET total = total + 1 WHERE id = {id}"
                )) {
                    Ok(()) => writes += 1,
                    Err(error) => assert_eq!(error.number, 1205, "{error}"),
                }
                !is_over.load(SeqCst)
            });
            writes
        };
        let allocate = |is_over: &AtomicBool| -> f64 {
            let (conn, mut waits) = (db.connect(), Vec::new());
            paced(20.0, || {
                waits.push(seconds(|| _ = through_queue(&conn)) * 1000.0);
                !is_over.load(SeqCst)
            });
            percentile(&waits, 0.99)
        };
        let ((run, wait), writes) = beside(1, write, || beside(1, allocate, || self.rekey()));
        self.check();
        assert_eq!(
            db.int(&total),
            before + writes[0],
            "every acknowledged write is there"
        );
        let gate = db.int(format!(
            "SELECT JSON_EXTRACT(report, '$.gate_closed_ms') FROM id_jobs WHERE id = {}",
            run.job
        ));
        (run, [gate as f64, wait[0], peak_memory(&daemon)])
    }
}

pub fn rekey(bench: &Bench) {
    let (parents, mut runs) = (bench.sized(300_000, 300), Vec::new());
    let [hand, idmill] = medians(bench.rounds, || {
        let hand = Shop::load(bench, parents).by_hand();
        runs.push(Shop::load(bench, parents).alone());
        [hand, runs.last().unwrap().seconds]
    });
    let label = format!("by hand, {parents} parents and {} children", parents * 3);
    show(&label, hand, "s");
    show("idmill, verification included", idmill, "s");
    show_phases(&runs);
    show("by hand / idmill", hand / idmill, "(target 3.5)");
}

pub fn scale(bench: &Bench) {
    let sizes = [1, 10].map(|times| times * bench.sized(300_000, 300));
    let mut runs = [Vec::new(), Vec::new()];
    let figures: [f64; 8] = medians(bench.rounds, || {
        let mut figures = Vec::new();
        for (parents, runs) in sizes.into_iter().zip(&mut runs) {
            let (run, others) = Shop::load(bench, parents).live();
            figures.push(run.seconds * 1e6 / (parents * 4) as f64);
            figures.extend(others);
            runs.push(run);
        }
        figures.try_into().unwrap()
    });
    for ((parents, runs), own) in sizes.iter().zip(&runs).zip(figures.chunks(4)) {
        let rows = parents * 4;
        println!("  {rows} rows, under 100 writes and 20 allocations a second");
        show("  time for each row", own[0], "us");
        show_phases(runs);
        show("  gate closed", own[1], "ms (target 2000)");
        show("  allocation, 99th percentile", own[2], "ms (target 250)");
        show("  peak memory", own[3], "MB (target 40)");
    }
    let label = "time for each row, large / small";
    show(label, figures[4] / figures[0], "(target 1.25)");
}
