//! Proves, before the gate closes, that the server will let the swap and the cleanup run.
//!
//! A session keeps the global privileges and the settings that it opened with. So the proof is made
//! twice: for the connection in hand, and for a new one, such as would finish the swap after a crash.
//! The same proof explains the error of a job that loses a privilege while it is using it.

use std::collections::BTreeSet;

use super::{
    needs::{Reach, want_to_alter},
    plan::Plan,
};
use crate::{
    attach,
    db::{Conn, TableName},
    error::{Class, Code, Error, Result},
    table::{Grants, Table},
    work::{Shortfall, Work},
};

/// Completes "waiting for …". Call it outside a transaction, with no table locked. It locks only
/// the work table, for a moment. If `conn` alone is at fault, the error ends the tenure.
pub async fn obstacle(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<Option<String>> {
    let mut fresh = match work.context.database.connect().await {
        Ok(fresh) => fresh,
        Err(error) => return Ok(Some(format!("the server to accept a connection: {error}"))),
    };
    let found = for_both(conn, &mut fresh, plan).await;
    fresh.close().await;
    found
}

/// Where a missing grant may be behind `error`, and one is missing, the job names it and waits.
/// That uses up no attempt: failing would throw the copy away, and undoing needs the grants too.
/// If there was another cause as well, it shows again once the grant is back.
pub async fn explain(work: &Work<'_>, conn: &mut Conn, plan: &Plan, error: Error) -> Error {
    let is_denied = match &error {
        Error::Failed(failure) if failure.code == Code::SchemaChanged => false,
        Error::Failed(failure) if failure.code == Code::NotAllowed => true,
        _ if error.class() == Some(Class::Denied) => true,
        _ => return error,
    };
    conn.unlock_tables().await;
    conn.rollback().await;
    let Ok(mut fresh) = work.context.database.connect().await else {
        return error;
    };
    let proof = match is_denied {
        true => prove(&mut fresh, conn, plan).await,
        false => (reach(plan).needs_to_see().shortfall(&mut fresh, conn).await).map(Proof::from),
    };
    fresh.close().await;
    let what = match proof {
        Ok(Proof::Wants(what)) if is_denied => format!("{what}. It has met this error: {error}"),
        Ok(Proof::Wants(what)) => what,
        _ => return error,
    };
    work.wait_for(Some(what.clone()));
    Error::Later(what)
}

async fn for_both(conn: &mut Conn, fresh: &mut Conn, plan: &Plan) -> Result<Option<String>> {
    let wanted = match prove(fresh, conn, plan).await? {
        Proof::Holds => match prove(conn, fresh, plan).await? {
            Proof::Wants(what) => {
                let why = format!("connecting again, since this connection still waits for {what}");
                return Err(Error::Later(why));
            }
            proof => proof,
        },
        proof => proof,
    };
    Ok(match wanted {
        Proof::Holds => None,
        Proof::Wants(what) => Some(what),
        Proof::Blocked => Some("a lock that holds DDL up, such as a backup's".into()),
    })
}

enum Proof {
    Holds,
    Wants(String),
    Blocked,
}

impl From<Shortfall> for Proof {
    fn from(shortfall: Shortfall) -> Self {
        let (account, wants) = (shortfall.account, shortfall.wants.join("; "));
        match (wants.is_empty(), shortfall.is_unproven) {
            (false, _) => Self::Wants(format!("what the account {account} needs: {wants}")),
            (true, true) => Self::Blocked,
            (true, false) => Self::Holds,
        }
    }
}

fn reach(plan: &Plan) -> Reach<'_> {
    let members = plan.members.iter().map(|member| member.name.clone());
    Reach {
        own: plan.names.work.clone(),
        held: plan.tables(),
        members: members.collect(),
        staging: plan.staging_schemas().into_iter().cloned().collect(),
        triggers: (plan.swapped().flat_map(|(_, swap)| &swap.triggers)).collect(),
    }
}

async fn prove(conn: &mut Conn, other: &mut Conn, plan: &Plan) -> Result<Proof> {
    let mut shortfall = reach(plan).needs().shortfall(conn, other).await?;
    shortfall.wants.extend(want_for_keys(conn, plan).await?);
    shortfall
        .wants
        .extend(want_for_procedures(conn, plan).await?);
    for (member, _) in plan.swapped().filter(|(_, swap)| swap.attachment.is_some()) {
        (shortfall.wants).extend(attach::missing_grants(conn, &member.name).await?);
    }
    Ok(shortfall.into())
}

/// The triggers call them as this account, and the cleanup drops them.
async fn want_for_procedures(conn: &mut Conn, plan: &Plan) -> Result<Option<String>> {
    let Some(TableName { schema, .. }) = plan.procedures().next() else {
        return Ok(None);
    };
    let missing = (Grants::read(conn).await?).missing(&["ALTER ROUTINE", "EXECUTE"], schema, None);
    let grant = format!("GRANT {} ON {}.*", missing.join(", "), schema.label());
    Ok((!missing.is_empty()).then_some(grant))
}

/// Reads no table's definition unless the server has a rule that this connection could not lift.
async fn want_for_keys(conn: &mut Conn, plan: &Plan) -> Result<Option<String>> {
    if conn.server().defaults.key_rules().next().is_none() {
        return Ok(None);
    }
    let swapped = plan.swapped().map(|(member, _)| &member.name);
    let children = plan.foreign_keys.iter().map(|key| &key.child);
    let altered: BTreeSet<&TableName> = swapped.chain(children).collect();
    for name in altered {
        if !Table::has_primary_key(conn, name).await?
            && let Some(table) = Table::read(conn, name).await?
            && let Some(want) = want_to_alter(conn.server(), &table)
        {
            return Ok(Some(want));
        }
    }
    Ok(None)
}
