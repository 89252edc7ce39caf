//! idmill's own triggers, as text.
//!
//! They run inside the application's statements, and must change none of its answers.
//! `tests/it/rekey/differential.rs` shows which they cannot help changing, and the plan warns of those.

use super::{
    gate,
    plan::{Plan, Stream},
    rows::{qualified, slot_names},
};
use crate::{
    db::{Conventions, Ident, Server, TableName, Text, join},
    table::Column,
};

const EVENTS: [&str; 3] = ["INSERT", "UPDATE", "DELETE"];

/// A trigger of idmill's own.
pub(super) struct Hook {
    pub name: TableName,
    pub table: TableName,
    /// Such as `AFTER INSERT`.
    event: String,
    /// `None` for the one that makes up for a fault of MariaDB's; see [`null_checks_sql`].
    body: Option<String>,
}

impl Plan {
    /// Every trigger and table that the job has before its swap.
    pub fn helper_names(&self) -> Vec<TableName> {
        let seals =
            (self.swapped()).flat_map(|(member, _)| self.seal_hooks(member.number, &member.shadow));
        let hooks = self
            .capture_hooks()
            .into_iter()
            .chain(self.gate_hooks())
            .chain(seals);
        let tables = self.helper_tables().into_iter().cloned();
        hooks.map(|hook| hook.name).chain(tables).collect()
    }

    /// The triggers that log changes to the user's tables.
    pub(super) fn capture_hooks(&self) -> Vec<Hook> {
        let tables = self.claimed().into_iter().enumerate();
        tables
            .flat_map(|(number, table)| {
                self.hooks(&table, "AFTER", &format!("t{number}"), self.bodies(&table))
            })
            .collect()
    }

    /// The gate's triggers on the user's tables. They go in only when the cut-over is wanted.
    pub(super) fn gate_hooks(&self) -> Vec<Hook> {
        let bodies = || -> [String; 3] { EVENTS.map(|_| gate::check_sql(self)) };
        let tables = self.claimed().into_iter().enumerate();
        tables
            .flat_map(|(number, table)| {
                self.hooks(&table, "BEFORE", &format!("g{number}"), bodies())
            })
            .collect()
    }

    /// The triggers on a shadow. They report other sessions' writes, and after the swap, when those
    /// are the application's, they are the gate.
    pub(super) fn seal_hooks(&self, member: usize, shadow: &TableName) -> Vec<Hook> {
        let (gate, report) = (
            gate::check_sql(self),
            self.entry(Stream::Tamper, &[], "", &[]),
        );
        let bodies = EVENTS.map(|_| format!("IF @idmill_job IS NULL THEN {gate} {report} END IF;"));
        self.hooks(shadow, "BEFORE", &format!("s{member}"), bodies)
    }

    fn hooks(
        &self,
        table: &TableName,
        timing: &str,
        suffix: &str,
        bodies: [String; 3],
    ) -> Vec<Hook> {
        let events = EVENTS
            .into_iter()
            .zip(bodies)
            .filter(|(_, body)| !body.is_empty());
        let hook = |(event, body): (&str, String)| -> Hook {
            let name = self
                .names
                .helper(table, &format!("{suffix}_{}", event.to_lowercase()));
            Hook {
                name,
                table: table.clone(),
                event: format!("{timing} {event}"),
                body: Some(body),
            }
        };
        // It comes before the triggers that make it necessary, and hooks are removed last to first.
        let null_check = (timing == "BEFORE").then(|| Hook {
            name: self.names.helper(table, &format!("{suffix}_null")),
            table: table.clone(),
            event: "AFTER UPDATE".into(),
            body: None,
        });
        null_check.into_iter().chain(events.map(hook)).collect()
    }

    fn entry(&self, stream: Stream, slots: &[usize], row: &str, columns: &[Column]) -> String {
        let names: Vec<Ident> = columns.iter().map(|column| column.name.clone()).collect();
        let list = |items: Vec<String>| -> String {
            items.iter().map(|item| format!(", {item}")).collect()
        };
        format!(
            "INSERT INTO {} (stream{}) VALUES ({}{});",
            self.names.log,
            list(slot_names(slots).iter().map(Ident::to_string).collect()),
            stream.code(),
            list(qualified(row, &names))
        )
    }

