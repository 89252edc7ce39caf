//! The twin test: random writers apply each transaction to the schema being rekeyed and to its twin.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use super::Twins;
use crate::support::{Db, Fault, PATIENCE, PrivateServer, Victim, wait_until};

capturing!(everywhere [log triggers]:
    the_twins_stay_equal_under_writers_and_kills => mariadb,
    #[ignore = "long"]
    the_twins_stay_equal_with_no_orphan_allowed,
    #[ignore = "long"]
    the_twins_stay_equal_for_many_seeds,
);

/// Cascades from outside through a tree and a passage, a self reference, a child keyed by the
/// reference, a composite key, a unique value, an outside child and a reference without a key.
pub const SCHEMA: &str = "
    CREATE TABLE region (id INT PRIMARY KEY, parent INT NULL,
      FOREIGN KEY (parent) REFERENCES region (id) ON DELETE CASCADE);
    CREATE TABLE store (id INT PRIMARY KEY, region INT NOT NULL,
      FOREIGN KEY (region) REFERENCES region (id) ON DELETE CASCADE);
    CREATE TABLE customer (
      id INT PRIMARY KEY, store INT NULL, referrer INT NULL, email INT NULL UNIQUE, v INT NOT NULL,
      FOREIGN KEY (store) REFERENCES store (id) ON DELETE CASCADE ON UPDATE CASCADE,
      FOREIGN KEY (referrer) REFERENCES customer (id) ON DELETE SET NULL);
    CREATE TABLE profile (customer INT PRIMARY KEY, v INT NOT NULL,
      FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE address (customer INT, n INT, v INT NOT NULL, PRIMARY KEY (customer, n),
      FOREIGN KEY (customer) REFERENCES profile (customer) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE orders (id INT PRIMARY KEY, customer INT NULL, n INT NULL, v INT NOT NULL CHECK (v >= 0),
      FOREIGN KEY (customer, n) REFERENCES address (customer, n) ON DELETE SET NULL ON UPDATE CASCADE);
    CREATE TABLE item (id INT PRIMARY KEY, orders INT NOT NULL,
      FOREIGN KEY (orders) REFERENCES orders (id) ON DELETE CASCADE);
    CREATE TABLE audit (id INT PRIMARY KEY, customer INT NOT NULL, KEY (customer));
    INSERT INTO region SELECT n, IF(n < 6, NULL, n - 6) FROM {numbers} WHERE n < 20 ORDER BY n;
    INSERT INTO store SELECT n, n MOD 20 FROM {numbers} WHERE n < 40;
    INSERT INTO customer SELECT n, n MOD 40, IF(n MOD 9 = 1, n - 1, NULL), n, n FROM {numbers} WHERE n < 150 ORDER BY n;
    INSERT INTO customer VALUES (-1, NULL, NULL, NULL, 0);
    INSERT INTO profile SELECT n, n FROM {numbers} WHERE n < 150;
    INSERT INTO address SELECT n DIV 2, n MOD 2, n FROM {numbers} WHERE n < 300;
    INSERT INTO orders SELECT n, n DIV 2, n MOD 2, n FROM {numbers} WHERE n < 300;
    INSERT INTO item SELECT n, n FROM {numbers} WHERE n < 100;
    INSERT INTO audit SELECT n, n FROM {numbers} WHERE n < 190";

pub const MAPPED: [&str; 6] = [
    "customer.id",
    "customer.referrer",
    "profile.customer",
    "address.customer",
    "orders.customer",
    "audit.customer",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Orphans {
    /// References without a foreign key hold any number.
    Kept,
    /// They hold only what has been a key during the job.
    Refused,
}

/// The IDs of customers start at `first`.
pub fn statement(rng: &mut Rng, orphans: Orphans, first: u32) -> String {
    let (c, other, o, v) = (
        first + rng.u32(..200),
        first + rng.u32(..200),
        rng.u32(..400),
        rng.u32(..9999),
    );
    let (s, r, n) = (rng.u32(..45), rng.u32(..20), rng.u32(..3));
    match rng.u32(..100) {
        // Two of the six roots stay, or the cascades could leave no address to compare.
        0 => format!("DELETE FROM {{a}}.region WHERE id = {r} AND id > 1"),
        1..8 => format!("INSERT INTO {{a}}.region VALUES ({r}, IF({r} < 6, NULL, {r} - 6))"),
        8 => format!("DELETE FROM {{a}}.store WHERE id = {s}"),
        9..11 => format!("UPDATE {{a}}.store SET id = {} WHERE id = {s}", other % 45),
        11..13 => format!("UPDATE {{a}}.store SET region = {r} WHERE id = {s}"),
        13..22 => format!("INSERT INTO {{a}}.store VALUES ({s}, {r})"),
        22..44 => format!(
            "INSERT INTO {{a}}.customer VALUES ({c}, {s}, NULL, NULL, {v});
             INSERT INTO {{a}}.profile VALUES ({c}, {v});
             INSERT INTO {{a}}.address VALUES ({c}, 0, {v}), ({c}, 1, {v});
             UPDATE {{a}}.orders SET customer = {c}, n = 0 WHERE id = {o}"
        ),
        44..46 => format!("DELETE FROM {{a}}.customer WHERE id = {c}"),
        46..48 => format!("REPLACE INTO {{a}}.customer VALUES ({c}, {s}, NULL, NULL, {v})"),
        48..56 => format!("UPDATE {{a}}.customer SET id = {other} WHERE id = {c}"),
        56..58 => {
            format!("UPDATE {{a}}.customer SET referrer = {other}, store = {s} WHERE id = {c}")
        }
        58..66 => format!(
            "UPDATE {{a}}.customer SET email = NULL WHERE email = {other};
             UPDATE {{a}}.customer SET email = {other} WHERE id = {c}"
        ),
        66..70 => {
            format!("INSERT INTO {{a}}.profile VALUES ({c}, {v}) ON DUPLICATE KEY UPDATE v = {v}")
        }
        70..74 => format!(
            "UPDATE {{a}}.address SET n = {n} WHERE customer = {c} AND n = {}",
            v % 3
        ),
        74..82 => format!(
            "INSERT INTO {{a}}.orders VALUES ({o}, {c}, {n}, {v}) ON DUPLICATE KEY UPDATE customer = {c}, n = {n}"
        ),
        82..85 => format!("DELETE FROM {{a}}.orders WHERE id = {o}"),
        85..88 => format!("UPDATE {{a}}.orders SET v = v + 1 WHERE id BETWEEN {o} AND {o} + 9"),
        88..92 => format!("REPLACE INTO {{a}}.item VALUES ({c}, {o})"),
        _ if orphans == Orphans::Kept => format!("REPLACE INTO {{a}}.audit VALUES ({o}, {c})"),
        // The parent is there when its audit row is written, and may be gone by the commit.
        _ => format!(
            "INSERT INTO {{a}}.customer VALUES ({late}, NULL, NULL, NULL, {v});
             REPLACE INTO {{a}}.audit VALUES ({o}, {late});
             DELETE FROM {{a}}.customer WHERE id = {late} AND {n} > 0",
            late = first + 1000 + v
        ),
    }
}

type Statement = dyn Fn(&mut Rng) -> String + Sync;

/// Writes until it finds the tables swapped, when its old IDs mean nothing any more.
fn write(
    twins: &Twins,
    (seed, sentinel): (u64, i64),
    statement: &Statement,
    commits: &AtomicU64,
    is_over: &AtomicBool,
) {
    let (conn, mut rng) = (twins.connect(), Rng::with_seed(seed));
    while !is_over.load(SeqCst) {
        let sql: Vec<String> = (0..rng.u32(1..3)).map(|_| statement(&mut rng)).collect();
        let ending = if rng.u32(..20) == 0 {
            "ROLLBACK"
        } else {
            "COMMIT"
        };
        // The read holds a metadata lock, so the swap cannot come between it and the commit.
        let begin = format!(
            "START TRANSACTION; SELECT COUNT(*) FROM {}.customer WHERE id = {sentinel}",
            twins.live
        );
        let attempt = conn.try_rows(begin).and_then(|rows| {
            if rows[0][0].as_deref() == Some("0") {
                is_over.store(true, SeqCst);
                return conn.try_exec("ROLLBACK");
            }
            conn.try_exec(twins.expand(&twins.live, &sql.join(";")))?;
            conn.try_exec(format!(
                "{}; {ending}",
                twins.expand(&twins.twin, &sql.join(";"))
            ))
        });
        match attempt {
            Ok(()) => drop(commits.fetch_add(1, SeqCst)),
            Err(error) => {
                // A duplicate, a foreign key, the gate, a deadlock, or a snapshot older than a row
                // (MariaDB 11.6 and later) or an index.
                assert!(
                    [1062, 1761, 1451, 1452, 1205, 1213, 1020, 1412].contains(&error.number),
                    "{error}"
                );
                conn.exec("ROLLBACK");
            }
        }
        std::thread::sleep(Duration::from_millis(rng.u64(..8)));
    }
}

fn start(twins: &Twins, orphans: Orphans) -> i64 {
    if orphans == Orphans::Kept {
        return twins.enqueue(json!({"references": ["{a}.audit.customer"], "orphans": "keep"}));
    }
    twins.both("DELETE FROM audit WHERE customer >= 150");
    let job = twins.enqueue(json!({"references": ["{a}.audit.customer"]}));
    // A parent that a cascade deletes before it is mapped leaves true orphans, so writers start later.
    twins.kill_daemon_before("'copy:0:1'");
    assert_eq!(twins.field(job, "c.phase"), "copy");
    job
}

fn twin_test(db: Db, seed: u64, orphans: Orphans) {
    let twins = Twins::new(db, SCHEMA, &MAPPED);
    let job = start(&twins, orphans);
    write_and_kill(&twins, job, seed, -1, &move |rng| {
        statement(rng, orphans, 0)
    });
    twins.assert_rekeyed(job);
    assert!(twins.int(format!("SELECT COUNT(*) FROM {}.address", twins.live)) > 0);
}

/// Takes the job to its end, with one daemon after another. The table `customer` must have the row
/// `sentinel`, by whose absence the writers know of the swap.
pub fn write_and_kill(twins: &Twins, job: i64, seed: u64, sentinel: i64, statement: &Statement) {
    let (commits, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let mut kills = 0;
    std::thread::scope(|scope| {
        for writer in 0..3 {
            let (commits, is_over) = (&commits, &is_over);
            scope.spawn(move || {
                write(
                    twins,
                    (seed * 10 + writer, sentinel),
                    statement,
                    commits,
                    is_over,
                )
            });
        }
        let _stop_writers = Flag(&is_over);
        let (mut rng, started) = (Rng::with_seed(seed), Instant::now());
        let (mut commits_when_ready, mut phase, mut longest) = (None, String::new(), 0);
        while !["done", "failed"].contains(&twins.field(job, "j.state").as_str()) {
            assert!(
                started.elapsed() < 5 * PATIENCE,
                "seed {seed}: stuck in {}",
                twins.field(job, "CONCAT_WS(' ', c.phase, c.waiting_for)")
            );
            let _daemon = twins.idmill(&["run"]).spawn();
            // Lives double until the phase changes, so that the job gets through on a slow machine too.
            let last_phase = std::mem::replace(&mut phase, twins.field(job, "c.phase"));
            longest = if phase == last_phase && longest > 0 {
                longest * 2
            } else {
                30
            };
            let death = commits.load(SeqCst) + rng.u64(longest / 4..longest);
            wait_until("more commits", || {
                let is_ready = twins.field(job, "j.state") == "ready";
                let since_ready =
                    |now: u64, first: &mut Option<u64>| now - *first.get_or_insert(now);
                if is_ready && since_ready(commits.load(SeqCst), &mut commits_when_ready) > 100 {
                    twins.command(job, "cutover");
                }
                commits.load(SeqCst) >= death
                    || is_over.load(SeqCst)
                    || twins.field(job, "j.state") == "failed"
            });
            if is_over.load(SeqCst) {
                twins.wait(job, "done");
            } else {
                kills += 1;
            }
        }
    });
    twins.wait(job, "done");
    assert!(kills >= 3, "seed {seed}: only {kills} kills");
    Victim::TableJob.survived(&[(Fault::DaemonKilled, kills)]);
    Victim::TableJob.checked("jobs", 1);
}

struct Flag<'a>(&'a AtomicBool);

impl Drop for Flag<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

fn the_twins_stay_equal_under_writers_and_kills(db: Db) {
    twin_test(db, 1, Orphans::Kept);
}

fn the_twins_stay_equal_with_no_orphan_allowed(db: Db) {
    twin_test(db, 2, Orphans::Refused);
}

fn in_turn(seed: u64) -> Orphans {
    [Orphans::Refused, Orphans::Kept][seed as usize % 2]
}

fn the_twins_stay_equal_for_many_seeds(db: Db) {
    (3..15).for_each(|seed| twin_test(db.server.database(), seed, in_turn(seed)));
}

#[test]
#[ignore = "long"]
fn the_twins_stay_equal_on_mysql_8_0_and_9() {
    for version in ["mysql-8.0", "mysql-9.x"] {
        let server = PrivateServer::named(version).launch(&[]);
        (1..3).for_each(|seed| twin_test(server.database(), seed, in_turn(seed)));
    }
}
