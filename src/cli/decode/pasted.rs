//! Reads IDs as people paste them: from a query result, a spreadsheet column or a JSON array.

/// What may surround a value: quotes, the borders of a table, a list's punctuation, a byte-order mark.
const WRAPPING: &str = "\"'`“”‘’|[]=,;\u{feff}\u{200b}\u{1a}";

pub fn arguments(values: &[String]) -> Result<Vec<u64>, String> {
    values.iter().map(|value| id(unwrap(value))).collect()
}

/// One ID a line, below any headings.
pub fn lines(bytes: &[u8]) -> Result<Vec<u64>, String> {
    // A byte-order mark overrides the encoding, as in the UTF-16 that Windows tools write.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        let why = "the input holds NUL bytes, as UTF-16 with no byte-order mark does";
        return Err(format!("{why}; save it as UTF-8"));
    }
    let text = text.replace("\r\n", "\n");
    let is_array = text.trim_start_matches([' ', '\n']).starts_with('[');
    let mut ids = Vec::new();
    for (index, line) in text.split(['\n', '\r']).enumerate() {
        for value in line.split(|c| is_array && c == ',').map(unwrap) {
            if !(is_decoration(value) || ids.is_empty() && is_heading(value)) {
                ids.push(id(value).map_err(|why| format!("line {}: {why}", index + 1))?);
            }
        }
    }
    if ids.is_empty() {
        return Err("the input holds no IDs; give them as arguments, or one a line".into());
    }
    Ok(ids)
}

/// A double keeps 15 to 17 digits, and whatever prints it fills the rest with zeros.
pub fn looks_rounded(id: u64) -> bool {
    id > 1 << 53 && id.is_multiple_of(1000)
}

fn unwrap(value: &str) -> &str {
    value.trim_matches(|c: char| c.is_whitespace() || WRAPPING.contains(c))
}

/// A blank line, a table's rule, or the `mysql` client's last line.
fn is_decoration(value: &str) -> bool {
    value.chars().all(|c| "+-".contains(c))
        || value.contains(" rows in set")
        || value.contains(" row in set")
}

/// A mistyped first ID must not pass for a heading.
fn is_heading(value: &str) -> bool {
    let longest_number = value
        .split(|c: char| !c.is_ascii_digit())
        .map(str::len)
        .max();
    !value.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+')
        && longest_number <= Some(8)
        && !value.eq_ignore_ascii_case("null")
}

fn id(value: &str) -> Result<u64, String> {
    if let Ok(id) = value.parse() {
        return Ok(id);
    }
    let is_made_of = |others: &str| {
        value
            .chars()
            .all(|c| c.is_ascii_digit() || others.contains(c))
    };
    let is_float = value
        .replacen(',', ".", 1)
        .parse::<f64>()
        .is_ok_and(f64::is_finite);
    let why = if value.is_empty() {
        "is empty"
    } else if is_made_of("") {
        "is too large for 64 bits"
    } else if is_float && value.starts_with('-') {
        "is negative, and an ID never is"
    } else if is_float && (value.contains(['e', 'E', '.']) || value.ends_with(",0")) {
        "has been turned into a floating-point number, as spreadsheets and JavaScript do, and may \
         have lost its last digits; export the IDs again as text"
    } else if is_made_of(",;. \t'’\u{a0}\u{202f}\"|") {
        "has separators in it; give one ID a line, in plain digits"
    } else {
        "is not an ID; give one ID a line, in plain digits, with no other columns"
    };
    Err(format!(
        "{:?} {why}",
        String::from_iter(value.chars().take(60))
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_is_read_by_its_mark_and_refused_without_one() {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let read = |text: &str| lines(&Vec::from_iter(text.encode_utf16().flat_map(order)));
            assert_eq!(read("\u{feff}id\r\n12\r\n34\r\n"), Ok(vec![12, 34]));
            assert_eq!(read("\u{feff}[12, 34]"), Ok(vec![12, 34]));
            for text in ["id\r\n12\r\n34\r\n", "7"] {
                let error = read(text).unwrap_err();
                assert!(error.contains("UTF-16 with no byte-order mark"), "{error}");
            }
        }
    }

    #[test]
    fn a_heading_in_another_encoding_is_passed_over() {
        assert_eq!(lines(b"num\xe9ro\n12"), Ok(vec![12]));
    }

    #[test]
    fn the_same_ids_are_read_however_they_were_copied() {
        for text in [
            "12\n34",
            "\u{feff}\"order id\"\r\n\r\n\"12\"\r\n '34' \r\n\r\n",
            "Orders 2026\rid;;\r=\"12\";;\r34;;\r",
            "+----+\n| id |\n+----+\n| 12 |\n| 34 |\n+----+\n2 rows in set (0.00 sec)\n",
            "[\"12\", \"34\"]",
            "[\n  12,\n  34\n]",
        ] {
            assert_eq!(lines(text.as_bytes()), Ok(vec![12, 34]), "{text:?}");
        }
    }

    #[test]
    fn a_damaged_value_is_refused_with_its_line_and_the_reason() {
        for (text, why) in [
            ("id\n1.7E+17", "line 2: \"1.7E+17\" has been turned into"),
            ("1,76E+17", "spreadsheets and JavaScript"),
            ("175928847299117063.0", "floating-point"),
            ("175,928,847,299,117,063", "separators"),
            ("12,34", "separators"),
            ("l75928847299117063\n12", "line 1"),
            ("NULL\n12", "not an ID"),
            ("12\ntotal", "line 2"),
            ("-12", "negative"),
            ("18446744073709551616", "too large"),
            ("id\n", "no IDs"),
        ] {
            let error = lines(text.as_bytes()).unwrap_err();
            assert!(error.contains(why), "{text:?}: {error}");
        }
    }
}
