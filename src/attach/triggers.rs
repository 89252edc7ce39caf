//! The text of the two triggers. Pure.
//!
//! Only a value that the server generates becomes the insert ID. So for a statement's first row,
//! `before.sql` names that value with `SET insert_id`, and the server counts on from it by itself.
//! `after.sql` fails the statement if a row did not get an ID of the session's *run*: the part of a
//! slot that it uses for this table.
//!
//! A value that is set and not used stays set, and the session's next insert into any table gets it.
//! So nothing may fail between the trigger and the write. It is the table's last BEFORE INSERT trigger,
//! and tries the row against each NOT NULL and CHECK itself. It cannot see the session's `sql_mode`, so it
//! takes a warning for a refusal.
//!
//! A statement is surely new if it has another start time, and surely the same if `@@insert_id` is still
//! set. Neither holds in a function, or where another trigger has generated a value. Then the text of the
//! statement decides. If a row can be skipped, the server is left to count, and the guard catches a
//! wrong guess. If none can, the row is *either*: a value is set, and cleared again afterwards.
//!
//! | Variable | Holds |
//! |---|---|
//! | `want` | The highest ID of the run that the server can have used |
//! | `last` | The highest ID that a row has got |
//! | `mark` | The value that was set for the statement |
//! | `at` | The statement's start, negative if no value is set for it yet |
//! | `stop` | The end of the run, while the server counts by 1 within it. Otherwise 0 |
//! | `until` | A statement that starts before this may go on in the run unasked. 0 after any but a plain row |
//! | `row` | What was done for the row: [`Row`] |
//! | `astray` | Whether the server has counted out of the run, so that IDs must be assigned |
//! | `spare` | The value set for an *either* row, if a new statement would need another run |
//! | `form` | What the statement's text says: [`Form`] |
//! | `text` | A checksum of that text, if the start time seems to be fixed by `SET timestamp` |
//!
//! The server takes microseconds for each statement and each local variable of a trigger. So there is only
//! one local, which reads the text (a `SET` would see its own), and
//! the two usual rows come first: the next of a statement, and the first within the same run.

use super::{
    label::{Label, Source},
    names::{self, Part},
};
use crate::{
    db::{Dialect, Ident, TableName, join},
    generator::lockfree::install::TAKE_SLOT,
    ids::Layout,
    table::InsertRules,
};

/// Where a row stands in its statement.
enum Place {
    First,
    Later,
    Unsure,
    /// A later one, for which the run has no room.
    Crossing,
}

enum Row {
    /// The application gave its ID.
    Given,
    Counted,
    Assigned,
    Either,
    /// The first, and expected to be refused. If it is written, the insert ID is wrong.
    Unfit,
    /// Assigned an ID before any row had one generated. The same holds.
    Adrift,
}

enum Form {
    Unread,
    OneRow,
    ManyRows,
    MaySkip,
}

/// `astray` after a move to another run, which the server follows once a row is written there.
const FOR_NOW: u8 = 1;
/// `astray` after the server has jumped to a higher ID.
const FOR_GOOD: u8 = 2;

/// A run starts within this many IDs of its slot's beginning, which keeps `id % shards` even.
fn spread(layout: Layout) -> i64 {
    (layout.ids_per_milli() / 4).max(1)
}

/// So many rows of one statement get consecutive IDs.
pub fn consecutive(layout: Layout) -> i64 {
    layout.ids_per_milli() - spread(layout)
}

pub struct Triggers<'a> {
    pub dialect: Dialect,
    /// idmill's database.
    pub home: &'a Ident,
    pub table: &'a TableName,
    pub column: &'a Ident,
    pub rules: &'a InsertRules,
    pub source: &'a Source,
}

