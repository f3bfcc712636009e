//! Writing tables in which names stay text.

use std::io::{self, Write};

const BUFFER_BYTES: usize = 1 << 15;

/// Whether a spreadsheet would run this as a formula, once any leading apostrophes are gone.
/// Counting those too makes the guard reversible.
fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// Undoes the guard that [`Writer::text`] adds.
#[inline]
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}

/// Writes CSV cell by cell.
///
/// ```
/// let mut table = hustings::table::Writer::new(Vec::new());
/// table.header(["node", "latency"])?;
/// table.text("=1+1")?;
/// table.number(-2.5)?;
/// table.end_row()?;
/// assert_eq!(table.finish()?, b"node,latency\n'=1+1,-2.5\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Writer<W: Write> {
    sink: W,
    /// Every cell here is followed by a comma, or by the end of its row.
    buffer: Vec<u8>,
    /// Only text can need quotes, so numbers bypass this.
    dialect: csv_core::Writer,
}

impl<W: Write> Writer<W> {
    /// A buffered writer. Call [`finish`](Self::finish) to write the last of the table.
    pub fn new(sink: W) -> Self {
        Self { sink, buffer: Vec::new(), dialect: csv_core::Writer::new() }
    }

    /// Writes a whole row of text.
    pub fn header(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        names.into_iter().try_for_each(|name| self.text(name.as_ref()))?;
        self.end_row()
    }

    /// Writes text. What a spreadsheet would run as a formula gets a leading apostrophe, which
    /// [`Table`](super::Table) removes again.
    #[inline]
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        let is_quoted = self.dialect.should_quote(text.as_bytes());
        self.buffer.extend(is_quoted.then_some(b'"'));
        self.buffer.extend(needs_guard(text).then_some(b'\''));
        if is_quoted {
            let start = self.buffer.len();
            self.buffer.resize(start + 2 * text.len(), 0);
            let written =
                csv_core::quote(text.as_bytes(), &mut self.buffer[start..], b'"', b'"', true).2;
            self.buffer.truncate(start + written);
            return self.cell(b"\"");
        }
        self.cell(text.as_bytes())
    }

    #[inline]
    fn cell(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !bytes.is_empty() {
            self.buffer.extend_from_slice(bytes);
        }
        self.buffer.push(b',');
        Ok(())
    }

    /// Writes the shortest digits that read back as `number`, or an empty cell if it is not finite.
    #[inline]
    pub fn number(&mut self, number: f64) -> io::Result<()> {
        let mut buffer = zmij::Buffer::new();
        let digits = if number.is_finite() { buffer.format_finite(number) } else { "" };
        self.cell(digits.strip_suffix(".0").unwrap_or(digits).as_bytes())
    }

    /// Writes a number with at most this many decimals, or an empty cell.
    #[inline]
    pub fn rounded(&mut self, number: Option<f64>, decimals: u8) -> io::Result<()> {
        let Some(number) = number else { return self.cell(b"") };
        let scale = 10_u64.saturating_pow(decimals.into());
        let scaled = number.abs() * scale as f64 + 0.5;
        if decimals > 18 || scaled >= 1e18 || scaled.is_nan() {
            return self.number(number);
        }
        let (units, mut digits) = (scaled as u64, itoa::Buffer::new());
        self.buffer.extend((number < 0.0 && units > 0).then_some(b'-'));
        self.buffer.extend_from_slice(digits.format(units / scale).as_bytes());
        // A leading 1 keeps the fraction's zeros, and then makes way for the point.
        let point = self.buffer.len();
        self.buffer.extend_from_slice(digits.format(scale + units % scale).as_bytes());
        self.buffer[point] = b'.';
        while self.buffer.pop_if(|last| *last == b'0').is_some() {}
        self.buffer.pop_if(|last| *last == b'.');
        self.cell(b"")
    }

    /// Ends the current row.
    #[inline]
    pub fn end_row(&mut self) -> io::Result<()> {
        self.buffer.pop_if(|last| *last == b',');
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER_BYTES {
            self.sink.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// Flushes the table and returns its sink.
    pub fn finish(mut self) -> io::Result<W> {
        self.sink.write_all(&self.buffer)?;
        self.sink.flush()?;
        Ok(self.sink)
    }
}
