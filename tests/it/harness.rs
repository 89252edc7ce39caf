//! The faults that other tests inject really happen.

use crate::support::*;

both!(
    the_proxy_cuts_before_or_after_the_server_acts,
    a_killed_server_comes_back_with_its_data_and_a_stepped_clock,
);

fn the_proxy_cuts_before_or_after_the_server_acts(db: Db) {
    db.exec("CREATE TABLE t (n INT PRIMARY KEY)");
    let proxy = Proxy::new(&db.url());
    proxy.replace("(3)", "(30)");
    proxy.on_statement(|statement| match statement.text {
        "INSERT INTO t VALUES (1)" => Action::Cut,
        "INSERT INTO t VALUES (2)" => Action::LoseReply,
        _ => Action::Forward,
    });
    Conn::open(&proxy.url()).fails_with(0, "INSERT INTO t VALUES (1)");
    Conn::open(&proxy.url()).fails_with(0, "INSERT INTO t VALUES (2)");
    Conn::open(&proxy.url()).exec("INSERT INTO t VALUES (3)");
    assert_eq!(db.lines("SELECT n FROM t ORDER BY n"), ["2", "30"]);
}

fn a_killed_server_comes_back_with_its_data_and_a_stepped_clock(flavour: Flavour) {
    let server = PrivateServer::of(flavour).with_clock().launch(&[]);
    let mut db = server.database();
    db.exec("CREATE TABLE t AS SELECT UNIX_TIMESTAMP() AS at");
    server.kill();
    db.fails_with(0, "SELECT 1");
    server.set_clock(-3600.0);
    server.start_again();
    db.reconnect();
    assert!((3000..=3600).contains(&db.int("SELECT at - UNIX_TIMESTAMP() FROM t")));
}
