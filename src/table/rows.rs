//! From text to a header and rows of cells.

use super::{Error, Table, line_at, writer};
use csv::{Reader, ReaderBuilder, StringRecord};
use std::cell::Cell;
use std::fmt::Display;
use std::ops::Range;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 50;
/// The least text that is worth a thread of its own.
const PART_BYTES: usize = 1 << 18;
/// Far beyond any length or time, and small enough that its fourth power is finite.
const MAX_MAGNITUDE: f64 = 1e30;

/// How loggers, spreadsheets, R and numpy write a reading that failed.
const MISSING: [&str; 15] = [
    "", "-", "--", "?", "*", "na", "n/a", "#n/a", "nan", "-nan", "inf", "-inf", "null", "none",
    "timeout",
];
/// What a spreadsheet calls a row or a column that sums up the others.
const SUMMARIES: [&str; 7] =
    ["total", "totals", "subtotal", "grand total", "sum", "average", "mean"];
/// What may follow an underscore in the name of a column.
const UNITS: [&str; 10] = ["m", "cm", "mm", "km", "ft", "s", "ms", "us", "ns", "dbm"];

/// A cursor over the rows below a header.
pub(super) struct Rows<'a> {
    table: &'a Table,
    reader: Reader<&'a [u8]>,
    /// Where in the table's text the reader began.
    start: usize,
    separator: u8,
    header: Vec<String>,
    /// The column that names each row.
    key: usize,
    row: StringRecord,
    /// The decimal mark seen so far in a semicolon file, where either may be meant.
    decimal_mark: Cell<Option<char>>,
}

impl<'a> Rows<'a> {
    /// Finds the row, and the separator, that `score` rates highest as a header; the earliest
    /// wins a tie. `score` also sees the row that follows, and gives 0 to rule a row out.
    pub(super) fn below(
        table: &'a Table,
        score: impl Fn(&StringRecord, Option<&StringRecord>) -> usize,
    ) -> Option<Self> {
        let mut best = (0, 0, 0);
        for separator in SEPARATORS {
            let mut rows = Self::new(table, separator, 0..table.text.len());
            let top: Vec<_> = std::iter::from_fn(|| rows.read().then(|| rows.row.clone()))
                .take(MAX_TITLE_ROWS + 2)
                .collect();
            for (index, row) in top.iter().enumerate().take(MAX_TITLE_ROWS + 1) {
                let score = score(row, top.get(index + 1));
                if score > best.0 {
                    best = (score, separator, index);
                }
            }
        }
        let (1.., separator, index) = best else { return None };
        let mut rows = Self::new(table, separator, 0..table.text.len());
        for _ in 0..=index {
            rows.read();
        }
        rows.header = rows.row.iter().map(|cell| cell.trim().to_owned()).collect();
        Some(rows)
    }

    /// Finds the header that has most of the columns that `is_known` accepts in lower case.
    pub(super) fn with_columns(
        table: &'a Table,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let known = |cell: &&str| is_known(&cell.trim().to_lowercase());
        Self::below(table, |row, _| row.iter().filter(known).count())
            .ok_or_else(|| Self::no_header(table, expected))
    }

    pub(super) fn no_header(table: &Table, expected: &str) -> Error {
        match table.text.lines().find(|line| !line.trim().is_empty()) {
            None => table.error(format!("the table is empty; expected {expected}")),
            Some(line) => table.error(format!(
                "found no header; expected {expected}, but the table starts with {}",
                quoted(line)
            )),
        }
    }

    fn new(table: &'a Table, separator: u8, bytes: Range<usize>) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(&table.text.as_bytes()[bytes.clone()]);
        let (header, row, decimal_mark) = Default::default();
        Self { table, reader, start: bytes.start, separator, header, key: 0, row, decimal_mark }
    }

    /// Divides the rows below the header into at most `most` runs, for as many threads.
    pub(super) fn split(self, most: usize) -> Vec<Self> {
        let text = self.table.text.as_bytes();
        let mut start = self.reader.position().byte() as usize;
        let parts = most.min((text.len() - start) / PART_BYTES);
        // A quoted cell can hold a line end, and all rows must agree on their decimal mark.
        if parts < 2 || self.separator == b';' || text[start..].contains(&b'"') {
            return vec![self];
        }
        let part = |left: usize| {
            let middle = start + (text.len() - start) / left;
            let end = middle + text[middle..].iter().take_while(|&&byte| byte != b'\n').count();
            let bytes = std::mem::replace(&mut start, end)..end;
            let part = Self::new(self.table, self.separator, bytes);
            Self { header: self.header.clone(), key: self.key, ..part }
        };
        (1..=parts).rev().map(part).collect()
    }

