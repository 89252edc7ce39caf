//! Runs idmill and its baselines on one server, checks their results, and prints medians and ratios.

#[path = "../../tests/it/support/mod.rs"]
mod support;

mod allocation;
mod attached;
mod backfill;
mod data;
mod job;
mod latency;
mod live;
mod log_reader;
mod measure;
mod rekey;
mod several_keys;
mod traffic;
mod widen;

use support::{Db, Flavour, PrivateServer, Server};

pub struct Bench<'a> {
    server: &'a Server,
    rounds: usize,
    is_small: bool,
}

type Section = (&'static str, fn(&Bench));

const SECTIONS: [Section; 15] = [
    ("drain", allocation::drain),
    ("large", allocation::large),
    ("latency", latency::latency),
    ("clients", latency::clients),
    ("attached", attached::attached),
    ("idle", allocation::idle),
    ("backfill", backfill::backfill),
    ("widen", widen::widen),
    ("rekey", rekey::rekey),
    ("keys", several_keys::keys),
    ("ready", live::ready),
    ("readers", live::readers),
    ("children", live::children),
    ("memory", live::memory),
    ("scale", rekey::scale),
];

impl Bench<'_> {
    fn database(&self) -> Db {
        let db = self.server.database();
        db.migrate();
        db
    }

    fn sized(&self, full: u64, small: u64) -> u64 {
        if self.is_small { small } else { full }
    }
}

fn main() {
    let (mut flavour, mut rounds, mut chosen) = (Flavour::MySql, 3, Vec::<Section>::new());
    let mut is_small = false;
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" | "mysql" => {}
            "mariadb" => flavour = Flavour::MariaDb,
            "--small" => is_small = true,
            "--rounds" => {
                rounds = arguments
                    .next()
                    .and_then(|n| n.parse().ok())
                    .filter(|n| *n > 0)
                    .expect("--rounds N")
            }
            name => chosen.push(
                *SECTIONS
                    .iter()
                    .find(|(own, _)| *own == name)
                    .expect("no such section"),
            ),
        }
    }
    if chosen.is_empty() {
        chosen.extend(SECTIONS.iter().filter(|(name, _)| *name != "scale"));
    }
    // MariaDB's redo log goes back to its default size, which test servers shrink.
    let options = ["--innodb-buffer-pool-size=1G", "--innodb-log-file-size=96M"];
    let server = PrivateServer::start(
        flavour,
        &options[..if flavour == Flavour::MySql { 1 } else { 2 }],
    );
    let facts = server.connect().lines(
        "SELECT VERSION(), '- log_bin', @@log_bin, 'sync_binlog', @@sync_binlog,
                'innodb_flush_log_at_trx_commit', @@innodb_flush_log_at_trx_commit",
    );
    let cores = std::thread::available_parallelism().map_or(0, usize::from);
    println!("{}, {cores} cores, rounds: {rounds}", facts[0]);
    for (name, section) in chosen {
        println!("\n{name}");
        section(&Bench {
            server: &server,
            rounds,
            is_small,
        });
    }
}
