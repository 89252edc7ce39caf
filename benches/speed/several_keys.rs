//! Three keys of one shop are replaced, by one job and by three.

use crate::Bench;
use crate::data::{email, key, load, pick};
use crate::job::{Run, run, show_phases};
use crate::measure::{medians, numbers, show};

const TABLES: [&str; 3] = ["customer", "product", "orders"];

/// A customer has three orders, and an order three items. `specs` gives the jobs for a schema.
fn rekey(bench: &Bench, customers: u64, specs: impl Fn(&str) -> Vec<String>) -> Vec<Run> {
    let db = bench.database();
    let (schema, products) = (db.schema("shop"), customers / 5);
    let (id, customer, product) = (key("n"), pick("n", customers), pick("n", products));
    let statements = format!(
        "CREATE TABLE customer (id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(60) NOT NULL, created DATETIME NOT NULL);
         CREATE TABLE product (id INT AUTO_INCREMENT PRIMARY KEY, code CHAR(32) NOT NULL, price INT NOT NULL);
         CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT NOT NULL, number INT NOT NULL,
           note VARCHAR(60) NOT NULL);
         CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, order_id INT NOT NULL, product_id INT NOT NULL,
           number INT NOT NULL);
         INSERT INTO customer SELECT {id}, {}, NOW() FROM {};
         INSERT INTO product SELECT {id}, MD5(n), n MOD 1000 FROM {};
         INSERT INTO orders SELECT {id}, {}, n, MD5(n) FROM {};
         INSERT INTO item SELECT {id}, {}, {}, n FROM {};
         ALTER TABLE customer ADD UNIQUE (email);
         ALTER TABLE product ADD UNIQUE (code);
         ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customer (id);
         ALTER TABLE item ADD FOREIGN KEY (order_id) REFERENCES orders (id),
           ADD FOREIGN KEY (product_id) REFERENCES product (id)",
        email("n"),
        numbers(&db, customers),
        numbers(&db, products),
        key(&customer),
        numbers(&db, customers * 3),
        key("n DIV 3"),
        key(&product),
        numbers(&db, customers * 9)
    );
    load(&db, &schema, &[statements]);
    let _daemon = db.daemon();
    let runs = Vec::from_iter(specs(&schema).iter().map(|spec| run(&db, "rekey", spec)));
    let sound = db.int(format!(
        "SELECT COUNT(*) FROM {schema}.item i STRAIGHT_JOIN {schema}.orders o ON o.id = i.order_id
           STRAIGHT_JOIN {schema}.product p ON p.id = i.product_id
           STRAIGHT_JOIN {schema}.customer c ON c.id = o.customer_id
         WHERE LEAST(o.id, p.id, c.id) > 1e15 AND o.number = i.number DIV 3
           AND p.code = CAST(MD5({}) AS BINARY) AND c.email = CAST({} AS BINARY)",
        pick("i.number", products),
        email(&pick("o.number", customers))
    ));
    assert_eq!(sound as u64, customers * 9);
    runs
}

pub fn keys(bench: &Bench) {
    let (customers, mut runs) = (bench.sized(100_000, 100), Vec::new());
    let [three, one] = medians(bench.rounds, || {
        let three = rekey(bench, customers, |schema| {
            let spec = |table| format!(r#"{{"table": "{schema}.{table}", "cutover": "auto"}}"#);
            TABLES.map(spec).into()
        });
        runs.extend(rekey(bench, customers, |schema| {
            let keys = TABLES.map(|table| format!(r#"{{"table": "{schema}.{table}"}}"#));
            vec![format!(
                r#"{{"keys": [{}], "cutover": "auto"}}"#,
                keys.join(", ")
            )]
        }));
        [
            three.iter().map(|run| run.seconds).sum(),
            runs.last().unwrap().seconds,
        ]
    });
    show("three jobs, one after another", three, "s");
    show("one job for the three keys", one, "s");
    show_phases(&runs);
    show("three jobs / one", three / one, "(target 1.8)");
}
