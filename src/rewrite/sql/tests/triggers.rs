use super::*;
use crate::{
    rewrite::sql::triggers::{self, OwnTrigger},
    table::Column,
};

fn create(
    plan: &Plan,
    dialect: Dialect,
    all: &[OwnTrigger],
    role: &str,
    columns: &[Column],
) -> Option<String> {
    let name = format!("_idmill_7_abcd_{role}");
    let trigger = all
        .iter()
        .find(|trigger| trigger.name.table.as_str() == name)?;
    triggers::create(plan, dialect, trigger, columns, None)
}

const HANDLER: &str = "DECLARE EXIT HANDLER FOR 1049, 1100, 1146 BEGIN END;";

#[test]
fn an_update_logs_the_old_key_and_any_new_one() {
    let plan = sample::plan();
    assert_sql(
        create(&plan, mysql(), &triggers::for_capture(&plan), "t0_update", &[]).unwrap(),
        &format!(
            "CREATE TRIGGER app._idmill_7_abcd_t0_update AFTER UPDATE ON app.customer FOR EACH ROW BEGIN {HANDLER}
             INSERT INTO own.log (stream, v0) VALUES (4, OLD.id);IF NOT (OLD.id <=> NEW.id) THEN
               INSERT INTO own.log (stream, v0) VALUES (4, NEW.id);
             END IF;IF NOT (OLD.id <=> NEW.id) THEN
               INSERT INTO own.log (stream, v0) VALUES (6, OLD.id);INSERT INTO own.log (stream, v0) VALUES (6, NEW.id);
             END IF; END"
        ),
    );
}

#[test]
fn a_table_that_only_starts_cascades_logs_only_what_cascades() {
    let plan = sample::plan();
    let all = triggers::for_capture(&plan);
    assert_eq!(create(&plan, mysql(), &all, "t3_insert", &[]), None);
    assert_eq!(create(&plan, mysql(), &all, "t3_update", &[]), None);
    assert_sql(
        create(&plan, mysql(), &all, "t3_delete", &[]).unwrap(),
        &format!(
            "CREATE TRIGGER app._idmill_7_abcd_t3_delete AFTER DELETE ON app.country FOR EACH ROW BEGIN {HANDLER}
             INSERT INTO own.log (stream, v0) VALUES (14, OLD.id); END"
        ),
    );
}

#[test]
fn a_key_that_is_not_the_row_key_is_logged_beside_it() {
    let mut stored = sample::stored();
    stored["maps"][1]["key"]["column"] = sample::column("number", "int");
    stored["maps"][1]["key"]["slot"] = json!(1);
    let plan: Plan = serde_json::from_value(stored).unwrap();
    assert_sql(
        create(&plan, mysql(), &triggers::for_capture(&plan), "t1_insert", &[]).unwrap(),
        &format!(
            "CREATE TRIGGER app._idmill_7_abcd_t1_insert AFTER INSERT ON app.orders FOR EACH ROW BEGIN {HANDLER}
             INSERT INTO own.log (stream, v0, v1) VALUES (8, NEW.id, NEW.number); END"
        ),
    );
}

#[test]
fn each_server_gets_only_the_cure_for_its_own_fault() {
    let plan = sample::plan();
    let mut generated: Column = serde_json::from_value(sample::column("total", "int")).unwrap();
    (generated.expression, generated.is_nullable) = (Some("1".into()), false);
    let (all, columns) = (triggers::for_gate(&plan), [generated]);
    for (dialect, is_mysql) in [(mysql(), true), (mariadb(), false)] {
        let insert = create(&plan, dialect, &all, "g1_insert", &columns).unwrap();
        assert_eq!(
            insert.contains("IF FALSE THEN SET NEW.`total` = 0"),
            is_mysql
        );
        assert_eq!(insert.contains("is changing triggers"), !is_mysql);
        let null_check = create(&plan, dialect, &all, "g1_null", &columns);
        assert_eq!(
            null_check.is_some_and(|sql| sql.contains("IF NEW.`total` IS NULL THEN SIGNAL")),
            !is_mysql
        );
    }
}

#[test]
fn a_shadow_stops_others_at_the_gate_and_otherwise_reports_them() {
    let plan = sample::plan();
    let [_, orders, _] = members(&plan);
    let all = triggers::for_shadow(&plan, orders, &orders.shadow);
    let signal = "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205, MESSAGE_TEXT =
                  'Lock wait timeout exceeded; try restarting transaction (idmill job 7 is swapping tables)';";
    assert_sql(
        create(&plan, mysql(), &all, "s1_delete", &[]).unwrap(),
        &format!(
            "CREATE TRIGGER app._idmill_7_abcd_s1_delete BEFORE DELETE ON app.new_orders FOR EACH ROW BEGIN {HANDLER}
             IF @idmill_job IS NULL THEN
               IF IS_USED_LOCK('idmill:gate:7_abcd') IS NOT NULL THEN {signal} END IF;
               IF (SELECT f.is_shut OR f.opened_at - @@timestamp BETWEEN 0 AND 3600
                   FROM own.gate f WHERE f.id = 1 LOCK IN SHARE MODE) THEN {signal} END IF;
               IF IS_USED_LOCK('idmill:gate:7_abcd') IS NOT NULL THEN {signal} END IF;
               INSERT INTO own.log (stream) VALUES (1);
             END IF; END"
        ),
    );
}