    fn bodies(&self, table: &TableName) -> [String; 3] {
        let [mut insert, mut update, mut delete] = [String::new(), String::new(), String::new()];
        let if_changed = |columns: &[Column], statements: String| -> String {
            let same = |column: &Column| {
                column.same_sql(
                    &format!("OLD.{}", column.name),
                    &format!("NEW.{}", column.name),
                )
            };
            format!(
                "IF NOT ({}) THEN {statements} END IF;",
                join(columns.iter().map(same), " AND ")
            )
        };
        if let Some(member) = self.members.iter().find(|member| member.name == *table) {
            let (mut key, mut slots) = (member.key.columns(), member.key_slots.clone());
            if let Some(second) = self.second_key.as_ref().filter(|_| member.number == 0) {
                key.push(self.key.clone());
                slots.push(second.slot);
            }
            let entry = |row: &str| self.entry(Stream::Dirty(member.number), &slots, row, &key);
            insert += &entry("NEW");
            update += &(entry("OLD") + &if_changed(&key, entry("NEW")));
            delete += &entry("OLD");
        }
        for link in self.links.iter().filter(|link| link.key.parent == *table) {
            let entry = |row: &str| {
                self.entry(
                    Stream::Cascade(link.number),
                    &link.slots,
                    row,
                    &link.parent_columns,
                )
            };
            // A value that arrives may have left before, through a cascade that no trigger saw.
            let is_exposed = link.exposed_parent.is_some();
            if is_exposed {
                insert += &entry("NEW");
            }
            if is_exposed || link.key.acts_on_update() {
                update += &if_changed(&link.parent_columns, entry("OLD") + &entry("NEW"));
            }
            if link.key.acts_on_delete() {
                delete += &entry("OLD");
            }
        }
        [insert, update, delete]
    }

    /// `columns` are those of the hook's table. `None` if the hook is not needed.
    pub(super) fn create_sql(
        &self,
        server: &Server,
        hook: &Hook,
        columns: &[Column],
    ) -> Option<String> {
        let Hook {
            name,
            table,
            event,
            body,
        } = hook;
        let is_strict = self
            .conventions
            .as_ref()
            .is_some_and(Conventions::is_strict);
        let body = match (
            body,
            server.dialect.triggers_null_generated_columns(),
            event.as_str(),
        ) {
            (Some(body), true, "BEFORE INSERT") => placeholders_sql(columns) + body,
            (Some(body), ..) => body.clone(),
            (None, false, _) if is_strict => null_checks_sql(columns),
            (None, ..) => return None,
        };
        let handler = self.handler_sql(server);
        Some(format!(
            "CREATE TRIGGER {name} {event} ON {table} FOR EACH ROW BEGIN {handler} {body} END"
        ))
    }

    /// A dump made during the job holds the triggers but not the log, and must restore usable. A
    /// job whose log has been dropped fails, so nothing is lost by letting the write through.
    fn handler_sql(&self, server: &Server) -> String {
        let log = &self.names.log;
        // MariaDB can also give 1146 for a table that exists, to a procedure older than the trigger.
        let guard = format!(
            "IF EXISTS (SELECT 1 FROM information_schema.tables
                        WHERE table_schema = {} AND table_name = {}) THEN RESIGNAL; END IF;",
            log.schema.text(),
            log.table.text()
        );
        format!(
            "DECLARE EXIT HANDLER FOR 1049, 1100, 1146 BEGIN {} END;",
            if server.dialect.triggers_miss_existing_tables() {
                &guard
            } else {
                ""
            }
        )
    }
}

/// With any BEFORE INSERT trigger, MySQL takes a NOT NULL generated column for NULL unless the
/// trigger holds an assignment to it. That need never run.
pub fn placeholders_sql(columns: &[Column]) -> String {
    (columns.iter())
        .filter(|column| column.expression.is_some() && !column.is_nullable)
        .map(|column| format!("IF FALSE THEN SET NEW.{} = 0; END IF;", column.name))
        .collect()
}

/// With any BEFORE trigger, MariaDB lets a multi-table UPDATE put NULL into a NOT NULL column, and
/// stores 0 or ''. Only then does an AFTER trigger see the NULL, and it can give the error due.
fn null_checks_sql(columns: &[Column]) -> String {
    let check = |column: &Column| -> String {
        let message = format!("Column '{}' cannot be null", column.name.as_str());
        format!(
            "IF NEW.{} IS NULL THEN SIGNAL SQLSTATE '23000' SET MYSQL_ERRNO = 1048, MESSAGE_TEXT = {}; END IF;",
            column.name,
            Text(&message)
        )
    };
    // NULL means the present time to a TIMESTAMP.
    let strict = columns
        .iter()
        .filter(|column| !column.is_nullable && !column.is_timestamp());
    strict.map(check).collect()
}
