//! Runs an ALTER on one of the user's tables or on a shadow, under the settings that it needs.

use super::{plan::Plan, sql};
use crate::{
    db::{Conn, Conventions, Hazards, TableName},
    error::{Result, number},
    table::ForeignKey,
    work::Work,
};

/// For an ALTER that computes nothing.
pub async fn plainly(work: &Work<'_>, conn: &mut Conn, plan: &Plan, alter: &str) -> Result<()> {
    let settings = plan.conventions.as_ref().map(Conventions::for_altering);
    work.ddl_under(conn, settings.as_ref(), alter).await
}

/// In place wherever the server can, since a copy would keep the gate closed for long.
pub async fn in_place(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    alter: Option<String>,
) -> Result<()> {
    let Some(alter) = alter else { return Ok(()) };
    match plainly(work, conn, plan, &format!("{alter}, ALGORITHM = INPLACE")).await {
        Err(error)
            if (error.number()).is_some_and(|n| number::ALGORITHM_NOT_SUPPORTED.contains(&n)) =>
        {
            // A copy computes the table's generated values afresh.
            let hazards = Hazards {
                has_timestamps: true,
                ..Hazards::default()
            };
            let evaluation = (plan.conventions.as_ref())
                .map(|conventions| conventions.evaluation(conn.dialect(), hazards));
            work.ddl_under(conn, evaluation.as_ref(), &alter).await
        }
        outcome => outcome,
    }
}

/// Unchecked: verification has shown the references to be as sound as they were, and checking them
/// again would copy the table.
pub async fn add_foreign_keys(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    child: &TableName,
    keys: &[&ForeignKey],
) -> Result<()> {
    let dialect = conn.dialect();
    conn.exec(sql::swap::stop_checking_foreign_keys(dialect))
        .await?;
    let added = in_place(
        work,
        conn,
        plan,
        sql::swap::add_foreign_keys(dialect, child, keys),
    )
    .await;
    let restored = conn.exec("SET foreign_key_checks = 1").await;
    if restored.is_err() {
        conn.hang_up();
    }
    added.and(restored.map(drop))
}
