//! Whether the database's clock can be trusted. Snowflake IDs use no other.

use super::findings::{Outcome, Verdict};
use crate::{db::Conn, generator};

const TOLERANCE_MILLIS: i64 = 2000;

pub async fn check(conn: &mut Conn) -> Outcome {
    let mut lines = Vec::new();
    let host = || jiff::Timestamp::now().as_millisecond();
    let (before, server, after) = (host(), generator::clock(conn).await?, host());
    let skew = server - server.clamp(before, after.max(before));
    if skew.abs() > TOLERANCE_MILLIS {
        let (seconds, way) = (
            skew.abs() / 1000,
            if skew > 0 { "ahead of" } else { "behind" },
        );
        let message =
            format!("the database's clock is {seconds} s {way} this host's; run NTP on both");
        lines.push((Verdict::Warning, message));
    }
    // MariaDB's secure_timestamp refuses either SET, to callers as well.
    let sql = "SET timestamp = 1000; SELECT YEAR(SYSDATE()) = 1970";
    let follows_timestamp = conn.one(sql).await.unwrap_or(false);
    let _ = conn.exec("SET timestamp = DEFAULT").await;
    if follows_timestamp {
        let message = "with sysdate-is-now, a caller's SET timestamp can push a Snowflake generator \
                       into the future; remove that server option";
        lines.push((Verdict::Warning, message.into()));
    }
    Ok(lines)
}
