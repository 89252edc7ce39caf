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
        Ok(())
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
            self.work
                .ddl(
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
        self.work
            .ddl(
                conn,
                &format!("ALTER TABLE {shadow} {}", changes.join(", ")),
            )
            .await?;

        // After the point of no return, a trigger that cannot be made again would keep the gate shut.
        let rehearsal = self.plan.names.helper(shadow, "rehearsal");
        for trigger in &swap.triggers {
            trigger
                .create(conn, &rehearsal.table, shadow)
                .await
                .map_err(|error| {
                    refusal(
                        &format!(
                            "the trigger {} cannot be created again",
                            trigger.name.label()
                        ),
                        error,
                    )
                })?;
            self.work
                .ddl(conn, &format!("DROP TRIGGER {rehearsal}"))
                .await?;
        }
        Ok(())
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

    /// The last word on the shadow's shape: all but the mapped columns must read as in the original.
    pub(super) async fn check_shadow(
        &self,
        conn: &mut Conn,
        member: &Member,
        swap: &Swap,
    ) -> Result<()> {
        let mapped = member.mapped_names();
        let outline = |definition: &Definition| -> Vec<String> {
            let mut definition = definition.clone();
            definition.items.retain(|item| match item.role() {
                Role::ForeignKey => false,
                Role::Column => !member.is_mapped(&item.name()),
                _ => true,
            });
            definition
                .items
                .iter_mut()
                .for_each(|item| item.0 = item.without_prefixes(&mapped));
            definition
                .lines()
                .iter()
                .map(|line| without_introducers(line))
                .collect()
        };
        let (wanted, built) = (
            outline(&swap.definition),
            outline(&Definition::read(conn, &member.shadow).await?),
        );
        let lost = wanted.iter().find(|line| !built.contains(line));
        match lost.or_else(|| built.iter().find(|line| !wanted.contains(line))) {
            None => Ok(()),
            Some(line) => Err(Code::UnsupportedTable
                .because(format!(
                    "the server does not reproduce this part of {} exactly: {line}",
                    member.name.label()
                ))
                .into()),
        }
    }
}

/// Every ALTER on MySQL may restate a literal's character set, as in `_utf8mb3'x'`.
fn without_introducers(line: &str) -> String {
    let is_introducer =
        |word: &str| word.starts_with('_') && word[1..].chars().all(|c| c.is_ascii_alphanumeric());
    let strip = |before_quote: &str| -> String {
        let start = before_quote
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .len();
        let end = if is_introducer(&before_quote[start..]) {
            start
        } else {
            before_quote.len()
        };
        before_quote[..end].to_owned()
    };
    join(line.split('\'').map(strip), "'")
}

/// An error in building a shadow would come again on every attempt.
fn refusal(what: &str, error: Error) -> Error {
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
