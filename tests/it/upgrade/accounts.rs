//! Grants and definers through an upgrade.

use super::schema::*;
use crate::{
    procedures::{call, refuses},
    support::*,
};

both!(
    grants_survive_an_upgrade_by_an_account_that_can_neither_see_nor_give_them,
    the_account_that_upgraded_need_not_be_kept,
    what_root_installed_can_be_upgraded_without_a_global_privilege,
);

fn owner(db: &Db, suffix: &str) -> String {
    db.account(suffix, "secret", &[&format!("ALL ON {}.*", db.name)])
}

fn grants_survive_an_upgrade_by_an_account_that_can_neither_see_nor_give_them(db: Db) {
    let owner = owner(&db, "own");
    migrate_to_version_1(&owner);
    let home = &db.name;
    let tables = [
        format!("SELECT, INSERT (generator, id_count) ON {home}.id_jobs"),
        format!("SELECT ON {home}.id_job_ids"),
    ];
    let app = caller(&db, &PUBLIC, &[&tables[0], &tables[1]]);
    let before = procedure_grants(&db);
    assert_eq!(before.len(), PUBLIC.len());

    db.command("migrate").url(&owner).succeeds();
    assert!(has_replaced_a_procedure(&db));
    assert_eq!(procedure_grants(&db), before);
    let app = Conn::open(&app);
    let job = app.insert("INSERT INTO id_jobs (id_count) VALUES (2)");
    db.drain();
    app.exec(format!(
        "CALL id_wait({job}, 0); CALL snowflake_next_id(1, @id);
         CALL snowflake_decode('snowflake', @id); CALL snowflake_take_segment(1, 2, @seq, @ms)"
    ));
    assert_eq!(app.int("SELECT COUNT(*) FROM id_job_ids"), 2);
    assert_eq!(call(&app, "get_increment_id('n', 5, @id)"), 5);
    refuses(&app, "take_increment_segment('n', 0, @id)", "size is 0");
}

fn the_account_that_upgraded_need_not_be_kept(db: Db) {
    migrate_to_version_1(&owner(&db, "own"));
    let app = Conn::open(&caller(&db, &PUBLIC, &[]));
    db.command("migrate").url(&owner(&db, "dba")).succeeds();
    let dba = format!("{}_dba", db.name);
    let defined = db.int(format!(
        "SELECT COUNT(*) FROM information_schema.routines WHERE definer = '{dba}@%'"
    ));
    assert!(defined > 0);
    db.exec(format!("DROP USER {dba}"));
    assert_eq!(call(&app, "get_increment_id('n', 5, @id)"), 5);
    refuses(&app, "take_increment_segment('n', 0, @id)", "size is 0");
    // A view that an upgrade replaces would belong to the account that upgraded.
    db.exec("SELECT * FROM id_headroom; SELECT * FROM id_job_ids");
}

/// MySQL keeps other accounts from dropping root's procedures.
fn what_root_installed_can_be_upgraded_without_a_global_privilege(db: Db) {
    migrate_to_version_1(&db.url());
    let owner = owner(&db, "own");
    let report = db.command("migrate").url(&owner).succeeds().stdout;
    let is_left = db.flavour() == Flavour::MySql;
    assert_eq!(
        report.contains("left the procedure idmill_fail at version 1"),
        is_left,
        "{report}"
    );
    assert_eq!(has_replaced_a_procedure(&db), !is_left);
    db.command("allocate 1 --inline").url(&owner).succeeds();
    refuses(&db, "take_increment_segment('n', 0, @id)", "size is 0");

    db.command("migrate").succeeds();
    assert_eq!(whole(&db), fresh(&db));
}
