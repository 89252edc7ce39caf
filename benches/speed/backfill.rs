//! A backfill, beside one bare `UPDATE`.

use crate::Bench;
use crate::job::run;
use crate::measure::{medians, numbers, seconds, settle, show};
use crate::support::Db;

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
            .seconds
        });
        [bare, idmill]
    });
    show("one bare UPDATE of 1,000,000 rows", bare, "s");
    show("idmill backfill", idmill, "s");
    show("speed, idmill / bare", bare / idmill, "(target 0.5)");
}
