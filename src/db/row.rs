//! Reading rows from their text form, which is the same on both servers whatever the column type.

use sqlx::{Column, Row as _, TypeInfo, mysql::MySqlRow};

use super::Ident;
use crate::error::{DbError, Result};

pub struct Row {
    inner: MySqlRow,
    position: usize,
}

impl Row {
    pub(super) fn new(inner: MySqlRow) -> Self {
        Self { inner, position: 0 }
    }

    /// The next column.
    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        self.position += 1;
        self.read(self.position - 1)
    }

    /// The largest `i64` that the next column can hold.
    pub fn next_max(&self) -> i64 {
        let column = self.inner.columns().get(self.position);
        let max = column.and_then(|column| integer_max(column.type_info().name()));
        max.unwrap_or(i64::MAX)
    }

    pub fn named<T: FromValue>(&self, name: &str) -> Result<T> {
        self.read(name)
    }

    fn read<T: FromValue>(
        &self,
        column: impl sqlx::ColumnIndex<MySqlRow> + std::fmt::Display + Copy,
    ) -> Result<T> {
        let value: Option<&[u8]> = self
            .inner
            .try_get_unchecked(column)
            .map_err(|error| DbError::Reply(error.to_string()))?;
        T::from_value(value).ok_or_else(|| {
            let wanted = std::any::type_name::<T>();
            DbError::Reply(format!("column {column} is not a {wanted}")).into()
        })
    }
}

/// The largest `i64` that a type such as `int(10) unsigned` holds, or `None` if it is no integer.
pub fn integer_max(column_type: &str) -> Option<i64> {
    let column_type = column_type.to_ascii_lowercase();
    let bits = match column_type.split(['(', ' ']).next()? {
        "tinyint" => 7,
        "smallint" => 15,
        "mediumint" => 23,
        "int" => 31,
        "bigint" => return Some(i64::MAX),
        _ => return None,
    };
    Some((1 << (bits + u32::from(column_type.contains("unsigned")))) - 1)
}

pub trait FromValue: Sized {
    fn from_value(value: Option<&[u8]>) -> Option<Self>;
}

/// An enumeration that is stored as its name. A comparison in SQL ignores trailing spaces.
pub trait Word: std::str::FromStr {}

impl<T: Word> FromValue for T {
    fn from_value(value: Option<&[u8]>) -> Option<Self> {
        String::from_value(value)?.trim_end().parse().ok()
    }
}

/// A value that need not be UTF-8.
pub struct Bytes(pub Vec<u8>);

impl FromValue for Bytes {
    fn from_value(value: Option<&[u8]>) -> Option<Self> {
        value.map(|bytes| Self(bytes.to_vec()))
    }
}

impl FromValue for String {
    fn from_value(value: Option<&[u8]>) -> Option<Self> {
        value.map(|bytes| Self::from_utf8_lossy(bytes).into_owned())
    }
}

impl FromValue for Ident {
    fn from_value(value: Option<&[u8]>) -> Option<Self> {
        String::from_value(value).map(Self::new)
    }
}

impl FromValue for bool {
    fn from_value(value: Option<&[u8]>) -> Option<Self> {
        value.map(|bytes| !matches!(bytes, b"0" | b"OFF"))
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Option<&[u8]>) -> Option<Self> {
        match value {
            None => Some(None),
            value => T::from_value(value).map(Some),
        }
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl FromValue for $number {
            fn from_value(value: Option<&[u8]>) -> Option<Self> {
                std::str::from_utf8(value?).ok()?.parse().ok()
            }
        }
    )*};
}
numbers!(u8, u32, u64, usize, i64, i128, f64);

pub trait FromRow: Sized {
    fn from_row(row: Row) -> Result<Self>;
}

impl FromRow for Row {
    fn from_row(row: Row) -> Result<Self> {
        Ok(row)
    }
}

impl<T: FromValue> FromRow for T {
    fn from_row(mut row: Row) -> Result<Self> {
        row.take()
    }
}

macro_rules! tuples {
    ($(($($field:ident)*))*) => {$(
        impl<$($field: FromValue),*> FromRow for ($($field,)*) {
            fn from_row(mut row: Row) -> Result<Self> {
                Ok(($(row.take::<$field>()?,)*))
            }
        }
    )*};
}
tuples!((A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G H));
