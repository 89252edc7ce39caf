//! Makes the folder of a release. `scripts/record` runs this with that release's binary.

mod dump;
mod recipes;
mod site;

use std::path::Path;

use self::{dump::Dump, site::Site};
use super::{
    fixture, interface,
    program::Program,
    release::{self, Release},
};
use crate::{
    rekey::picture::{self, assert_same},
    support::{Db, Flavour, PrivateServer},
};

/// A fixture is from its first day older than `queue.retention`, and behind any tester's clock.
const CLOCK_OFFSET: f64 = -400.0 * 86_400.0;

/// With no release named, it records today's binary into a temporary folder, which shows that the
/// recipes will work for the next one.
#[test]
#[ignore = "long"]
fn a_release_can_be_recorded_and_restored() {
    let scratch = tempfile::tempdir().unwrap();
    let (program, release) = match std::env::var_os("IDMILL_RECORD_BINARY") {
        None => (Program::today(), Release(scratch.path().into())),
        Some(binary) => {
            let program = Program {
                binary: binary.into(),
                source: std::env::var_os("IDMILL_RECORD_SOURCE").unwrap().into(),
            };
            let release = Release::named(&program.version());
            (program, release)
        }
    };
    assert!(
        !release.0.join("interface").exists(),
        "{} is already recorded; delete its folder to start again",
        program.version()
    );
    for (subject, observe) in interface::SUBJECTS {
        let facts = observe(&program, Flavour::MySql);
        let on_mariadb = observe(&program, Flavour::MariaDb);
        assert_same("the servers differ", &facts, &on_mariadb);
        let lines = facts.into_iter().map(|fact| fact + "\n");
        write(&release.facts(subject), &String::from_iter(lines));
    }
    for flavour in [Flavour::MySql, Flavour::MariaDb] {
        record_fixtures(&program, &release, flavour);
    }
}

fn record_fixtures(program: &Program, release: &Release, flavour: Flavour) {
    let server = PrivateServer::of(flavour).with_clock().launch(&[]);
    server.set_clock(CLOCK_OFFSET);
    let empty = Site::install(program, server.database());
    let schema = Dump::of_schema(&empty);
    write(&release.fixture(flavour, release::SCHEMA), &schema);
    let restored = Db::from(flavour);
    fixture::load(&restored, &schema);
    assert_restored(&Dump::of_schema(&restored), &schema);
    let migrated = picture::tables(&empty, &empty.name);

    let mut recipes = recipes::OF_EVERY_RELEASE.to_vec();
    recipes.extend(match program.is_first() {
        true => recipes::OF_THE_FIRST_RELEASE,
        false => recipes::OF_LATER_RELEASES,
    });
    for (name, recipe) in recipes {
        eprintln!("--- {flavour:?} {name} ---");
        let mut site = Site::install(program, server.database());
        recipe(&mut site);
        let fixture = site.dump();
        write(&release.fixture(flavour, name), &fixture);

        let restored = release.restore(flavour, name, &[]);
        let again = Dump::of_jobs(&restored, &migrated, site.zone);
        assert_restored(&again, &fixture);
    }
}

#[track_caller]
fn assert_restored(again: &str, original: &str) {
    let lines = |text: &str| Vec::from_iter(text.lines().map(String::from));
    assert_same("a restore changes it", &lines(again), &lines(original));
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}
