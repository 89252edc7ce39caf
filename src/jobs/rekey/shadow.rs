//! The prepare phase: empty shadows. The user's own tables are not touched yet.

use super::{
    Rekey,
    plan::{Member, Swap},
};
use crate::{
    db::{Conn, join},
    error::{Class, Code, Error, Result},
    table::{
        Definition,
        definition::{Item, Role},
    },
};

/// Gives an AUTO_INCREMENT column the index that it must have, until its own is built.
pub const COUNTER_INDEX: &str = "_idmill_counter";

impl Swap {
    /// The indexes that are built after the copy, which is faster than keeping them up during it.
    pub(super) fn late_indexes(&self, role: Role) -> impl Iterator<Item = &Item> {
        self.definition
            .with_role(role)
            .filter(|item| !self.early_indexes.contains(&item.name()))
    }
}

impl Rekey<'_> {
    pub(super) async fn create_shadows(&self, conn: &mut Conn) -> Result<()> {
        for schema in self.plan.staging_schemas() {
            self.work
                .ddl(conn, &format!("CREATE DATABASE IF NOT EXISTS {schema}"))
                .await?;
        }
        for member in &self.plan.members {
            self.work
                .ddl(conn, &format!("DROP TABLE IF EXISTS {}", member.shadow))
                .await?;
            let created = match &member.swap {
                Some(swap) => self.create_full(conn, member, swap).await,
                None => self.create_skeleton(conn, member).await,
            };
            created.map_err(|error| member.cannot_build(error))?;
        }
        self.rehearse_foreign_keys(conn).await
    }

    /// `LIKE` copies what `SHOW CREATE TABLE` cannot print, such as emoji in an ENUM.
    async fn create_full(&self, conn: &mut Conn, member: &Member, swap: &Swap) -> Result<()> {
        let shadow = &member.shadow;
        self.work
            .ddl(conn, &format!("CREATE TABLE {shadow} LIKE {}", member.name))
            .await?;
        // MariaDB turns a UUID into a BIGINT only by way of text, even in an empty table.
        for column in member
            .mapped
            .iter()
            .filter(|column| column.data_type == "uuid")
        {
            let null = if column.is_nullable {
                "NULL"
            } else {
                "NOT NULL"
            };
            self.define(
                conn,
                &format!(
                    "ALTER TABLE {shadow} MODIFY {} CHAR(36) {null}",
                    column.name
                ),
            )
            .await?;
        }
        let late = swap
            .late_indexes(Role::Index)
            .chain(swap.late_indexes(Role::UniqueIndex));
        let mut changes: Vec<String> = late
            .map(|index| format!("DROP INDEX {}", index.name()))
            .collect();
        let mapped = swap
            .definition
            .with_role(Role::Column)
            .filter(|item| member.is_mapped(&item.name()));
        changes.extend(mapped.map(|column| format!("MODIFY {}", column.as_bigint())));
        if let Some(counter) = member
            .own_counter()
            .filter(|counter| member.key.names()[0] != counter.name)
        {
            changes.push(format!("ADD KEY {COUNTER_INDEX} ({})", counter.name));
        }
        if *shadow != swap.landing {
            // `LIKE` has renamed the CHECKs.
            let renamed = Definition::read(conn, shadow).await?;
            changes.extend(
                renamed
                    .with_role(Role::Check)
                    .map(|check| format!("DROP CHECK {}", check.name())),
            );
            changes.extend(
                swap.definition
                    .with_role(Role::Check)
                    .map(|check| format!("ADD {}", check.0)),
            );
        }
        self.define(
            conn,
            &format!("ALTER TABLE {shadow} {}", changes.join(", ")),
        )
        .await?;
        self.rehearse_triggers(conn, member, swap).await
    }

    async fn create_skeleton(&self, conn: &mut Conn, member: &Member) -> Result<()> {
        let mut items: Vec<String> = (member.copied.iter())
            .map(|column| {
                let null = if column.is_nullable {
                    "NULL"
                } else {
                    "NOT NULL"
                };
                format!(
                    "{} {} {null}",
                    column.name,
                    column.holder_type(column.length.unwrap_or(1))
                )
            })
            .collect();
        items.push(format!("PRIMARY KEY ({})", join(member.key.names(), ", ")));
        for link in &self.plan.links {
            for (table, columns) in [
                (&link.key.child, &link.key.columns),
                (&link.key.parent, &link.key.parent_columns),
            ] {
                let index = format!("KEY ({})", join(columns, ", "));
                if *table == member.name
                    && !member.key.names().starts_with(columns)
                    && !items.contains(&index)
                {
                    items.push(index);
                }
            }
        }
        let sql = format!(
            "CREATE TABLE {} ({}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
            member.shadow,
            items.join(", ")
        );
        self.work.ddl(conn, &sql).await
    }
}

/// An error in building a shadow would come again on every attempt.
pub fn refusal(what: &str, error: Error) -> Error {
    let code = match error.class() {
        Some(Class::Denied) => Code::NotAllowed,
        Some(Class::Other) => Code::UnsupportedTable,
        _ => return error,
    };
    code.because(format!("{what}: {error}")).into()
}

impl Member {
    pub(super) fn cannot_build(&self, error: Error) -> Error {
        refusal(
            &format!(
                "cannot build a copy of {} with BIGINT keys",
                self.name.label()
            ),
            error,
        )
    }
}
