//! `idmill decode` and `idmill verify`

use std::{
    io::{BufRead, BufReader, Seek, Write},
    process::Stdio,
};

use serde_json::json;

use crate::support::*;

both!(
    a_generator_gives_the_layout_to_the_command_and_to_the_procedure,
    verify_counts_each_fault_and_shows_examples,
    verify_passes_sound_ids_and_reports_their_order_and_spread,
);

/// The IDs are from Discord's API reference and from the tests of CosId.
#[test]
fn published_ids_decode_without_a_database() {
    for (id, epoch, time, millis, worker, sequence) in [
        (
            "175928847299117063",
            "1420070400000",
            "2016-04-30T11:18:25.796Z",
            1_462_015_105_796_i64,
            32,
            7,
        ),
        (
            "295913926632165376",
            "1577203200000",
            "2022-03-20T05:36:17.924Z",
            1_647_754_577_924,
            5,
            0,
        ),
    ] {
        let output = Idmill::new(&["decode", id, "--epoch", epoch, "--json"]).succeeds();
        let expected = json!([{ "id": id, "issued_at": time, "unix_ms": millis, "worker_id": worker, "sequence": sequence }]);
        assert_eq!(output.json(), expected);
    }
    Idmill::new(&["decode", "1.7E+17"])
        .exits(2)
        .says("spreadsheets");
    Idmill::new(&["decode", "175928847299117000"])
        .succeeds()
        .says("rounded");
}

#[test]
fn decode_refuses_an_input_without_ids() {
    for text in ["", "\n", "id\n"] {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(text.as_bytes()).unwrap();
        input.rewind().unwrap();
        let mut command = Idmill::new(&["decode"]).0;
        let output = command.stdin(input).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{text:?}: {said}");
        assert!(said.contains("the input holds no IDs"), "{text:?}: {said}");
    }
}

/// The input goes on until an answer has come, or for a million lines.
#[test]
fn decode_answers_before_its_input_has_ended() {
    for (arguments, start, item) in [
        ("decode", "id\n", "175928847299117063\n"),
        ("decode --json", "[", "175928847299117063,"),
        ("decode --column id", "n;id\r", "1,5;175928847299117063\r"),
    ] {
        let mut command = Idmill::new(&Vec::from_iter(arguments.split(' '))).0;
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let writer = std::thread::spawn(move || {
            input.write_all(start.as_bytes())?;
            (0..1000).try_for_each(|_| input.write_all(item.repeat(1000).as_bytes()))
        });
        let lines = BufReader::new(output).lines().map(Result::unwrap);
        let answers = lines.filter(|line| line.contains("175928847299117063"));
        assert_eq!(answers.take(20_000).count(), 20_000, "{arguments}");
        assert!(child.wait().unwrap().success(), "{arguments}");
        assert!(writer.join().unwrap().is_err(), "{arguments} read it all");
    }
}

fn a_generator_gives_the_layout_to_the_command_and_to_the_procedure(db: Db) {
    db.migrate();
    db.command("generator add chat --kind snowflake --worker-id 2 --epoch 1420070400000")
        .succeeds();
    assert_eq!(
        db.lines("CALL snowflake_decode('Chat', 175928847299117063)"),
        ["1462015105796 2016-04-30 11:18:25.796 32 7"]
    );
    let decoded = db
        .command("decode 175928847299117063 --generator chat")
        .succeeds();
    assert!(
        decoded
            .stdout
            .contains("2016-04-30T11:18:25.796Z  32      7"),
        "{decoded:?}"
    );
    db.exec("INSERT INTO auto_id VALUES ('n', 1)");
    db.command("decode 1 --generator n")
        .exits(2)
        .says("hold no time");
}

fn verify_counts_each_fault_and_shows_examples(db: Db) {
    db.exec(
        "CREATE TABLE t (a INT, b BINARY(1), id BIGINT, label TEXT, PRIMARY KEY (a, b));
         INSERT INTO t (a, b, id) VALUES (1, 'a', 9 << 22), (2, 'a', NULL), (3, 'a', 8 << 22), (4, 'a', 8 << 22),
           (5, 'a', 8 << 22), (6, 'a', 0), (7, 'a', -4), (8, 'a', 1 << 62)",
    );
    let verify = |rest: &str| db.command(&format!("verify {}.{rest}", db.name));
    assert_eq!(
        verify("t id --json --shards 2")
            .exits(1)
            .says("faults in")
            .json(),
        json!({
            "rows": 8,
            "null": { "count": 1, "examples": ["2, 0x61"] },
            "duplicate": { "count": 2, "examples": ["33554432"] },
            "non_positive": { "count": 2, "examples": ["0", "-4"] },
            "future": { "count": 1, "examples": ["4611686018427387904"] },
            "out_of_order": 1,
            "spread": [5, 0],
        })
    );
    verify("t label").exits(1).says("only a column of integers");
    verify("t nothing").exits(1).says("no column");
    verify("nothing id").exits(1).says("doesn't exist");
}

fn verify_passes_sound_ids_and_reports_their_order_and_spread(db: Db) {
    db.migrate();
    db.exec("INSERT INTO auto_id VALUES ('n', 0)");
    db.command("allocate 8000 --inline").succeeds();
    db.command("allocate 8000 --inline --generator n")
        .succeeds();
    db.exec("CREATE TABLE t (PRIMARY KEY (n)) SELECT n, id, n + 1 AS number FROM id_job_ids WHERE job_id = 1");
    let verify = |rest: &str| db.command(&format!("verify {}.t {rest}", db.name));
    let report = verify("id").succeeds().stdout;
    assert!(
        report.contains("rises along") && report.contains("1000 to 1000 rows"),
        "{report}"
    );
    assert_eq!(verify("number --generator n --quiet").succeeds().stdout, "");
    db.exec("UPDATE auto_id SET id = 7999");
    let report = verify("number --generator n").exits(1).stdout;
    assert!(report.contains("future        1, such as 8000"), "{report}");
}
