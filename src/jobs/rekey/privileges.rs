//! The grants that a rekey needs, as `docs/rekey.md` lists them.

use super::{survey::Survey, swaps};
use crate::{
    db::Conn,
    error::{Code, Result},
    rewrite::plan::Names,
    table::{ForeignKey, Grants},
    work::Objections,
};

/// On idmill's database, on the schema of each member, and on staging schemas.
const FOR_HELPERS: [&str; 8] = [
    "SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "TRIGGER",
];
/// On the schema of every table held.
const FOR_NEIGHBOURS: [&str; 7] = [
    "SELECT",
    "INSERT",
    "CREATE",
    "ALTER",
    "TRIGGER",
    "REFERENCES",
    "LOCK TABLES",
];

pub async fn check_for_map(
    conn: &mut Conn,
    survey: &Survey,
    objections: &mut Objections,
) -> Result<()> {
    let grants = Grants::read(conn).await?;
    objections.require(
        &grants,
        &["SELECT", "INSERT", "CREATE", "DROP"],
        conn.server().home()?,
        None,
    );
    for table in survey.tables.keys() {
        objections.require(&grants, &["SELECT"], &table.schema, Some(table));
    }
    Ok(())
}

pub async fn check_for_tables(
    conn: &mut Conn,
    survey: &Survey,
    names: &Names,
    objections: &mut Objections,
) -> Result<()> {
    let grants = Grants::read(conn).await?;
    objections.require(&grants, &FOR_HELPERS, conn.server().home()?, None);
    let members = survey.graph.members();
    for (table, found) in &survey.tables {
        let mut needed = FOR_NEIGHBOURS.to_vec();
        if members.iter().any(|member| member.schema == table.schema) {
            needed.extend(
                FOR_HELPERS
                    .iter()
                    .filter(|name| !FOR_NEIGHBOURS.contains(name)),
            );
        }
        objections.require(&grants, &needed, &table.schema, None);
        // Without a grant on the table, its definition cannot be read.
        let is_readable = found.objection().is_none()
            && grants
                .missing(&["SELECT"], &table.schema, Some(table))
                .is_empty();
        if survey.graph.swaps(table) && is_readable && swaps::needs_staging(conn, table).await? {
            let missing = grants
                .missing(&FOR_HELPERS, &names.staging_schema(0), None)
                .join(", ");
            if !missing.is_empty() {
                let account = &grants.account;
                let why = "where tables with CHECKs are built";
                let message = format!(
                    "the account {account} needs GRANT {missing} ON `idmill\\_work\\_%`.*, {why}"
                );
                objections.add(Code::NotAllowed, message);
            }
        }
    }
    check_triggers(conn, survey, &grants, objections).await?;
    if let Some(variable) = conn.server().defaults.generated_keys()
        && let Some(table) = (survey.altered())
            .find(|table| table.primary_key().is_none() && table.row_key().is_ok())
    {
        let message = format!(
            "the account {} needs GRANT SESSION_VARIABLES_ADMIN ON *.*, to turn {variable} off: \
             with it on, the server will not alter {}, which has no primary key",
            grants.account,
            table.name.label()
        );
        objections.add(Code::NotAllowed, message);
    }
    if !grants.has_global("PROCESS") {
        let why = "to see TRUNCATE, old transactions and foreign keys from other schemas";
        let message = format!(
            "the account {} needs GRANT PROCESS ON *.*, {why}",
            grants.account
        );
        objections.add(Code::NotAllowed, message);
        return Ok(());
    }
    for (table, _) in survey.set() {
        let seen = survey
            .graph
            .own_keys
            .iter()
            .filter(|key| key.parent == table.name);
        let hidden = ForeignKey::hidden(conn, &table.name, seen.count()).await?;
        if let Some(all) = hidden {
            objections.unsupported(format!(
                "a foreign key into {} is in a schema that the account {} cannot see or alter \
                 (InnoDB lists {}); grant it there too",
                table.name.label(),
                grants.account,
                all.join(", ")
            ));
        }
    }
    Ok(())
}

async fn check_triggers(
    conn: &mut Conn,
    survey: &Survey,
    grants: &Grants,
    objections: &mut Objections,
) -> Result<()> {
    let account = &grants.account;
    let is_restricted: bool = conn
        .one("SELECT @@log_bin AND NOT @@log_bin_trust_function_creators")
        .await?;
    if is_restricted && !grants.has_global("SUPER") {
        objections.add(
            Code::NotAllowed,
            format!(
                "with the binary log on, the account {account} may create triggers only after \
             SET GLOBAL log_bin_trust_function_creators = 1, or with SUPER"
            ),
        );
    }
    let dialect = conn.dialect();
    let to_define = dialect.definer_privilege();
    for trigger in survey
        .triggers
        .values()
        .flatten()
        .filter(|trigger| trigger.definer != *account)
    {
        let mut needed = vec![to_define];
        // Other system users show when the definers are rehearsed, which is still before any change.
        if dialect.has_system_users() && trigger.definer.starts_with("root@") {
            needed.push("SYSTEM_USER");
        }
        needed.retain(|name| {
            !(grants.has_global(name) || (*name == to_define && grants.has_global("SUPER")))
        });
        if !needed.is_empty() {
            objections.add(Code::NotAllowed, format!(
                "the account {account} needs GRANT {} ON *.*, to keep {} as the definer of triggers",
                needed.join(", "),
                trigger.definer
            ));
        }
    }
    Ok(())
}
