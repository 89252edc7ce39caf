//! What it takes to store the new tables as the old ones are: their directories, InnoDB's leniency,
//! and definitions that can be read back.

use super::survey::Survey;
use crate::{
    db::{Conn, Text},
    error::{Class, Code, Result, number},
    rewrite::plan::Names,
    table::{Definition, Directory, Table, absent, misprint, strictness},
    work::{Objections, Report, Work, keep_alive, pacing},
};

/// `claim` is in a transaction, so the statements that are meant to fail go over another connection.
pub async fn check(
    work: &Work<'_>,
    claim: &mut Conn,
    survey: &Survey,
    names: &Names,
    objections: &mut Objections,
    report: &mut Report,
) -> Result<()> {
    let mut conn = work.context.database.connect().await?;
    let mut check = Check {
        work,
        names,
        account: conn.one("SELECT CURRENT_USER()").await?,
        conn,
        objections,
        report,
    };
    for table in survey.altered().filter(|table| table.objection().is_none()) {
        match check.table(table, survey.graph.swaps(&table.name)).await {
            // The grant that is missing has been asked for.
            Err(error) if error.class() == Some(Class::Denied) && !check.objections.is_empty() => {}
            outcome => outcome?,
        }
        keep_alive(claim).await?;
    }
    check.conn.close().await;
    Ok(())
}

struct Check<'a> {
    work: &'a Work<'a>,
    names: &'a Names,
    conn: Conn,
    account: String,
    objections: &'a mut Objections,
    report: &'a mut Report,
}

impl Check<'_> {
    async fn table(&mut self, table: &Table, is_swapped: bool) -> Result<()> {
        let definition = Definition::read(&mut self.conn, &table.name).await?;
        if is_swapped {
            for name in misprint::find(&mut self.conn, &table.name, &definition).await? {
                self.objections.unsupported(format!(
                    "{} of {} holds an emoji or the like, which the server prints as ????, so it \
                     could not be made again; write that string in hexadecimal, as in X'F09F9880'",
                    name.label(),
                    table.name.label()
                ));
            }
        }
        let unused = self.names.stand_in();
        if strictness::is_refused(&mut self.conn, table, &definition, &unused).await? {
            match is_swapped {
                true => self.lenient_member(table).await?,
                false => self.lenient_neighbour(table).await?,
            }
        }
        if is_swapped {
            self.directory(table, &definition).await?;
        }
        Ok(())
    }

    fn want(&mut self, what: &str) {
        let message = format!("the account {} needs {what}", self.account);
        self.objections.add(Code::NotAllowed, message);
    }

    async fn lenient_member(&mut self, table: &Table) -> Result<()> {
        let name = table.name.label();
        let why = format!("with it on, the server will not create a table like {name}");
        if !strictness::may_lift(&mut self.conn).await? {
            self.want(&format!("{}: {why}", strictness::GRANT));
        }
        let cure = "turn it off there, and then stop and start its replication";
        if let Some(replica) = pacing::strict_replica(self.work).await {
            let message = format!("{replica} has innodb_strict_mode on, and {why}; {cure}");
            self.objections.add(Code::NotAllowed, message);
        }
        self.report.warnings.push(format!(
            "The copy of {name} is made with innodb_strict_mode off, as the table must have been. \
             A replica that has it on would stop at that: {cure}. A row that only just fits into \
             its page now may not fit with longer IDs."
        ));
        Ok(())
    }

    /// Its foreign keys change in place, which for a table that is merely wide needs no leniency.
    async fn lenient_neighbour(&mut self, table: &Table) -> Result<()> {
        let then = match strictness::may_lift(&mut self.conn).await? {
            true => "the job turns the mode off, and a replica that has it on may stop".into(),
            false => format!("writes fail until the account has {}", strictness::GRANT),
        };
        self.report.warnings.push(format!(
            "With innodb_strict_mode on, the server will not create a table like {}, so the swap's \
             changes to its foreign keys are not rehearsed. Should the server refuse those too, {then}.",
            table.name.label()
        ));
        Ok(())
    }

    async fn directory(&mut self, table: &Table, definition: &Definition) -> Result<()> {
        let name = table.name.label();
        let place = match Directory::read(&mut self.conn, &table.name, definition).await? {
            None => return Ok(()),
            Some(Directory::Table(path)) => format!("data directory = {}", Text(&path)),
            Some(Directory::Partitions(clause)) => clause,
            Some(Directory::Lost) => {
                self.report.warnings.push(format!(
                    "The new {name} will be in the server's own data directory, and not in its DATA \
                     DIRECTORY. That takes the text of its definition, which may not be exact: a \
                     string in it has a ? or bytes that are no text, or the path has a quote or a \
                     backslash."
                ));
                return Ok(());
            }
        };
        let absent = absent(self.conn.server().home()?);
        let trial = format!("create table {absent} (c int primary key, c int) {place}");
        match self.conn.exec(&trial).await {
            Err(error) if error.is_transient() => return Err(error),
            Err(error) if (error.number()).is_some_and(|n| number::NEEDS_FILE.contains(&n)) => {
                self.want(&format!(
                    "GRANT FILE ON *.*, to put the new {name} into its DATA DIRECTORY"
                ));
            }
            _ => {}
        }
        self.report.warnings.push(format!(
            "The copy of {name} is built in its DATA DIRECTORY, so that is where it needs the room."
        ));
        Ok(())
    }
}
