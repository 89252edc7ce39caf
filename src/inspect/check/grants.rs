//! Whether the account may serve the queue. A table job's plan checks the grants that it needs.

use super::findings::{Outcome, Verdict};
use crate::{db::Conn, settings::Settings, table::Grants};

pub async fn check(conn: &mut Conn, settings: &Settings) -> Outcome {
    let grants = Grants::read(conn).await?;
    let mut lines = Vec::new();
    let home = conn.server().home()?;
    let missing = grants.missing(&["SELECT", "INSERT", "UPDATE", "DELETE"], home, None);
    if !missing.is_empty() {
        let (user, host) = grants.account.rsplit_once('@').unwrap_or_default();
        let cure = format!(
            "GRANT {} ON {home}.* TO '{user}'@'{host}'",
            missing.join(", ")
        );
        lines.push((
            Verdict::Failed,
            format!("the account cannot serve the queue; run {cure}"),
        ));
    }
    if conn.server().logs_statements && !settings.tables.allow.0.is_empty() {
        let message = "table jobs refuse a server that logs statements; set binlog_format = ROW";
        lines.push((Verdict::Warning, message.into()));
    }
    Ok(lines)
}
