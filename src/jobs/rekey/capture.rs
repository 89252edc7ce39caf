//! The capture phase: the log, and the triggers that write it.
//!
//! The triggers run inside the application's statements, so they do nothing but insert into the log.
//! `tests/it/rekey/differential.rs` shows that they change no answer but those that the plan warns of.

use super::{
    Rekey, gate,
    plan::{Plan, Stream},
    rows::{qualified, slot_names},
};
use crate::{
    db::{Conn, Evaluation, Flavor, Ident, Server, TableName, join},
    error::Result,
    table::{Column, Table, Trigger},
};

const EVENTS: [&str; 3] = ["INSERT", "UPDATE", "DELETE"];

/// A trigger of idmill's own.
pub(super) struct Hook {
    pub name: TableName,
    pub table: TableName,
    /// Such as `AFTER INSERT`.
    event: String,
    body: String,
}

impl Plan {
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
                body,
            }
        };
        events.map(hook).collect()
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

    /// A dump made during the job holds the triggers but not the log, and must restore usable. A
    /// job whose log has gone fails, so nothing is lost by letting the write through.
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
            server.pick("", &guard)
        )
    }
}

/// With any BEFORE INSERT trigger, MySQL takes a NOT NULL generated column for NULL unless the
/// trigger holds an assignment to it. That need never run.
pub(super) async fn placeholders(conn: &mut Conn, table: &TableName) -> Result<String> {
    if conn.server().flavor != Flavor::MySql {
        return Ok(String::new());
    }
    let columns = Table::read(conn, table).await?.map(|table| table.columns);
    Ok((columns.iter().flatten())
        .filter(|column| column.expression.is_some() && !column.is_nullable)
        .map(|column| format!("IF FALSE THEN SET NEW.{} = 0; END IF;", column.name))
        .collect())
}

impl Rekey<'_> {
    pub(super) async fn create_logs(&self, conn: &mut Conn) -> Result<()> {
        let names = &self.plan.names;
        let slots: String = self
            .plan
            .slots
            .iter()
            .enumerate()
            .map(|(slot, holder)| format!(", v{slot} {holder} NULL"))
            .collect();
        for (table, more) in [
            (&names.log, ""),
            (
                &names.work,
                ", depth INT NOT NULL DEFAULT 0, KEY stream (stream, seq)",
            ),
        ] {
            let sql = format!(
                "CREATE TABLE IF NOT EXISTS {table} (
                   seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, stream INT NOT NULL{slots}{more}
                 ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = 'idmill: changes during a rekey'"
            );
            self.work.ddl(conn, &sql).await?;
        }
        // With unique and foreign key checks off, MariaDB fills an empty table in bulk, and then
        // answers any error by undoing the whole transaction. So one entry stays, which no replay reads.
        let anchor = format!(
            "INSERT IGNORE INTO {} (seq, stream) VALUES (-1, 0)",
            names.log
        );
        self.work.ddl(conn, &anchor).await
    }

    pub(super) async fn start_capture(&self, conn: &mut Conn) -> Result<()> {
        self.create_logs(conn).await?;
        // Creating a trigger waits for the table's open transactions, so once all exist, every
        // change is either visible to the copy or logged.
        self.install(conn, &self.plan.capture_hooks()).await?;
        for table in self.plan.claimed() {
            let locks = format!("{table} READ");
            self.work
                .persist(conn, &format!("LOCK TABLES {locks}"), async |conn| {
                    gate::wait_out(conn, &locks).await
                })
                .await?;
        }
        gate::create_flag(self.work, conn, self.plan).await
    }

    pub(super) async fn install(&self, conn: &mut Conn, hooks: &[Hook]) -> Result<()> {
        for Hook {
            name,
            table,
            event,
            body,
        } in hooks
        {
            if Trigger::names(conn, table).await?.contains(&name.table) {
                continue;
            }
            let handler = self.plan.handler_sql(conn.server());
            let placeholders = match event.as_str() {
                "BEFORE INSERT" => placeholders(conn, table).await?,
                _ => String::new(),
            };
            let create = format!(
                "CREATE TRIGGER {name} {event} ON {table} FOR EACH ROW
                 BEGIN {handler} {placeholders} {body} END"
            );
            let evaluation = Evaluation::for_own_triggers();
            self.work
                .ddl_under(conn, Some(&evaluation), &create)
                .await?;
        }
        Ok(())
    }
}
