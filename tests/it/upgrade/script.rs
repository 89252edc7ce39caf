//! `idmill sql` on a database that already holds idmill's objects.

use super::schema::*;
use crate::{
    adoption::load,
    procedures::{call, refuses},
    support::*,
};

both!(the_script_upgrades_a_host_and_keeps_to_the_version_of_a_queue);

#[test]
fn the_script_upgrades_a_host_on_mysql_5_7() {
    let server = PrivateServer::named("mysql-5.7").launch(&[]);
    upgrades_a_host_with_no_daemon(&server);
    stops_where_there_is_nothing_older_to_upgrade(&server);
}

fn the_script_upgrades_a_host_and_keeps_to_the_version_of_a_queue(flavour: Flavour) {
    let server = PrivateServer::start(flavour, &[]);
    let db = upgrades_a_host_with_no_daemon(&server);
    db.command("migrate --worker-id 3").succeeds();
    assert_eq!(whole(&db), fresh(&db));
    stops_where_there_is_nothing_older_to_upgrade(&server);
    keeps_to_the_version_of_a_queue(&server);
}

fn upgrades_a_host_with_no_daemon(server: &PrivateServer) -> Db {
    let (db, new) = (server.database(), server.database());
    assert_eq!(load(server, &new, "--worker-id 3"), "");
    load_version_1(&db.url(), 3);
    let app = Conn::open(&caller(&db, &PUBLIC[..5], &[]));
    assert_eq!(call(&app, "get_increment_id('n', 5, @id)"), 5);
    call(&app, "snowflake_next_id(3, @id)");
    let state = || {
        let rows =
            "SELECT * FROM t_snowflake_state; SELECT * FROM auto_id; SELECT * FROM id_generators";
        (db.lines(rows), procedure_grants(&db))
    };
    let before = (state(), definitions(&db));
    assert!(load(server, &db, "--worker-id 3").contains("ERROR 1304"));
    assert_eq!((state(), definitions(&db)), before);

    // The last is what a load leaves that was cut short.
    for damage in ["DO 0", "DO 0", "DROP PROCEDURE idmill_fail"] {
        db.exec(damage);
        assert_eq!(load(server, &db, "--upgrade --worker-id 3"), "");
        assert!(has_replaced_a_procedure(&db));
        assert_eq!(definitions(&db), definitions(&new));
        assert_eq!(state(), before.0);
    }
    assert_eq!(call(&app, "get_increment_id('n', 5, @id)"), 6);
    refuses(&app, "snowflake_next_id(4, @id)", "has no row");
    db
}

#[track_caller]
fn stops(server: &PrivateServer, db: &Db, options: &str, reason: &str) {
    let before = definitions(db);
    let errors = load(server, db, options);
    let error = errors.lines().find(|line| line.starts_with("ERROR"));
    // The build of MySQL 5.7 that the tests use has no texts for its errors.
    let says_why = |line: &str| line.contains(reason) || line.ends_with("Unknown error 1054");
    assert!(error.is_some_and(says_why), "{errors}");
    assert_eq!(definitions(db), before);
}

fn stops_where_there_is_nothing_older_to_upgrade(server: &PrivateServer) {
    let db = server.database();
    stops(server, &db, "--upgrade", "without --upgrade");

    load_version_1(&db.url(), 3);
    db.exec("ALTER PROCEDURE idmill_fail COMMENT 'not from idmill'");
    stops(server, &db, "--upgrade", "no idmill_fail of idmill");

    db.exec("ALTER PROCEDURE idmill_fail COMMENT 'idmill: later (version 1000)'");
    for options in ["--upgrade", "--replace-procedures"] {
        stops(server, &db, options, "newer than this script");
    }
}

fn keeps_to_the_version_of_a_queue(server: &PrivateServer) {
    let db = server.database();
    migrate_to_version_1(&db.url());
    let all = ["", "--upgrade", "--replace-procedures"];
    for options in all {
        stops(server, &db, options, "idmill migrate");
    }
    db.command("migrate").succeeds();
    let before = whole(&db);
    for options in &all[1..] {
        assert_eq!(load(server, &db, options), "");
        assert_eq!(whole(&db), before);
    }
    db.exec("INSERT INTO id_migrations (version) VALUES (1000)");
    stops(server, &db, "--replace-procedures", "idmill migrate");
}
