//! Synchronous SQL, with every value as text.

use std::fmt::{self, Debug};
use std::str::FromStr;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use sqlx::mysql::{MySqlConnectOptions, MySqlConnection, MySqlDatabaseError};
use sqlx::{AssertSqlSafe, ConnectOptions, Row as _};
use tokio::runtime::Runtime;

/// Ends a test that would otherwise hang.
const STATEMENT_LIMIT: Duration = Duration::from_secs(300);

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap()
});

pub type Row = Vec<Option<String>>;

#[derive(Clone, Debug)]
pub struct SqlError {
    /// The server's error number, or 0 if the connection failed.
    pub number: u16,
    pub sqlstate: String,
    pub message: String,
}

/// One session. Every method takes any number of statements, separated by semicolons.
pub struct Conn(Mutex<MySqlConnection>);

impl Conn {
    #[track_caller]
    pub fn open(url: &str) -> Self {
        match Self::try_open(url) {
            Ok(conn) => conn,
            Err(error) => panic!("cannot connect to the test server {url}: {error}"),
        }
    }

    pub fn try_open(url: &str) -> Result<Self, SqlError> {
        // The server's own sql_mode and time zone, as an application would have them.
        let options = MySqlConnectOptions::from_str(url)?
            .timezone(None)
            .pipes_as_concat(false)
            .no_engine_substitution(false);
        block_on(options.connect()).map(|conn| Self(Mutex::new(conn)))
    }

    /// The rows of all result sets. Bytes that are not UTF-8 come back as `0x…`.
    pub fn try_rows(&self, sql: impl AsRef<str>) -> Result<Vec<Row>, SqlError> {
        let mut conn = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let rows = block_on(sqlx::raw_sql(AssertSqlSafe(sql.as_ref())).fetch_all(&mut *conn))?;
        rows.iter()
            .map(|row| {
                (0..row.len())
                    .map(|i| Ok(row.try_get_unchecked::<Option<Vec<u8>>, _>(i)?.map(text)))
                    .collect()
            })
            .collect()
    }

    pub fn try_exec(&self, sql: impl AsRef<str>) -> Result<(), SqlError> {
        self.try_rows(sql).map(drop)
    }

    #[track_caller]
    pub fn rows(&self, sql: impl AsRef<str>) -> Vec<Row> {
        match self.try_rows(&sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}\nin: {:.2000}", sql.as_ref()),
        }
    }

    #[track_caller]
    pub fn exec(&self, sql: impl AsRef<str>) {
        self.rows(sql);
    }

    /// Each row as one line, such as `1 done NULL`, for comparing with a literal.
    #[track_caller]
    pub fn lines(&self, sql: impl AsRef<str>) -> Vec<String> {
        let line = |row: Row| {
            let values: Vec<_> = row.iter().map(|v| v.as_deref().unwrap_or("NULL")).collect();
            values.join(" ")
        };
        self.rows(sql).into_iter().map(line).collect()
    }

    /// The first column of every row, none of them NULL.
    #[track_caller]
    pub fn column<T: FromStr<Err: Debug>>(&self, sql: impl AsRef<str>) -> Vec<T> {
        let mut values = Vec::new();
        for row in self.rows(&sql) {
            match row[0].as_deref().map(str::parse) {
                Some(Ok(value)) => values.push(value),
                _ => panic!("unexpected value {:?} from: {}", row[0], sql.as_ref()),
            }
        }
        values
    }

    /// The first column of the only row, which is not NULL.
    #[track_caller]
    pub fn scalar<T: FromStr<Err: Debug>>(&self, sql: impl AsRef<str>) -> T {
        let mut values = self.column(&sql);
        assert_eq!(values.len(), 1, "rows from: {}", sql.as_ref());
        values.remove(0)
    }

    #[track_caller]
    pub fn int(&self, sql: impl AsRef<str>) -> i64 {
        self.scalar(sql)
    }

    #[track_caller]
    pub fn text(&self, sql: impl AsRef<str>) -> String {
        self.scalar(sql)
    }

    /// Runs an INSERT and returns `LAST_INSERT_ID()`.
    #[track_caller]
    pub fn insert(&self, sql: impl AsRef<str>) -> i64 {
        self.int(format!("{}; SELECT LAST_INSERT_ID()", sql.as_ref()))
    }

    /// The error that the statement must give.
    #[track_caller]
    pub fn error(&self, sql: impl AsRef<str>) -> SqlError {
        match self.try_rows(&sql) {
            Ok(_) => panic!("expected an error from: {:.2000}", sql.as_ref()),
            Err(error) => error,
        }
    }

    #[track_caller]
    pub fn fails_with(&self, number: u16, sql: impl AsRef<str>) {
        let error = self.error(&sql);
        assert_eq!(error.number, number, "{error}\nin: {}", sql.as_ref());
    }
}

fn block_on<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T, SqlError> {
    let limited = async { tokio::time::timeout(STATEMENT_LIMIT, call).await };
    Ok(RUNTIME
        .block_on(limited)
        .expect("no reply from the server")?)
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let digits = error.as_bytes().iter().map(|byte| format!("{byte:02X}"));
        format!("0x{}", digits.collect::<String>())
    })
}

impl From<sqlx::Error> for SqlError {
    fn from(error: sqlx::Error) -> Self {
        let server = error
            .as_database_error()
            .and_then(|error| error.try_downcast_ref::<MySqlDatabaseError>());
        Self {
            number: server.map_or(0, MySqlDatabaseError::number),
            sqlstate: server.and_then(|e| e.code()).unwrap_or_default().to_owned(),
            message: server.map_or_else(|| error.to_string(), |e| e.message().to_owned()),
        }
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error {}: {}", self.number, self.message)
    }
}
