//! Each statement for the sample plan, written out.

mod cascades;
mod definitions;
mod entries;
mod maps;
mod rows;
mod triggers;

use serde_json::json;

use super::{Batch, Numbers};
use crate::{
    db::{Dialect, join},
    rewrite::plan::{Member, Plan, Stream, sample},
    table::Chunk,
};

/// Quoting and layout are left out, and `<batch of N>` stands for what [`batch`] selects from the stream N.
#[track_caller]
fn assert_sql(found: impl AsRef<str>, expected: &str) {
    let plain = |sql: &str| -> String {
        let words = join(sql.replace('`', "").split_whitespace(), " ");
        words.replace("( ", "(").replace(" )", ")")
    };
    let mut found = plain(found.as_ref());
    for code in 0..20 {
        let select = format!(
            "(SELECT DISTINCT depth, v0 FROM own.work FORCE INDEX (stream) WHERE stream = {code} AND seq <= 9)"
        );
        found = found.replace(&select, &format!("<batch of {code}>"));
    }
    assert_eq!(found, plain(expected));
}

fn batch(stream: Stream) -> Batch {
    let numbers = Numbers::UpTo(9);
    Batch { stream, numbers }
}

fn members(plan: &Plan) -> [&Member; 3] {
    [0, 1, 2].map(|position| &plan.members.raw[position])
}

/// The rows after 10, up to 20.
fn chunk(member: &Member) -> Chunk<'_> {
    Chunk {
        table: &member.name,
        key: &member.key,
        bounds: serde_json::from_value(json!({ "after": ["10"], "upto": ["20"] })).unwrap(),
        rest: None,
    }
}

fn mysql() -> Dialect {
    Dialect::of("8.4.2")
}

fn mariadb() -> Dialect {
    Dialect::of("10.11.6-MariaDB")
}
