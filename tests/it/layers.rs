//! Imports point only downwards, and a type's methods are in one file.
//!
//! An import is a use of an item that another file defines, through however many re-exports.
//! `mod` and `pub use` are none, and code under `#[cfg(test)]` is exempt.

mod modules;
mod rules;

use crate::support::repository;
use modules::Crate;

#[test]
fn no_two_modules_import_each_other() {
    let read = |file: &str| std::fs::read_to_string(repository().join("src").join(file)).ok();
    let offences = rules::offences(&Crate::read(read));
    assert!(offences.is_empty(), "\n{}\n", offences.join("\n"));
}

/// The offences of a small crate that has none, once `code` is added to `file`.
fn offences_with(file: &str, code: &str) -> Vec<String> {
    let files = [
        ("main.rs", "mod db; mod queue;"),
        ("queue/mod.rs", "pub struct Job(crate::db::Conn);"),
        (
            "db/mod.rs",
            "mod conn; mod name; mod session; pub use conn::Conn; pub use name::name;",
        ),
        (
            "db/conn.rs",
            "pub struct Conn; impl Conn { fn open() { super::session::set() } }",
        ),
        ("db/name.rs", "pub fn name() {}"),
        (
            "db/session/mod.rs",
            "mod mode; mod zone; pub use mode::set;",
        ),
        ("db/session/mode.rs", "pub fn set() {}"),
        ("db/session/zone.rs", ""),
    ];
    rules::offences(&Crate::read(|wanted| {
        let (_, text) = files.iter().find(|(name, _)| *name == wanted)?;
        Some(format!("{text} {}", if wanted == file { code } else { "" }))
    }))
}

#[test]
fn a_cycle_is_found_however_the_import_is_written() {
    for code in [
        "use crate::db::Conn;",
        "use super::super::{conn::Conn as Other};",
        "use crate::db::{self}; fn f(_: db::Conn) {}",
        "use crate::db::*; fn f(_: Conn) {}",
        "pub use crate::db::Conn; fn f(_: Conn) {}",
        "fn f() { use crate::db::Conn; }",
        "fn f() { format!(\"{}\", crate::db::Conn::open()); }",
        "#[arg(default = crate::db::Conn::open())] struct Args;",
        "mod inner { type Alias = crate::db::Conn; }",
    ] {
        let cycle = "a cycle of files:
  db/conn.rs -> db/session/mode.rs (set)
  db/session/mode.rs -> db/conn.rs (Conn)";
        let offences = offences_with("db/session/mode.rs", code);
        assert_eq!(offences.first().map(|it| &**it), Some(cycle), "{code}");
    }
}

#[test]
fn re_exports_and_tests_are_no_imports() {
    for code in [
        "pub use crate::db::Conn;",
        "#[cfg(test)] mod tests { use crate::queue::Job; }",
        "#[cfg(test)] impl crate::db::Conn {}",
        "use crate::db::name;",
    ] {
        assert_eq!(offences_with("db/session/mode.rs", code), [""; 0], "{code}");
    }
}

#[test]
fn a_cycle_through_two_files_of_a_folder_is_found() {
    let cycle = "a cycle of modules:
  db/conn.rs -> db/session/ (set)
  db/session/ -> db/conn.rs (Conn)";
    let offences = offences_with("db/session/zone.rs", "use crate::db::Conn;");
    assert_eq!(offences, [cycle]);
}

#[test]
fn an_import_from_a_higher_floor_is_found() {
    let offences = offences_with("db/name.rs", "use crate::queue::Job;");
    let upward = "an import against the order:\n  db/name.rs -> queue/mod.rs (Job)";
    assert_eq!(offences.last().unwrap(), upward);
}

#[test]
fn methods_in_two_files_are_found_and_a_traits_are_not() {
    let offences = offences_with("db/name.rs", "impl super::Conn {}");
    assert_eq!(offences, ["Conn has methods in db/conn.rs, db/name.rs"]);
    let offences = offences_with("db/name.rs", "impl Clone for super::Conn {}");
    assert_eq!(offences, [""; 0]);
}
