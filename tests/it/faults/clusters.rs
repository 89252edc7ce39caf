//! Failover in three-node clusters.

use super::rig::*;
use crate::support::*;

fn urls(nodes: &[PrivateServer], db: &Db) -> Vec<String> {
    let url = |node: &PrivateServer| format!("{}/{}", node.url, db.name);
    nodes.iter().map(url).collect()
}

#[test]
#[ignore = "long"]
fn daemons_find_each_new_primary_of_a_replication_group() {
    const FAILOVERS: usize = 3;
    let nodes = cluster::group_replication();
    let db = nodes[0].database();
    prepare(&db);
    let urls = urls(&nodes, &db);
    let start = || db.idmill(&["run"]).url(&urls.join(",")).spawn();
    let _daemons = [start(), start()];
    let clients = Clients::start(&urls);
    let primary = || {
        let is_writable = |node: &PrivateServer| node.connect().int("SELECT @@read_only") == 0;
        nodes.iter().position(is_writable).unwrap()
    };
    for _ in 0..FAILOVERS {
        clients.are_served();
        let old = &nodes[primary()];
        old.kill();
        clients.are_served();
        old.start_again();
        cluster::join(old, &nodes, 3);
    }
    let ledger = clients.finish();
    judge(&Conn::open(&urls[primary()]), &ledger, FAILOVERS);
}

#[test]
#[ignore = "long"]
fn a_daemon_on_each_galera_node_issues_no_id_twice() {
    let nodes = cluster::galera();
    let db = nodes[0].database();
    prepare(&db);
    let urls = urls(&nodes, &db);
    let start = |url: &String| {
        let daemon = db.idmill(&["run"]).url(url).set("log.level", "debug");
        daemon.spawn()
    };
    let daemons = Vec::from_iter(urls.iter().map(start));
    let clients = Clients::start(&urls);
    // The nodes share no locks, so the daemons claim the same jobs and all but one lose at COMMIT.
    let conflicts = || -> usize {
        let count = |daemon: &Daemon| daemon.log().matches("server error 1213").count();
        daemons.iter().map(count).sum()
    };
    wait_until("conflicts", || conflicts() >= 200);
    for daemon in &daemons {
        daemon.wait_for_log("filled a batch");
    }
    nodes[0].kill();
    for _ in 0..20 {
        clients.are_served();
    }
    let ledger = clients.finish();
    let [second, third] = [1, 2].map(|node| Conn::open(&urls[node]));
    for conn in [&second, &third] {
        conn.exec("SET wsrep_sync_wait = 1");
    }
    assert_eq!(violations(&second, &ledger), []);
    judge(&third, &ledger, 1);
}
