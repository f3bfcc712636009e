//! Writing tables in which names stay text.

use std::io::{self, Write};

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
pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    /// A buffered writer. Call [`finish`](Self::finish) to learn whether all was written.
    pub fn new(sink: W) -> Self {
        Self(csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(sink))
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
        if needs_guard(text) {
            Ok(self.0.write_field(format!("'{text}"))?)
        } else {
            Ok(self.0.write_field(text)?)
        }
    }

    /// Writes the shortest digits that read back as `number`, or an empty cell if it is not finite.
    #[inline]
    pub fn number(&mut self, number: f64) -> io::Result<()> {
        let mut buffer = zmij::Buffer::new();
        let digits = if number.is_finite() { buffer.format_finite(number) } else { "" };
        Ok(self.0.write_field(digits.strip_suffix(".0").unwrap_or(digits))?)
    }

    /// Ends the current row.
    #[inline]
    pub fn end_row(&mut self) -> io::Result<()> {
        Ok(self.0.write_record(None::<&[u8]>)?)
    }

    /// Flushes the table and returns its sink.
    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
