//! A column, and how to carry and compare its values exactly.

use serde::{Deserialize, Serialize};

use crate::{
    db::{FromRow, Ident, Row, Text, or_null},
    error::Result,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: Ident,
    /// Such as `int`.
    pub data_type: String,
    /// Such as `int(10) unsigned`.
    pub column_type: String,
    pub is_nullable: bool,
    pub extra: String,
    pub charset: Option<String>,
    pub collation: Option<String>,
    /// In characters, or in bytes for binary strings.
    pub length: Option<u64>,
    /// Digits before the point.
    pub digits: Option<i64>,
    pub expression: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Integer,
    Text,
    Binary,
    Float,
    /// Sorted by a number that is not its text: ENUM, SET, BIT and YEAR.
    Coded,
    Decimal,
    /// Written as quoted ASCII: dates, times, and MariaDB's UUID and INET types.
    Quoted,
    /// JSON, geometry and whatever else can only be compared as bytes.
    Opaque,
}

impl Column {
    pub(super) const SELECT: &str = "
        SELECT column_name, data_type, column_type, is_nullable = 'YES', extra, character_set_name,
               collation_name, character_maximum_length,
               CAST(numeric_precision AS SIGNED) - CAST(numeric_scale AS SIGNED),
               NULLIF(generation_expression, '')
        FROM information_schema.columns";

