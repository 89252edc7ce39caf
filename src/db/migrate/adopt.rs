//! Judges a state table that idmill did not create. Nothing here changes it.

use crate::{
    db::{Conn, Ident, Text, integer_max},
    error::Result,
};

/// Each sentence names a cause and its cure.
#[derive(Debug, Default)]
pub struct Findings {
    /// What would make IDs repeat, or stop them altogether.
    pub faults: Vec<String>,
    pub notes: Vec<String>,
}

struct Shape {
    table: &'static str,
    key: &'static str,
    /// Each column, the types that it may have, and the type to give it otherwise.
    columns: &'static [(&'static str, &'static [&'static str], &'static str)],
}

const INTEGERS: &[&str] = &["tinyint", "smallint", "mediumint", "int", "bigint"];
const SHAPES: [Shape; 2] = [
    Shape {
        table: "t_snowflake_state",
        key: "worker_id",
        columns: &[
            ("worker_id", INTEGERS, "BIGINT"),
            ("last_millis", &["bigint"], "BIGINT"),
            (
                "sequence",
                &["smallint", "mediumint", "int", "bigint"],
                "BIGINT",
            ),
        ],
    },
    Shape {
        table: "auto_id",
        key: "id_name",
        columns: &[
            ("id_name", &["varchar", "char", "varbinary"], "VARCHAR(64)"),
            ("id", INTEGERS, "BIGINT"),
        ],
    },
];

/// Examines the state tables that exist, whoever created them.
pub async fn examine(conn: &mut Conn) -> Result<Findings> {
    let mut findings = Findings::default();
    for shape in &SHAPES {
        shape.examine(conn, &mut findings).await?;
    }
    Ok(findings)
}

impl Shape {
    async fn examine(&self, conn: &mut Conn, findings: &mut Findings) -> Result<()> {
        let table = self.table;
        let place = format!("table_schema = DATABASE() AND table_name = {}", Text(table));
        let sql = format!("SELECT engine FROM information_schema.tables WHERE {place}");
        let mut faults = match conn.first::<Option<String>>(&sql).await? {
            None => return Ok(()),
            Some(None) => {
                let fault = format!("{table} is a view, and must be a table; rename it");
                findings.faults.push(fault);
                return Ok(());
            }
            Some(Some(engine)) if engine == "InnoDB" => Vec::new(),
            Some(Some(engine)) => vec![format!(
                "{table} is {engine}, which has no row locks; run ALTER TABLE {table} ENGINE = InnoDB"
            )],
        };
        faults.extend(
            self.column_faults(conn, &place, &mut findings.notes)
                .await?,
        );
        faults.extend(self.key_faults(conn, &place).await?);
        if faults.is_empty() && table == "auto_id" {
            findings.notes.extend(name_notes(conn).await?);
        }
        findings.faults.extend(faults);
        Ok(())
    }

    async fn column_faults(
        &self,
        conn: &mut Conn,
        place: &str,
        notes: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let table = self.table;
        let columns: Vec<(Ident, String, String, bool)> = conn
            .rows(&format!(
                "SELECT column_name, data_type, column_type,
                        is_nullable = 'NO' AND column_default IS NULL
                          AND extra NOT LIKE '%auto_increment%' AND extra NOT LIKE '%GENERATED%'
                 FROM information_schema.columns WHERE {place} ORDER BY ordinal_position"
            ))
            .await?;
        let mut faults = Vec::new();
        for (name, types, wanted) in self.columns {
            let name = Ident::new(*name);
            let label = format!("{table}.{}", name.label());
            match columns.iter().find(|column| column.0.matches(&name)) {
                None => faults.push(format!(
                    "{table} has no column {name}; rename the column that serves as it"
                )),
                Some((_, kind, full, _)) if !types.contains(&kind.as_str()) => {
                    faults.push(format!(
                        "{label} is {full}; run ALTER TABLE {table} MODIFY {name} {wanted} NOT NULL"
                    ))
                }
                Some((_, _, full, _)) if label == "auto_id.id" => {
                    let max = integer_max(full).filter(|max| *max < i64::MAX);
                    notes.extend(max.map(|max| {
                        format!(
                            "{label} is {full}, so every counter ends at {max} until it is BIGINT"
                        )
                    }));
                }
                Some(_) => {}
            }
        }
        for (name, _, _, needs_value) in &columns {
            let is_known = self
                .columns
                .iter()
                .any(|known| name.matches(&Ident::new(known.0)));
            if *needs_value && !is_known {
                faults.push(format!(
                    "{table}.{} has no default, so idmill cannot add a row; give it one with \
                     ALTER TABLE {table} ALTER {name} SET DEFAULT",
                    name.label()
                ));
            }
        }
        Ok(faults)
    }

    async fn key_faults(&self, conn: &mut Conn, place: &str) -> Result<Vec<String>> {
        let (table, key) = (self.table, self.key);
        let state = crate::db::join(self.columns[1..].iter().map(|column| Text(column.0)), ", ");
        let keys: Vec<(Ident, bool, bool)> = conn
            .rows(&format!(
                "SELECT index_name,
                        COALESCE(MIN(LOWER(column_name) = '{key}' AND sub_part IS NULL), 0),
                        COALESCE(MIN(LOWER(column_name) IN ({state})), 0)
                 FROM information_schema.statistics WHERE {place} AND non_unique = 0
                 GROUP BY index_name"
            ))
            .await?;
        let mut faults = Vec::new();
        if !keys.iter().any(|(_, is_wanted, _)| *is_wanted) {
            faults.push(format!(
                "{table} has no unique key on {key} alone; keep the furthest row of each {key}, \
                 and run ALTER TABLE {table} ADD UNIQUE ({key})"
            ));
        }
        for (name, ..) in keys.iter().filter(|(.., is_on_state)| *is_on_state) {
            faults.push(format!(
                "the key {name} of {table} stops two generators from having the same state; drop it"
            ));
        }
        Ok(faults)
    }
}

/// Rows of `auto_id` that cannot serve as generators.
async fn name_notes(conn: &mut Conn) -> Result<Vec<String>> {
    conn.rows(
        "SELECT IF(name REGEXP '[^a-z0-9_.-]' OR LENGTH(name) NOT BETWEEN 1 AND 64,
                   CONCAT('idmill and its procedures refuse the counter ', QUOTE(name),
                          ': a name is 1 to 64 of A-Z a-z 0-9 _ . -'),
                   CONCAT('idmill and its procedures refuse the counter ', name, ' while auto_id has ',
                          'several rows for it that differ in case or trailing spaces; rename them'))
         FROM (SELECT LOWER(RTRIM(CONVERT(id_name USING utf8mb4))) COLLATE utf8mb4_bin AS name,
                      COUNT(*) AS spellings
               FROM auto_id GROUP BY 1) names
         WHERE spellings > 1 OR name REGEXP '[^a-z0-9_.-]' OR LENGTH(name) NOT BETWEEN 1 AND 64
         LIMIT 10",
    )
    .await
}
