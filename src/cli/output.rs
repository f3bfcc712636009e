//! Where results go.

use std::io::{self, ErrorKind, Write};

/// Standard output that discards what a closed pipe refuses, so that `hustings check | head`
/// still exits with the verdict's code.
pub(super) fn stdout() -> impl Write {
    Discarding(io::stdout())
}

struct Discarding<W>(W);

fn unless_closed<T>(result: io::Result<T>, discarded: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(discarded),
        other => other,
    }
}

impl<W: Write> Write for Discarding<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}
