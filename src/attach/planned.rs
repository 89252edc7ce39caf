//! An attachment that a table job makes, as it swaps a table in.

use serde::{Deserialize, Serialize};

use super::{
    add,
    label::Source,
    names::{self, Part},
    refusals,
    triggers::Triggers,
};
use crate::{
    db::{Conn, Ident, TableName},
    error::{Code, Error, Result},
    generator::lockfree::install,
    table::{Definition, InsertRules},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Planned {
    pub source: Source,
    /// In the triggers' names.
    number: u32,
}

impl Planned {
    /// Refuses what `attach` would, for a table that is to have this definition, and returns its warnings.
    /// It changes nothing. Call it outside a transaction.
    pub async fn new(
        conn: &mut Conn,
        table: &TableName,
        definition: &Definition,
        source: &Source,
    ) -> Result<(Self, Vec<String>)> {
        let rules = InsertRules::of(definition, conn.dialect());
        refusals::column(table, &rules, source)?;
        if let Some(why) = install::objection(conn).await? {
            return Err(Code::UnusableGenerator.because(why).into());
        }
        if let Some(why) = missing_grants(conn, table).await? {
            return Err(Code::NotAllowed.because(why).into());
        }
        if let Some(name) = install::missing(conn)
            .await?
            .first()
            .filter(|name| **name == install::TAKE_SLOT)
        {
            let why = format!("the procedure {name} is missing; run `idmill migrate`");
            return Err(Code::UnusableGenerator.because(why).into());
        }
        let planned = Self {
            source: source.clone(),
            number: add::free_number(conn, table).await?,
        };
        Ok((planned, add::hazards(conn, table, &rules).await?))
    }

    /// For a column that keeps its values.
    pub async fn refuse_clash(
        &self,
        conn: &mut Conn,
        table: &TableName,
        column: &Ident,
    ) -> Result<()> {
        add::refuse_clash(conn, table, column, &self.source).await
    }

    /// In the order in which to create them.
    pub fn trigger_names(&self, table: &TableName) -> [Ident; 2] {
        [Part::After, Part::Before].map(|part| names::trigger(table, self.number, part).table)
    }

    /// The statements that create those on `on`, which is `table` or is to take its name.
    /// `first_after` is the first of its other AFTER INSERT triggers.
    pub async fn statements(
        &self,
        conn: &mut Conn,
        (table, on): (&TableName, &TableName),
        first_after: Option<&Ident>,
        occasion: &str,
    ) -> Result<[String; 2]> {
        // Each ALTER may restate a CHECK, and the triggers are known again by the digest of that text.
        let rules = InsertRules::of(&Definition::read(conn, on).await?, conn.dialect());
        let triggers = Triggers {
            dialect: conn.dialect(),
            home: conn.server().home()?,
            table,
            column: &refusals::column(table, &rules, &self.source)?,
            rules: &rules,
            source: &self.source,
        };
        Ok(triggers.create_on(on, self.number, first_after, occasion))
    }
}

/// What the table's triggers would lack, if this account created them. Call it outside a transaction.
pub async fn missing_grants(conn: &mut Conn, table: &TableName) -> Result<Option<String>> {
    match add::check_grants(conn, table).await {
        Err(Error::Config(why)) => Ok(Some(why)),
        outcome => outcome.map(|()| None),
    }
}