    /// Reads the next row that is not blank. Rows of any length from valid text cannot fail.
    #[inline]
    fn read(&mut self) -> bool {
        while self.reader.read_record(&mut self.row).unwrap_or(false) {
            if !trimmed(self.row.as_slice()).is_empty() {
                return true;
            }
        }
        false
    }

    /// Says which column names each row, if that is not the first.
    pub(super) fn keyed_by(self, key: usize) -> Self {
        Self { key, ..self }
    }

    /// Moves to the next row that is no total, and says whether there is one.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        loop {
            if !self.read() {
                return Ok(false);
            }
            let name = self.row.get(self.key).map(trimmed).filter(|name| !name.is_empty());
            let label = name.unwrap_or_else(|| trimmed(&self.row[0]));
            if !is_summary(label) {
                break;
            }
            let label = quoted(label);
            self.table.note(format_args!("the row {label} is skipped; rename it if it is a node"));
        }
        let width = self.header.len();
        match (width..self.row.len()).find(|&column| !self.row[column].trim().is_empty()) {
            None => Ok(true),
            Some(column) => Err(self.error(
                column,
                format!(
                    "the header has only {width} columns; a cell that holds {:?} needs quotes",
                    char::from(self.separator)
                ),
            )),
        }
    }

    pub(super) fn header(&self) -> &[String] {
        &self.header
    }

    /// The column with one of these names, if there is one. Call before the first row is read.
    pub(super) fn column(&self, names: &[&str]) -> Result<Option<usize>, Error> {
        let mut found = (0..self.header.len())
            .filter(|&at| names.iter().any(|name| self.header[at].eq_ignore_ascii_case(name)));
        match (found.next(), found.next()) {
            (_, Some(again)) => Err(self.error(again, format!("a second column of {}", names[0]))),
            (first, None) => Ok(first),
        }
    }

    /// The column with the first of these names that any has, whatever unit follows it.
    pub(super) fn preferred(&self, names: &[&str]) -> Result<Option<usize>, Error> {
        for name in names {
            let mut found = (0..self.header.len()).filter(|&at| stem(&self.header[at]).0 == *name);
            match (found.next(), found.next()) {
                (_, Some(again)) => {
                    return Err(self.error(again, format!("a second column of {name}")));
                }
                (Some(first), None) => return Ok(Some(first)),
                (None, None) => {}
            }
        }
        Ok(None)
    }

    /// The names of the columns that `is_used` refuses.
    pub(super) fn unused(&self, is_used: impl Fn(usize) -> bool) -> Vec<String> {
        let unused =
            (0..self.header.len()).filter(|&at| !is_used(at) && !self.header[at].is_empty());
        unused.map(|at| self.header[at].clone()).collect()
    }

    pub(super) fn note_unused(&self, is_used: impl Fn(usize) -> bool) {
        let unused = self.unused(is_used);
        if !unused.is_empty() {
            self.table.note(format_args!("these columns are not used: {unused:?}"));
        }
    }

    pub(super) fn required(&self, name: &str) -> Result<usize, Error> {
        self.column(&[name])?.ok_or_else(|| self.missing(&format!("a column named {name}")))
    }

    pub(super) fn missing(&self, columns: &str) -> Error {
        self.row_error(format!("the header {} lacks {columns}", quoted(&self.header.join(","))))
    }

    #[inline(always)]
    pub(super) fn cell(&self, column: usize) -> Result<&str, Error> {
        match self.row.get(column) {
            Some(cell) => Ok(trimmed(cell)),
            None => Err(self.error(column, "the row ends before this column")),
        }
    }

    #[inline(always)]
    pub(super) fn name(&self, column: usize) -> Result<&str, Error> {
        match self.cell(column)? {
            "" => Err(self.error(column, "the name is empty")),
            cell => Ok(writer::unguarded(cell)),
        }
    }

    #[inline(always)]
    pub(super) fn number(&self, column: usize) -> Result<f64, Error> {
        let cell = self.cell(column)?;
        let mut parsed = cell.parse::<f64>();
        if self.separator == b';' {
            self.check_decimal_mark(column, cell)?;
            parsed = parsed.or_else(|_| cell.replace(',', ".").parse());
        }
        match parsed {
            Ok(number) if number.abs() <= MAX_MAGNITUDE => Ok(number),
            _ => Err(self.not_a_number(column, cell)),
        }
    }

    /// Whether a cell says that there is no value.
    pub(super) fn is_missing(&self, column: usize) -> Result<bool, Error> {
        let cell = self.cell(column)?;
        let is_spreadsheet_error = cell.starts_with('#') && cell.ends_with('!');
        Ok(is_spreadsheet_error || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)))
    }

    /// A number, unless the cell says that there is none.
    #[inline(always)]
    pub(super) fn reading(&self, column: usize) -> Result<Option<f64>, Error> {
        // Making an error counts lines, so it must not be how a blank is found.
        let is_plain = self.cell(column)?.ends_with(|last: char| last.is_ascii_digit());
        if !is_plain && self.is_missing(column)? { Ok(None) } else { self.number(column).map(Some) }
    }

    /// A number that `is_valid` accepts; `rule` tells the user which those are.
    #[inline]
    pub(super) fn number_where(
        &self,
        column: usize,
        is_valid: impl Fn(f64) -> bool,
        rule: &str,
    ) -> Result<f64, Error> {
        match self.number(column)? {
            number if is_valid(number) => Ok(number),
            number => Err(self.error(column, format!("{rule}, but this is {number}"))),
        }
    }

    fn check_decimal_mark(&self, column: usize, cell: &str) -> Result<(), Error> {
        for mark in cell.chars().filter(|c| matches!(c, '.' | ',')) {
            if self.decimal_mark.replace(Some(mark)).is_some_and(|earlier| earlier != mark) {
                let problem = "numbers here use both '.' and ','; remove thousands separators";
                return Err(self.error(column, format!("{}: {problem}", quoted(cell))));
            }
        }
        Ok(())
    }

    #[cold]
    fn not_a_number(&self, column: usize, cell: &str) -> Error {
        let problem = match cell.parse::<f64>() {
            _ if cell.is_empty() => return self.error(column, "the number is missing"),
            Ok(number) if number.is_finite() => &format!("is beyond {MAX_MAGNITUDE:e}"),
            Ok(_) => "is not a finite number",
            Err(_) if cell.replace(',', "").parse::<f64>().is_ok() => {
                "is not a number; write a decimal point, and no thousands separators"
            }
            Err(_) => "is not a number",
        };
        self.error(column, format!("{} {problem}", quoted(cell)))
    }

    #[cold]
    pub(super) fn error(&self, column: usize, problem: impl Display) -> Error {
        let column = match self.header.get(column).filter(|name| !name.is_empty()) {
            Some(name) => format!("{} ({})", column + 1, quoted(name)),
            None => (column + 1).to_string(),
        };
        Error { column: Some(column), ..self.row_error(problem) }
    }

    fn row_error(&self, problem: impl Display) -> Error {
        // The reader's position of a row lies before the line ends that it skipped to reach it.
        let text = self.table.text.as_bytes();
        let before =
            self.start + self.row.position().map_or(0, |position| position.byte() as usize);
        let skipped = text[before..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        Error { line: Some(line_at(text, before + skipped)), ..self.table.error(problem) }
    }
}

#[inline]
pub(super) fn is_summary(label: &str) -> bool {
    let label = label.strip_suffix(':').unwrap_or(label);
    label.ends_with(|last: char| last.is_ascii_alphabetic())
        && SUMMARIES.iter().any(|word| label.eq_ignore_ascii_case(word))
}

/// The name of a column in lower case, and apart from it the unit of `range_mm` or `time (s)`.
pub(super) fn stem(header: &str) -> (String, Option<String>) {
    let header = header.to_lowercase();
    let bracketed = header.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
    match bracketed.or_else(|| header.rsplit_once('_').filter(|split| UNITS.contains(&split.1))) {
        Some((name, unit)) => (name.trim().to_owned(), Some(unit.trim().to_owned())),
        None => (header, None),
    }
}

#[inline]
fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        [] => text,
        _ => text.trim(),
    }
}

/// A user's text for a message: short, and with control characters spelled out.
pub(super) fn quoted(text: &str) -> String {
    const MAX_CHARACTERS: usize = 60;
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
