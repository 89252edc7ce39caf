//! One connection that is being sent the log.

use std::{
    panic::AssertUnwindSafe,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt};
use mysql_async::{BinlogStream, BinlogStreamRequest, prelude::Queryable};
use tokio::time::timeout;

use super::{
    connect::{connect, translate},
    event::{Event, Watched},
    parser::Parser,
    position::Position,
    raw::{Raw, code},
};
use crate::{
    db::{Database, Server, endpoint::Endpoint},
    error::{DbError, Result},
};

/// A server notices that a reader has gone only when it sends something, hence the heartbeat. Without
/// the capability MariaDB rewrites its own events for an old replica.
const GREETING: &str = "SET @master_heartbeat_period = 1000000000, \
     @source_heartbeat_period = 1000000000, @mariadb_slave_capability = 4";

/// The name of the lock by which the connection `id` shows that it is a stream, and no replica.
pub fn stream_lock(id: &str) -> String {
    format!("CONCAT('idmill.stream.', {id})")
}

/// The longest that [`Stream::next`] waits, so that its caller can attend to other things.
const TICK: Duration = Duration::from_millis(100);

pub struct Stream {
    inner: BinlogStream,
    parser: Parser,
    timeout: Duration,
    /// How long it has waited since the last event.
    silence: Duration,
}

impl Stream {
    /// Connects to where `server` is, which must still be the server `identity`.
    pub async fn open(
        database: &Database,
        (server, identity): (&Server, &str),
        from: Position,
        watched: Watched,
    ) -> Result<Self> {
        let (endpoint, limit) = (database.endpoint(server)?, database.timeout());
        let inner = timeout(limit, request(endpoint, server, identity, &from)).await;
        let mut stream = Self {
            inner: inner.map_err(|_| DbError::Timeout(limit))??,
            parser: Parser::new(from, watched),
            timeout: limit,
            silence: Duration::ZERO,
        };
        while !stream.is_at_boundary() {
            stream.next().await?;
        }
        Ok(stream)
    }

    /// After the last event.
    pub fn position(&self) -> &Position {
        self.parser.position()
    }

    /// Whether the last event leaves a transaction open.
    pub fn is_in_group(&self) -> bool {
        self.parser.is_in_group()
    }

    /// Whether another stream could start at its position.
    pub fn is_at_boundary(&self) -> bool {
        self.parser.is_at_boundary()
    }

    /// `None` if no event has come yet. Ask only for what the log is known to hold: silence is an error.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        if self.silence > self.timeout {
            return Err(DbError::Timeout(self.timeout).into());
        }
        let started = Instant::now();
        // The driver panics on an event that is shorter than it says.
        let read = timeout(TICK, AssertUnwindSafe(self.inner.next()).catch_unwind()).await;
        self.silence += started.elapsed().min(TICK);
        let event = match read {
            Err(_) => return Ok(None),
            Ok(Err(_)) => return Err(self.parser.unreadable()),
            Ok(Ok(None)) => {
                let why = "the server stopped sending its binary log";
                return Err(DbError::Unavailable(why.into()).into());
            }
            Ok(Ok(Some(event))) => event.map_err(translate)?,
        };
        let header = event.header();
        let raw = Raw {
            code: header.event_type_raw(),
            time: header.timestamp(),
            flags: header.flags_raw(),
            size: header.event_size(),
            end: header.log_pos(),
            body: event.data(),
        };
        if !code::HEARTBEATS.contains(&raw.code) {
            self.silence = Duration::ZERO;
        }
        self.parser.read(&raw).map(Some)
    }
}

async fn request(
    endpoint: &Endpoint,
    server: &Server,
    identity: &str,
    from: &Position,
) -> Result<BinlogStream, DbError> {
    if u32::try_from(from.offset).is_err() {
        let why = format!("the binary log cannot be read from {from} until its file has ended");
        return Err(DbError::Unavailable(why));
    }
    let mut conn = connect(endpoint).await?;
    let ask = format!(
        "/* idmill */ SELECT {}",
        server.dialect.server_identity_sql()
    );
    let reached: Option<Vec<u8>> = conn.query_first(ask).await.map_err(translate)?;
    if reached.as_deref() != Some(identity.as_bytes()) {
        let why = format!("{} leads to more than one server", endpoint.address);
        return Err(DbError::Unavailable(why));
    }
    let lock = stream_lock("CONNECTION_ID()");
    let greeting = format!("{GREETING}, @idmill_stream = GET_LOCK({lock}, 0)");
    conn.query_drop(greeting).await.map_err(translate)?;
    // A server throws off a replica when another comes with the same number.
    let request = BinlogStreamRequest::new(0xF000_0000 | conn.id() & 0x0FFF_FFFF)
        .with_filename(from.file.as_bytes())
        .with_pos(from.offset);
    conn.get_binlog_stream(request).await.map_err(translate)
}
