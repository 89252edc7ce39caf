//! `idmill headroom`

use serde_json::{Value, json};

use crate::support::*;

everywhere!(every_integer_type_is_measured_by_its_present_counter);
both!(
    a_narrower_reference_decides_the_order_and_the_command,
    an_attached_key_is_not_near_overflow,
    an_unknown_schema_is_an_error_and_an_empty_one_is_not,
    #[ignore = "long"]
    a_read_only_server_with_a_thousand_tables_takes_a_few_statements,
);

/// The given fields of each key, a line a key.
fn lines(report: &Value, fields: &[&str]) -> Vec<String> {
    let line = |key: &Value| {
        let values = fields
            .iter()
            .map(|field| key.pointer(field).unwrap_or(&Value::Null));
        let words = values.map(|value| value.as_str().map_or(value.to_string(), String::from));
        Vec::from_iter(words).join(" ")
    };
    report["keys"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

fn survey(db: &Db, schemas: &str) -> Value {
    let command = db.command(&format!("headroom {schemas} --json"));
    command.succeeds().json()
}

/// The database is not migrated.
fn every_integer_type_is_measured_by_its_present_counter(db: Db) {
    let keys = [
        ("full", "TINYINT", "127"),
        ("almost", "TINYINT", "126"),
        ("tiny_u", "TINYINT UNSIGNED", "230"),
        ("small", "SMALLINT", "26000"),
        ("small_u", "SMALLINT UNSIGNED", "46000"),
        ("big_u", "BIGINT UNSIGNED", "12000000000000000001"),
        ("medium", "MEDIUMINT", "5000000"),
        ("medium_u", "MEDIUMINT UNSIGNED ZEROFILL", "8000000"),
        ("plain", "INT", "900000000"),
        ("plain_u", "INT UNSIGNED", "900000000"),
        ("big", "BIGINT", "9007199254740993"),
    ];
    for (name, kind, _) in keys {
        db.exec(format!(
            "CREATE TABLE t ({name}_ {kind} AUTO_INCREMENT PRIMARY KEY); RENAME TABLE t TO t_{name}"
        ));
    }
    // This fills MySQL's cache of the counters.
    db.exec(
        "CREATE TABLE unused (unused_ INT AUTO_INCREMENT PRIMARY KEY); CREATE TABLE other (id INT PRIMARY KEY);
         SELECT auto_increment FROM information_schema.tables WHERE table_schema = DATABASE()",
    );
    for (name, _, highest) in keys {
        db.exec(format!("INSERT INTO t_{name} VALUES ({highest})"));
    }
    db.exec("DELETE FROM t_plain");
    let report = survey(&db, &db.name);
    assert_eq!(
        lines(&report, &["/column", "/highest", "/max", "/left"]),
        [
            "full_ 127 127 0",
            "almost_ 126 127 1",
            "tiny_u_ 230 255 25",
            "small_ 26000 32767 6767",
            "small_u_ 46000 65535 19535",
            "big_u_ 12000000000000000001 18446744073709551615 6446744073709551614",
            "medium_ 5000000 8388607 3388607",
            "medium_u_ 8000000 16777215 8777215",
            "plain_ 900000000 2147483647 1247483647",
            "plain_u_ 900000000 4294967295 3394967295",
            "big_ 9007199254740993 9223372036854775807 9214364837600034814",
            "unused_ 0 2147483647 2147483647",
        ]
    );
    assert_eq!(report["keys"][0]["used"], 1.0);
    assert!(report["keys"][5]["highest"].is_string());
    assert_eq!(
        report["command"],
        format!("idmill widen {}.t_full", db.name)
    );
}

fn a_narrower_reference_decides_the_order_and_the_command(db: Db) {
    let (shop, logs) = (db.schema("shop"), db.schema("logs"));
    db.exec(format!(
        "CREATE TABLE {shop}.customers (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 30001;
         CREATE TABLE {shop}.orders (id INT AUTO_INCREMENT PRIMARY KEY, buyer INT, customer_count TINYINT,
           FOREIGN KEY (buyer) REFERENCES {shop}.customers (id)) AUTO_INCREMENT = 800000001;
         CREATE TABLE {shop}.events (id BIGINT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 9000000000000000000;
         CREATE TABLE {logs}.`page views` (customer_id SMALLINT, order_id BIGINT);
         CREATE TABLE {logs}.mails (customer_id INT)"
    ));
    let alone = survey(&db, &shop);
    assert_eq!(
        lines(&alone, &["/table", "/narrower"]),
        ["events", "orders", "customers"].map(|table| format!("{shop}.{table} []"))
    );
    assert_eq!(
        alone["command"],
        Value::Null,
        "no type is wider than BIGINT"
    );

    let report = survey(&db, &format!("{shop} {logs}"));
    let share = 30000.0 / 32767.0;
    let customers = &report["keys"][1];
    assert_eq!(customers["table"], format!("{shop}.customers"));
    assert!((customers["worst"].as_f64().unwrap() - share).abs() < 1e-9);
    let fields = ["table", "column", "left", "declared"];
    assert_eq!(customers["narrower"].as_array().unwrap().len(), 1);
    assert_eq!(
        json!(fields.map(|field| &customers["narrower"][0][field])),
        json!([format!("{logs}.`page views`"), "customer_id", "2767", false])
    );
    let command = format!(
        "idmill widen {shop}.customers --reference {logs}.mails.customer_id \
         --reference '{logs}.`page views`.customer_id'"
    );
    assert_eq!(report["command"], command);
    let text = db
        .command(&format!("headroom {shop} {logs}"))
        .succeeds()
        .stdout;
    assert_eq!(text.lines().last(), Some(&*command));
    let reference = text.lines().nth(3).unwrap();
    assert!(
        reference.contains("page views") && reference.contains(" 91.5% "),
        "{text}"
    );
}

fn an_attached_key_is_not_near_overflow(db: Db) {
    db.migrate();
    db.add_generator("rows --kind lockfree --worker-id 2");
    let shop = db.schema("shop");
    db.exec(format!(
        "CREATE TABLE {shop}.items (id BIGINT AUTO_INCREMENT PRIMARY KEY);
         CREATE TABLE {shop}.tags (id INT AUTO_INCREMENT PRIMARY KEY)"
    ));
    db.command(&format!("attach {shop}.items --generator rows"))
        .succeeds();
    db.exec(format!("INSERT INTO {shop}.items () VALUES ()"));
    // This account cannot see triggers on MySQL.
    let grants = [shop.as_str(), &db.name].map(|schema| format!("SELECT ON {schema}.*"));
    let reader = db.account("reader", "", &[&grants[0], &grants[1]]);
    for url in [db.url(), reader, format!("{}_none", db.url())] {
        let command = db.command(&format!("headroom {shop} --json")).url(&url);
        assert_eq!(
            lines(
                &command.succeeds().json(),
                &["/table", "/attached", "/worst"]
            ),
            [
                format!("{shop}.tags false 0.0"),
                format!("{shop}.items true null")
            ]
        );
    }
    let text = db.command(&format!("headroom {shop}")).succeeds().stdout;
    assert!(text.ends_with(" attached\n"), "{text}");

    db.exec(format!("CREATE TABLE {shop}.notes (item_id INT)"));
    let report = survey(&db, &shop);
    assert_eq!(
        lines(&report, &["/attached", "/narrower/0/left"])[0],
        "true 0"
    );
    assert_eq!(lines(&survey(&db, &db.name), &["/table"]), [""; 0]);
}

fn an_unknown_schema_is_an_error_and_an_empty_one_is_not(db: Db) {
    let unknown = db.command(&format!("headroom {0} {0}_none", db.name));
    unknown
        .exits(1)
        .says(&format!("there is no schema {}_none", db.name));
    db.command("headroom").exits(2);
    assert_eq!(survey(&db, &db.name), json!({"keys": [], "command": null}));
}

fn a_read_only_server_with_a_thousand_tables_takes_a_few_statements(flavour: Flavour) {
    use std::sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    };
    let server = PrivateServer::start(flavour, &[]);
    let db = server.database();
    for n in 0..1000 {
        db.exec(format!(
            "CREATE TABLE thing{n} (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT, owner_id INT) AUTO_INCREMENT = {}",
            n + 1
        ));
    }
    db.exec("SET GLOBAL read_only = 1");
    let (proxy, sent) = (Proxy::new(&db.url()), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&sent);
    proxy.on_every_statement(move |_| {
        counter.fetch_add(1, SeqCst);
        Action::Forward
    });
    let command = db.command(&format!("headroom {} --json", db.name));
    let highest = lines(&command.url(&proxy.url()).succeeds().json(), &["/highest"]);
    assert_eq!(
        highest,
        Vec::from_iter((0..1000).rev().map(|n| n.to_string()))
    );
    assert!(sent.load(SeqCst) < 30, "{sent:?}");
}