impl Triggers<'_> {
    pub fn label(&self) -> Label {
        let text = self.before("", "") + &self.after("");
        Label {
            source: self.source.clone(),
            digest: names::digest(&text),
        }
    }

    /// In the order in which to run them: the guard does nothing until the other is there.
    /// `first_after` is the table's first AFTER INSERT trigger.
    /// Another `occasion` gives other variables, so that no session goes on in a run which the table's
    /// own counter has used while it was detached.
    pub fn create(&self, number: u32, first_after: Option<&Ident>, occasion: &str) -> [String; 2] {
        self.create_on(self.table, number, first_after, occasion)
    }

    /// The same on `table`, which is to take the name of the attached one.
    pub fn create_on(
        &self,
        table: &TableName,
        number: u32,
        first_after: Option<&Ident>,
        occasion: &str,
    ) -> [String; 2] {
        let label = self.label();
        let [before, after] = [Part::Before, Part::After]
            .map(|part| table.sibling(names::trigger(self.table, number, part).table.as_str()));
        let of_pair = names::digest(&format!("{before}{label}{occasion}"));
        let prefix = format!("idmill_{of_pair}{}", label.digest);
        let order = first_after.map(|name| format!("PRECEDES {name} "));
        [
            format!(
                "CREATE TRIGGER {after} AFTER INSERT ON {table} FOR EACH ROW {}{}",
                order.unwrap_or_default(),
                self.after(&prefix).trim_end()
            ),
            format!(
                "CREATE TRIGGER {before} BEFORE INSERT ON {table} FOR EACH ROW {}",
                self.before(&prefix, &label.to_string()).trim_end()
            ),
        ]
    }

    fn before(&self, prefix: &str, label: &str) -> String {
        let Source { layout, worker, .. } = *self.source;
        let read = |name: &str| self.read(prefix, name);
        let scratch = |name: &str| self.read("idmill", name);
        let (want, mask) = (read("want"), layout.ids_per_milli() - 1);
        let fits =
            (self.rules.breaches.iter()).map(|breach| format!(" AND ({breach}) IS NOT TRUE"));
        format!(
            include_str!("before.sql"),
            v = prefix,
            id = self.column,
            label = label,
            preamble = self.placeholders() + &self.jump_check(prefix),
            // A row that is newer than the slot disturbs an upsert, and a lasting slot makes that likelier.
            renew = 1 + u8::from(self.rules.unique_keys.is_empty()),
            is_plain_start = format_args!(
                "NEW.{} = 0 AND @@timestamp > @{prefix}_at AND @@auto_increment_increment = 1{}",
                self.column,
                String::from_iter(fits)
            ),
            go_on = format_args!(
                "SET @{prefix}_want = {want} + 1, @{prefix}_mark = {want}, @{prefix}_at = @@timestamp;
      SET insert_id = {want};
      LEAVE supplying;"
            ),
            trial = self.trial(prefix),
            take = self.take_slot(),
            text = read("text"),
            after_want = after(&want),
            after_base = after(&scratch("base")),
            want = want,
            last = read("last"),
            mark = read("mark"),
            stop = read("stop"),
            at = format_args!("@{prefix}_at"),
            until = format_args!("@{prefix}_until"),
            row = read("row"),
            astray = read("astray"),
            spare = read("spare"),
            form = read("form"),
            how = scratch("how"),
            next = scratch("next"),
            base = scratch("base"),
            own = scratch("own"),
            epoch = layout.epoch_ms(),
            last_milli = layout.last_milli(),
            shift = layout.jump().ilog2(),
            worker = worker.0 * layout.ids_per_milli(),
            mask = mask,
            spread = spread(layout),
            count = consecutive(layout),
            FIRST = Place::First as u8,
            LATER = Place::Later as u8,
            UNSURE = Place::Unsure as u8,
            CROSSING = Place::Crossing as u8,
            GIVEN = Row::Given as u8,
            COUNTED = Row::Counted as u8,
            ASSIGNED = Row::Assigned as u8,
            EITHER = Row::Either as u8,
            UNFIT = Row::Unfit as u8,
            ADRIFT = Row::Adrift as u8,
            UNREAD = Form::Unread as u8,
            ONE_ROW = Form::OneRow as u8,
            MANY_ROWS = Form::ManyRows as u8,
            MAY_SKIP = Form::MaySkip as u8,
            FOR_NOW = FOR_NOW,
            FOR_GOOD = FOR_GOOD,
        )
    }

    fn after(&self, prefix: &str) -> String {
        let layout = self.source.layout;
        let read = |name: &str| self.read(prefix, name);
        format!(
            include_str!("after.sql"),
            v = prefix,
            id = self.column,
            take = self.take_slot(),
            want = read("want"),
            last = read("last"),
            mark = read("mark"),
            stop = read("stop"),
            at = format_args!("@{prefix}_at"),
            row = read("row"),
            astray = read("astray"),
            spare = read("spare"),
            epoch = layout.epoch_ms(),
            shift = layout.jump().ilog2(),
            mask = layout.ids_per_milli() - 1,
            GIVEN = Row::Given as u8,
            COUNTED = Row::Counted as u8,
            ASSIGNED = Row::Assigned as u8,
            EITHER = Row::Either as u8,
            UNFIT = Row::Unfit as u8,
            ADRIFT = Row::Adrift as u8,
            FOR_NOW = FOR_NOW,
        )
    }

    /// An integer variable.
    fn read(&self, prefix: &str, name: &str) -> String {
        match self.dialect.triggers_fix_types_of_variables() {
            true => format!("CAST(@{prefix}_{name} AS SIGNED)"),
            false => format!("@{prefix}_{name}"),
        }
    }

    fn take_slot(&self) -> String {
        format!("{}.{TAKE_SLOT}", self.home)
    }

    /// An assignment to each NOT NULL generated column keeps it from being taken for NULL.
    fn placeholders(&self) -> String {
        (self.rules.generated.iter())
            .filter(|_| self.dialect.triggers_null_generated_columns())
            .map(|name| format!("IF FALSE THEN SET NEW.{name} = 0; END IF;"))
            .collect()
    }

    /// Finds an unfit row. A rule is a statement of its own, so that a dropped column voids only its own.
    fn trial(&self, prefix: &str) -> String {
        if self.rules.breaches.is_empty() {
            return String::new();
        }
        let unfit = format!("SET @{prefix}_row = {};", Row::Unfit as u8);
        let tests =
            (self.rules.breaches.iter()).map(|breach| format!("IF {breach} THEN {unfit} END IF;"));
        format!(
            "BEGIN
          {IGNORE_MISSING}
          DECLARE CONTINUE HANDLER FOR SQLEXCEPTION, SQLWARNING {unfit}
          {}
        END;",
            join(tests, "\n          ")
        )
    }

    /// Sets `astray` if the row before may have met a higher one than the run's. Left to count on from
    /// there, the server could take the next row for a duplicate of a third, and update that.
    fn jump_check(&self, prefix: &str) -> String {
        let keys = &self.rules.unique_keys;
        if keys.is_empty() || !self.dialect.upserts_count_on_from_duplicates() {
            return String::new();
        }
        let (table, id) = (self.table, self.column);
        let [row, want, last] = ["row", "want", "last"].map(|name| self.read(prefix, name));
        let (mut looks, mut notes) = (Vec::new(), Vec::new());
        for key in keys {
            let Some(parts) = key else {
                looks.push(format!(
                    "(SELECT auto_increment - 1 > {want} FROM information_schema.tables
        WHERE table_schema = {} AND table_name = {})",
                    table.schema.text(),
                    table.table.text()
                ));
                continue;
            };
            let mut conditions = Vec::new();
            for (column, value) in parts {
                let variable = format!("@{prefix}_key{}", notes.len());
                conditions.push(format!("t.{column} = {variable}"));
                notes.push(format!("SET {variable} = {value};"));
            }
            // A duplicate is locked already, and may be newer than the snapshot.
            looks.push(format!(
                "(SELECT t.{id} > {want} FROM {table} t WHERE {} LOCK IN SHARE MODE)",
                conditions.join(" AND ")
            ));
        }
        let looks = (looks.iter()).map(|look| {
            format!("IF {look} THEN SET @{prefix}_astray = {FOR_GOOD}, @{prefix}_stop = 0; END IF;")
        });
        format!(
            "BEGIN
    {IGNORE_MISSING}
    IF ({row} = {} OR {want} <> {last}) AND @{prefix}_at = @@timestamp THEN
      {}
    END IF;
    {}
  END;",
            Row::Given as u8,
            join(looks, "\n      "),
            notes.join("\n    ")
        )
    }
}

/// A column may be dropped or renamed later, and the table renamed.
const IGNORE_MISSING: &str = "DECLARE CONTINUE HANDLER FOR 1054, 1146 BEGIN END;";

/// The value that the server counts on to from `id`.
fn after(id: &str) -> String {
    let (step, phase) = ("@@auto_increment_increment", "@@auto_increment_offset");
    format!("CAST(({id} + {step} - {phase}) DIV {step} * {step} + {phase} AS SIGNED)")
}
