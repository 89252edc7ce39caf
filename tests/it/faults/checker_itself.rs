//! The checker can fail.

use std::collections::BTreeSet;

use super::rig::*;
use crate::support::*;

both!(
    without_the_lock_on_a_counter_the_checker_finds_duplicates,
    each_kind_of_damage_is_named,
);

fn kinds(db: &Db, ledger: &Ledger) -> BTreeSet<Broken> {
    let found = violations(db, ledger);
    found.into_iter().map(|(kind, _)| kind).collect()
}

/// Runs two daemons that both read the counter before either writes it, if the lock lets them.
fn race(db: &Db, is_lock_removed: bool) -> BTreeSet<Broken> {
    let mut ledger = Ledger::default();
    let proxy = Proxy::new(&db.url());
    if is_lock_removed {
        proxy.replace("'orders' FOR UPDATE", "'orders'");
    }
    let (arrived, arrivals) = std::sync::mpsc::channel();
    let gate = std::sync::Arc::new(std::sync::RwLock::new(()));
    let closed = gate.write().unwrap();
    proxy.before("UPDATE auto_id", {
        let gate = gate.clone();
        move |_| {
            let _ = arrived.send(());
            drop(gate.read());
            Action::Forward
        }
    });
    let start = || db.idmill(&["run"]).url(&proxy.url()).spawn();
    let daemons = [start(), start()];
    ledger.enqueue(db, [(Source::Orders, 5)]);
    arrivals.recv_timeout(PATIENCE).unwrap();
    ledger.enqueue(db, [(Source::Orders, 7)]);
    wait_until("the second job to pass the lock or wait for it", || {
        arrivals.try_recv().is_ok() || daemons.iter().any(|d| d.log().contains("must wait"))
    });
    drop(closed);
    wait_until("both jobs", || ledger.collect(db) == 0);
    kinds(db, &ledger)
}

fn without_the_lock_on_a_counter_the_checker_finds_duplicates(flavour: Flavour) {
    for is_lock_removed in [false, true] {
        let db = Db::from(flavour);
        prepare(&db);
        let found = race(&db, is_lock_removed);
        assert_eq!(found.contains(&Broken::Duplicate), is_lock_removed);
        assert_eq!(found.is_empty(), !is_lock_removed);
    }
}

fn each_kind_of_damage_is_named(db: Db) {
    prepare(&db);
    let mut ledger = Ledger::default();
    ledger.enqueue(&db, Source::ALL.map(|source| (source, 10)));
    db.drain();
    assert_eq!(ledger.collect(&db), 0);
    assert_eq!(kinds(&db, &ledger), [].into());

    let refill = "UPDATE id_jobs SET first_id = 21, last_id = 30 WHERE generator = 'shared'";
    let damages: [(&str, &[Broken]); 4] = [
        ("DELETE FROM id_jobs LIMIT 1", &[Broken::Lost]),
        (refill, &[Broken::FilledTwice, Broken::Changed]),
        ("UPDATE auto_id SET id = id + 3", &[Broken::Gap]),
        ("UPDATE tickets SET id = id - 1", &[Broken::StateBehind]),
    ];
    for (damage, expected) in damages {
        db.exec(format!("BEGIN; {damage}"));
        assert_eq!(Vec::from_iter(kinds(&db, &ledger)), expected, "{damage}");
        db.exec("ROLLBACK");
    }

    let mut overlapping = ledger.clone();
    overlapping
        .taken
        .push((Source::Snowflake, ledger.told[&0].last));
    assert_eq!(kinds(&db, &overlapping), [Broken::Duplicate].into());
    ledger.accepted.get_mut(&0).unwrap().count += 1;
    assert_eq!(kinds(&db, &ledger), [Broken::Misshapen].into());
}