    pub fn family(&self) -> Family {
        match self.data_type.as_str() {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => Family::Integer,
            "char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext" => Family::Text,
            "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => {
                Family::Binary
            }
            "float" | "double" => Family::Float,
            "enum" | "set" | "bit" | "year" => Family::Coded,
            "decimal" => Family::Decimal,
            "date" | "time" | "datetime" | "timestamp" | "uuid" | "inet4" | "inet6" => {
                Family::Quoted
            }
            _ => Family::Opaque,
        }
    }

    fn has_extra(&self, words: &str) -> bool {
        self.extra.to_ascii_lowercase().contains(words)
    }

    pub fn is_auto_increment(&self) -> bool {
        self.has_extra("auto_increment")
    }

    pub fn changes_on_update(&self) -> bool {
        self.has_extra("on update")
    }

    pub fn is_virtual(&self) -> bool {
        self.has_extra("virtual")
    }

    pub fn is_invisible(&self) -> bool {
        self.has_extra("invisible")
    }

    pub fn is_timestamp(&self) -> bool {
        self.data_type == "timestamp"
    }

    pub fn is_unsigned_bigint(&self) -> bool {
        self.data_type == "bigint" && self.column_type.contains("unsigned")
    }

    pub fn is_unsigned(&self) -> bool {
        self.column_type.contains("unsigned")
    }

    /// Whether a foreign key can join the two.
    pub fn can_refer_to(&self, other: &Self) -> bool {
        self.family() == other.family()
            && (self.family() != Family::Integer || self.exact_up_to() == other.exact_up_to())
            && self.collation == other.collation
    }

    /// The largest number such that the column holds every whole number from 0 up to it.
    pub fn exact_up_to(&self) -> Option<i128> {
        let is_unsigned = self.column_type.contains("unsigned");
        let binary = |bits: u32| -> i128 { (1 << (bits - u32::from(!is_unsigned))) - 1 };
        let decimal = |digits: u64| -> i128 { 10_i128.pow(digits.min(30) as u32) - 1 };
        Some(
            match (self.data_type.as_str(), self.column_type.contains('(')) {
                ("tinyint", _) => binary(8),
                ("smallint", _) => binary(16),
                ("mediumint", _) => binary(24),
                ("int", _) => binary(32),
                ("bigint", _) => binary(64),
                ("decimal", _) => decimal(self.digits?.unsigned_abs()),
                ("char" | "varchar", _) => decimal(self.length?),
                ("double", false) => 1 << 53,
                ("float", false) => 1 << 24,
                _ => return None,
            },
        )
    }

    /// SQL that turns `value`, of this column's type, into the text of a literal that equals it.
    pub fn literal_sql(&self, value: &str) -> String {
        match (self.family(), &self.charset, &self.collation) {
            (Family::Text, Some(charset), Some(collation)) => {
                format!("CONCAT('_{charset} X''', HEX({value}), ''' COLLATE {collation}')")
            }
            (Family::Text | Family::Binary | Family::Opaque, ..) => {
                format!("CONCAT('X''', HEX({value}), '''')")
            }
            (Family::Integer | Family::Decimal | Family::Coded, ..) => {
                format!("CONCAT({value} + 0)")
            }
            // A FLOAT's own text is rounded; a DOUBLE's reads back exactly.
            (Family::Float, ..) => format!("CONCAT({value} + 0e0)"),
            (Family::Quoted, ..) => format!("CONCAT('''', {value}, '''')"),
        }
    }

    /// Whether it holds strings, of characters or of bytes.
    pub fn is_string(&self) -> bool {
        matches!(self.family(), Family::Text | Family::Binary)
    }

    /// MySQL's JSON, which is stored parsed. MariaDB's is a text.
    pub fn is_parsed_json(&self) -> bool {
        self.data_type == "json"
    }

    /// `value` as a string that compares as this column's do.
    pub fn string_sql(&self, value: &str) -> String {
        match (&self.charset, &self.collation) {
            (Some(charset), Some(collation)) => {
                format!("(CONVERT({value} USING {charset}) COLLATE {collation})")
            }
            _ => format!("CAST({value} AS BINARY)"),
        }
    }

    /// `value`, of this column's type, as bytes: UTF-8 for a text.
    pub fn bytes_sql(&self, value: &str) -> String {
        match self.family() {
            Family::Text => format!("CAST(CONVERT({value} USING utf8mb4) AS BINARY)"),
            _ => format!("CAST({value} AS BINARY)"),
        }
    }

    /// Whether a value to compare it with is a whole number, and not a string.
    pub fn is_whole_number(&self) -> bool {
        self.family() == Family::Integer || ["bit", "year"].contains(&self.data_type.as_str())
    }

    /// A user's value, to compare with this column. What is no number equals no whole number.
    pub fn constant_sql(&self, value: &str) -> String {
        match self.is_whole_number() {
            true => or_null(value.parse::<i128>().ok()),
            false => self.string_sql(&Text(value).to_string()),
        }
    }

    /// SQL that shows `value` to a person.
    pub fn display_sql(&self, value: &str) -> String {
        match self.family() {
            Family::Text => format!("QUOTE(CONVERT({value} USING utf8mb4))"),
            _ => self.literal_sql(value),
        }
    }

    /// Whether an expression, as the catalogue prints it, uses this column.
    pub fn is_named_in(&self, expression: &str) -> bool {
        expression
            .to_lowercase()
            .contains(&self.name.to_string().to_lowercase())
    }

    /// SQL that is true if two values of this column are the same, bit for bit.
    pub fn same_sql(&self, a: &str, b: &str) -> String {
        let as_bytes = format!("CAST({a} AS BINARY) <=> CAST({b} AS BINARY)");
        match self.family() {
            Family::Text | Family::Opaque => as_bytes,
            // The number tells neighbours apart, and the text tells 0 from -0.
            Family::Float => format!("({a} + 0e0 <=> {b} + 0e0 AND {as_bytes})"),
            Family::Coded => format!("{a} + 0 <=> {b} + 0"),
            // MySQL compares local times, which are equal in the two halves of a repeated hour.
            _ if self.is_timestamp() => {
                format!("({a} <=> {b} AND UNIX_TIMESTAMP({a}) <=> UNIX_TIMESTAMP({b}))")
            }
            _ => format!("{a} <=> {b}"),
        }
    }

    /// SQL that gives two values the same short text only if [`Self::same_sql`] holds for them.
    pub fn mark_sql(&self, value: &str) -> String {
        match self.family() {
            Family::Text | Family::Binary | Family::Opaque => {
                format!("SHA2(CAST({value} AS BINARY), 256)")
            }
            Family::Float => format!("CONCAT({value} + 0e0, ' ', {value})"),
            Family::Integer | Family::Coded => format!("CONCAT({value} + 0)"),
            _ if self.is_timestamp() => {
                format!("CONCAT({value}, ' ', COALESCE(UNIX_TIMESTAMP({value}), 0))")
            }
            Family::Decimal | Family::Quoted => format!("CONCAT({value})"),
        }
    }

    /// SQL that is true if two keys of this column are equal, and that an index can serve.
    pub fn equal_sql(&self, a: &str, b: &str) -> String {
        match self.is_timestamp() {
            true => format!("{a} = {b} AND UNIX_TIMESTAMP({a}) <=> UNIX_TIMESTAMP({b})"),
            false => format!("{a} = {b}"),
        }
    }

    /// The same for a part of a row key, in which NULL is a value like any other.
    pub fn identical_sql(&self, a: &str, b: &str) -> String {
        match self.is_nullable {
            true => format!("{a} <=> {b}"),
            false => self.equal_sql(a, b),
        }
    }

    /// A type that holds every value of this column, up to `length`, and compares them alike.
    pub fn holder_type(&self, length: u64) -> String {
        let collate = self
            .collation
            .as_ref()
            .map(|name| format!(" COLLATE {name}"));
        let collate = collate.unwrap_or_default();
        match self.data_type.as_str() {
            _ if self.is_unsigned_bigint() => "BIGINT UNSIGNED".into(),
            _ if self.family() == Family::Integer => "BIGINT".into(),
            "char" | "varchar" => format!("VARCHAR({length}){collate}"),
            "binary" | "varbinary" => format!("VARBINARY({length})"),
            _ => format!("{}{collate}", self.column_type),
        }
    }
}

impl FromRow for Column {
    fn from_row(mut row: Row) -> Result<Self> {
        Ok(Self {
            name: row.take()?,
            data_type: row.take()?,
            column_type: row.take()?,
            is_nullable: row.take()?,
            extra: row.take()?,
            charset: row.take()?,
            collation: row.take()?,
            length: row.take()?,
            digits: row.take()?,
            expression: row.take()?,
        })
    }
}
