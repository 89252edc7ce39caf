//! The daemon's HTTP routes, and each metric's type and labels.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
};

use super::{Facts, installed};
use crate::{
    released::program::Program,
    support::{Flavour, wait_until},
};

pub fn observe(program: &Program, flavour: Flavour) -> Facts {
    let db = installed(program, flavour);
    let shop = db.schema("shop");
    db.exec(format!(
        "CREATE TABLE {shop}.t (id INT PRIMARY KEY); INSERT INTO {shop}.t VALUES (1)"
    ));
    program.on(&db, "generator add n --kind counter").succeeds();
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let daemon = program
        .on(&db, "run")
        .set("metrics.port", port.to_string())
        .spawn();
    daemon.wait_for_log(&format!(":{port}/metrics"));
    // A metric with labels appears only once it has something to tell of.
    program.on(&db, "allocate 1 --generator n").succeeds();
    program.on(&db, "rekey {db}_shop.t").succeeds();
    wait_until("health", || get(port, "/health").0 == "200");
    if !program.is_first() {
        wait_until("the job's first reading of its backlog", || {
            (get(port, "/metrics").1).contains("idmill_table_job_backlog_entries{")
        });
    }

    let routes = ["/health", "/metrics", "/nothing"];
    let mut facts = Facts::from(routes.map(|path| format!("GET {path}: {}", get(port, path).0)));
    for line in get(port, "/metrics").1.lines() {
        if let Some(typed) = line.strip_prefix("# TYPE ") {
            facts.insert(typed.replace(' ', " is a "));
        } else if !line.starts_with('#') {
            facts.insert(series(line));
        }
    }
    facts
}

/// A sample's name and labels, such as `jobs{kind}`.
fn series(sample: &str) -> String {
    let name = sample.rsplit_once(' ').unwrap().0;
    String::from_iter(name.split('"').step_by(2)).replace('=', "")
}

/// The status code and the body.
fn get(port: u16, path: &str) -> (String, String) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (head[9..12].to_owned(), body.to_owned())
}
