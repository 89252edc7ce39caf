//! Backfill: gives an ID to every row whose column is NULL.

mod computing;
mod plan;

use computing::Computing;
pub use plan::{Plan, plan, upgrade};
use serde::{Deserialize, Serialize};

use super::{Report, work::Work};
use crate::{
    db::Conn,
    error::{Code, DbError, Result},
    generator::{Generator, Kind},
    queue::cursor,
    table::{Chunk, Family, Walk},
};

const CURSOR: &str = "fill";

#[derive(Serialize, Deserialize)]
struct Position {
    rest: Option<Walk>,
    filled: u64,
    expected: u64,
}

pub async fn run(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<(u64, Report)> {
    let incomplete = || DbError::Reply("the stored plan is incomplete".into());
    let computing = plan.computing.as_ref().ok_or_else(incomplete)?;
    conn.use_default_timestamps().await?;
    let mut position = match cursor::get(conn, work.id, CURSOR).await? {
        Some(position) => position,
        None => survey(work, conn, plan).await?,
    };
    let mut sizer = work.sizer();
    let mut slack = 0;
    while let Some(walk) = position.rest.clone() {
        work.progress.set(Some((
            position.filled,
            position.expected.max(position.filled),
        )));
        let step = async |conn: &mut Conn, rows: u64| -> Result<Option<(Position, bool)>> {
            let generator = work.generator(conn, &plan.generator).await?;
            let rows = rows
                .min(Work::reservation_limit(&generator))
                .min(computing.most_rows());
            let chunk = walk.next(conn, &plan.table, &plan.key, rows).await?;
            let (filled, is_complete) =
                fill(work, conn, plan, computing, &generator, &chunk, slack).await?;
            let rest = if is_complete {
                chunk.rest
            } else {
                Some(walk.clone())
            };
            let next = Position {
                rest,
                filled: position.filled + filled,
                ..position
            };
            conn.exec(&format!(
                "{}; COMMIT",
                cursor::put_sql(work.id, CURSOR, &next)
            ))
            .await?;
            Ok(Some((next, is_complete)))
        };
        let (next, is_complete) = work.chunk(conn, &mut sizer, step).await?;
        position = next;
        slack = if is_complete {
            0
        } else {
            (slack * 2 + 16).min(100_000)
        };
    }
    let mut report = plan.report.clone();
    report
        .outcome
        .push(format!("Filled {} rows.", position.filled));
    Ok((position.filled, report))
}

/// Finds the rows to fill, and refuses a counter that would repeat a value in the column.
async fn survey(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<Position> {
    let (table, column) = (&plan.table, &plan.column.name);
    let generator = work.generator(conn, &plan.generator).await?;
    if !matches!(generator.kind, Kind::Snowflake { .. }) {
        let number = match plan.column.family() {
            Family::Text => format!("CAST({column} AS DECIMAL(38))"),
            _ => column.to_string(),
        };
        // The column is read first: the application may be drawing on the same counter.
        let sql = format!("SELECT CAST(FLOOR(MAX({number})) AS DECIMAL(38)) FROM {table}");
        let largest: Option<i128> = conn.one(&sql).await?;
        let next = generator.frontier(conn).await?;
        if let Some(largest) = largest.filter(|largest| *largest >= next) {
            let message = format!(
                "the next value of generator {0} is {next}, and {1} already holds {largest}; \
                 run `idmill generator advance {0} --past {largest}`",
                generator.name,
                table.column_label(column)
            );
            return Err(Code::InvalidRequest.because(message).into());
        }
    }
    let is_null = format!("s.{column} IS NULL");
    let rest = Walk::covering(conn, table, &plan.key, &is_null).await?;
    let expected = conn
        .one(&format!("SELECT COUNT(*) FROM {table} s WHERE {is_null}"))
        .await?;
    let position = Position {
        rest,
        filled: 0,
        expected,
    };
    cursor::put(conn, work.id, CURSOR, &position)
        .await
        .map(|()| position)
}

/// Fills the chunk and leaves the transaction open. Returns the rows filled, and false if rows
/// that arrived meanwhile used up the IDs; `slack` is how many spare ones to reserve.
async fn fill(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    computing: &Computing,
    generator: &Generator,
    chunk: &Chunk,
    slack: u64,
) -> Result<(u64, bool)> {
    let (from, column) = (&chunk.from, &plan.column.name);
    let unfilled = format!("{} AND s.{column} IS NULL", chunk.range);
    let wanted: u64 = conn
        .one(&format!("SELECT COUNT(*) FROM {from} WHERE {unfilled}"))
        .await?;
    if wanted == 0 {
        return Ok((0, true));
    }
    let digests = computing
        .before(conn, &plan.table, chunk, &unfilled)
        .await?;
    let limit = (wanted + slack).min(Work::reservation_limit(generator));
    let segment = work.reserve(conn, generator, limit).await?;
    // A running variable costs a fraction of a join with ROW_NUMBER(). Assigning an ON UPDATE
    // column to itself keeps its value.
    let untouched = plan
        .on_update
        .iter()
        .map(|name| format!(", s.{name} = s.{name}"));
    let update = computing.evaluation.around(&format!(
        "UPDATE {from}
         SET s.{column} = (@idmill_id := IF(@idmill_id < 0, {}, {})){}
         WHERE {unfilled} ORDER BY {} LIMIT {limit}",
        segment.first,
        segment.successor_sql("@idmill_id"),
        untouched.collect::<String>(),
        plan.key.order_sql(false)
    ));
    let sql = format!("START TRANSACTION; SET @idmill_id = -1; {update}; SELECT @idmill_id");
    let reply = conn.call(&sql).await?;
    let filled: u64 = reply.affected.iter().sum();
    let expected = u32::try_from(filled)
        .ok()
        .and_then(|rows| rows.checked_sub(1));
    // Had the server evaluated the variable twice for a row, IDs beyond the segment would be in use.
    if reply.rows::<i64>()? != [expected.map_or(-1, |n| segment.nth(n))] {
        return Err(DbError::Reply("the IDs written do not match the IDs reserved".into()).into());
    }
    let is_filled = format!(
        "s.{column} BETWEEN {} AND {}",
        segment.first,
        segment.last()
    );
    let (holding, left): (u64, u64) = conn
        .one(&format!(
            "SELECT COUNT(IF({is_filled}, 1, NULL)), COUNT(*) - COUNT(s.{column})
             FROM {from} WHERE {}",
            chunk.range
        ))
        .await?;
    if holding < filled {
        let label = plan.table.column_label(column);
        let message = format!(
            "a BEFORE UPDATE trigger overwrites the IDs written to {label}; make it let a NULL be filled"
        );
        return Err(Code::UnsupportedTable.because(message).into());
    }
    let rows = format!("{} AND {is_filled}", chunk.range);
    computing
        .after(conn, &plan.table, chunk, &rows, &digests)
        .await?;
    Ok((filled, filled < limit || left == 0))
}
