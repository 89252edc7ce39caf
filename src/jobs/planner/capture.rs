//! Chooses between the binary log and triggers, and says in the report what follows from that.

use super::{advice, survey::Survey};
use crate::{
    db::{
        Conn, Database,
        binlog::{self, Encoding, Status, Stream, Watched},
    },
    error::{Class, Error, Result},
    rewrite::plan::{Capture, Logging, Plan, Source, SourceColumn, Sources},
    settings::CaptureMode,
    table::{Column, Family, Table},
    work::{Objections, Report, Work, keeping_alive},
};

/// The error is why the binary log cannot be used.
type Verdict<T> = std::result::Result<T, String>;

pub async fn choose(
    work: &Work<'_>,
    conn: &mut Conn,
    survey: &Survey,
    plan: &Plan,
    report: &mut Report,
) -> Result<Capture> {
    let mode = work.context.settings().tables.capture;
    let verdict = match mode {
        CaptureMode::Triggers => Err("tables.capture is \"triggers\"".into()),
        CaptureMode::Auto | CaptureMode::Binlog => consider(work, conn, survey, plan).await?,
    };
    if let (CaptureMode::Binlog, Err(why)) = (mode, &verdict) {
        let mut objections = Objections::default();
        objections.unsupported(format!(
            "tables.capture is \"binlog\", but {why}; change that, or set it to \"auto\""
        ));
        objections.conclude(report)?;
    }
    let (capture, shown) = match verdict {
        Ok(sources) => (Capture::Binlog(sources), CaptureMode::Binlog),
        Err(why) => {
            report.capture_reason = Some(why);
            (Capture::Triggers, CaptureMode::Triggers)
        }
    };
    report.capture = Some(shown);
    let is_seamless = plan.is_seamless(conn.dialect());
    (report.warnings).extend(advice::about_capture(conn.dialect(), &capture, is_seamless));
    Ok(capture)
}

async fn consider(
    work: &Work<'_>,
    conn: &mut Conn,
    survey: &Survey,
    plan: &Plan,
) -> Result<Verdict<Sources>> {
    if let Some(why) = binlog::objection(conn).await? {
        return Ok(Err(why));
    }
    let sources = survey.tables.values().map(|table| source(plan, table));
    let tables: Vec<Source> = match sources.filter_map(Verdict::transpose).collect() {
        Ok(tables) => tables,
        Err(why) => return Ok(Err(why)),
    };
    let folds_names = binlog::folds_names(conn).await?;
    let verdict = keeping_alive(conn, try_reading(&work.context.database)).await??;
    Ok(verdict.map(|()| Sources {
        tables,
        folds_names,
    }))
}

/// On a connection of its own: an error would roll back the transaction that claims the job.
async fn try_reading(database: &Database) -> Result<Verdict<()>> {
    let mut conn = database.connect().await?;
    let verdict = try_on(database, &mut conn).await;
    conn.close().await;
    verdict
}

async fn try_on(database: &Database, conn: &mut Conn) -> Result<Verdict<()>> {
    let grants = conn.dialect().binary_log_privileges();
    let refused = |error: Error| -> String {
        match error.number().is_some() && error.class() == Some(Class::Denied) {
            true => format!("reading the binary log takes {grants} ON *.*: {error}"),
            false => format!("the binary log cannot be read: {error}"),
        }
    };
    let Status { server, end } = match Status::read(conn).await {
        Ok(Ok(status)) => status,
        Ok(Err(why)) => return Ok(Err(why.into())),
        Err(error) if error.is_transient() => return Err(error),
        Err(error) => return Ok(Err(refused(error))),
    };
    if !conn.dialect().orders_xa_commits() {
        match binlog::prepared_xids(conn).await {
            Err(error) if !error.is_transient() => return Ok(Err(refused(error))),
            outcome => outcome?,
        };
    }
    // A proxy that does not pass the stream on may fail in any way.
    let opened = Stream::open(database, (conn.server(), &server), end, Watched::default()).await;
    Ok(opened.map(drop).map_err(refused))
}

/// `None` for a table whose writes give no entries.
fn source(plan: &Plan, table: &Table) -> Verdict<Option<Source>> {
    let logging = Logging::of(plan, &table.name);
    if logging.is_empty() {
        return Ok(None);
    }
    let mut columns = Vec::new();
    for (position, column) in table.columns.iter().enumerate() {
        let (label, kind) = (table.name.column_label(&column.name), &column.column_type);
        if !has_known_length(column) {
            return Err(format!(
                "{label} ({kind}) cannot be stepped over in the binary log"
            ));
        }
        let mut logged = logging.iter().flat_map(|logging| &logging.columns);
        if !logged.any(|logged| logged.name == column.name) {
            continue;
        }
        if column.is_virtual() {
            return Err(format!(
                "the key {label} is virtual, so the binary log may lack it"
            ));
        }
        let unread = || format!("the key {label} ({kind}) is not read from the binary log");
        columns.push(SourceColumn {
            column: column.clone(),
            position,
            encoding: encoding(column).ok_or_else(unread)?,
        });
    }
    Ok(Some(Source {
        table: table.name.clone(),
        width: table.columns.len(),
        columns,
    }))
}

/// MariaDB marks a compressed column, and a time in its old format, with a comment in the type.
fn has_known_length(column: &Column) -> bool {
    const OPAQUE: [&str; 6] = ["json", "vector", "geom", "point", "linestring", "polygon"];
    match column.family() {
        Family::Opaque => OPAQUE.iter().any(|name| column.data_type.contains(name)),
        _ => !column.column_type.ends_with("*/"),
    }
}

fn encoding(column: &Column) -> Option<Encoding> {
    Some(match column.data_type.as_str() {
        _ if column.family() == Family::Integer => match column.column_type.contains("unsigned") {
            true => Encoding::Unsigned,
            false => Encoding::Signed,
        },
        "decimal" => Encoding::Decimal,
        "char" | "varchar" | "varbinary" => Encoding::Bytes,
        // Not UUID: MariaDB can store one that it logs as another, by which the row is not found.
        "binary" | "inet4" | "inet6" => Encoding::Padded,
        "enum" | "set" => Encoding::Choice,
        "bit" => Encoding::Bit,
        "year" => Encoding::Year,
        "date" => Encoding::Date,
        "time" => Encoding::Time,
        "datetime" => Encoding::DateTime,
        "timestamp" => Encoding::Timestamp,
        _ => return None,
    })
}
