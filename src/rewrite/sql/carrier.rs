//! Under `LOCK TABLES` a statement can use a table only by an alias that was locked, and `LOCK TABLES`
//! takes each alias once. But it also locks all that the tables' triggers name, aliases included. So an
//! empty table has a trigger that never fires, and that names all that a replay uses.

use crate::{
    db::{TableName, join},
    rewrite::plan::{
        Plan,
        names::{Event, Purpose},
    },
};

pub fn create(carrier: &TableName) -> String {
    format!(
        "DROP TABLE IF EXISTS {carrier}; CREATE TABLE {carrier} (id INT PRIMARY KEY) ENGINE = InnoDB"
    )
}

/// For a plan with no maps.
pub fn create_trigger(plan: &Plan, carrier: &TableName) -> String {
    let (log, work, flag) = (&plan.names.log, &plan.names.work, &plan.names.gate);
    let mut statements = vec![
        format!("DELETE FROM {flag}"),
        format!("DELETE FROM {log}"),
        // A statement can write entries, and read them for both the original and the shadow.
        format!("INSERT INTO {work} (stream) SELECT 0 FROM {work} UNION SELECT 0 FROM {work}"),
        format!("DELETE b FROM {work} b"),
        format!("DELETE x FROM {work} x"),
    ];
    for member in &plan.members {
        let (original, shadow) = (&member.name, &member.shadow);
        let look_ups = (member.lookups.iter())
            .map(|_| format!(", (SELECT 1 FROM {original} x), (SELECT 1 FROM {shadow} x)"));
        statements.extend([
            format!("DELETE FROM {shadow}"),
            format!("DELETE d FROM {shadow} d"),
            // A table that refers to itself is read as the parent and as the child.
            format!(
                "DO (SELECT 1 FROM {original} s), (SELECT 1 FROM {original} s){}",
                String::from_iter(look_ups)
            ),
        ]);
    }
    format!(
        "CREATE TRIGGER {} BEFORE UPDATE ON {carrier} FOR EACH ROW IF FALSE THEN {}; END IF",
        (plan.names).trigger(carrier, Purpose::Shadow, plan.members.len(), Event::Update),
        join(statements, "; ")
    )
}
