//! Where results go.

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

/// Standard output that discards what a closed pipe refuses, so that `hustings check | head`
/// still exits with the verdict's code.
pub(super) fn stdout() -> impl Write {
    Discarding(io::stdout())
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub(super) fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes a whole file or, on failure, leaves what was there.
pub(super) fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    replace(path, contents.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A rename would put a plain file in the place of a device, a pipe or a link.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Unlike tempfile's own files, which are private, this one gets the usual permissions.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(contents)?;
    file.persist(&path)?;
    Ok(())
}

/// A bar of `steps` steps, or a spinner without them, that shows `message` on standard error if
/// that is a terminal. It clears itself when dropped.
pub(super) fn progress(message: &str, steps: Option<u64>) -> ProgressBar {
    let (bar, template) = match steps {
        Some(steps) => (ProgressBar::new(steps), "{msg} {wide_bar} {percent}% {elapsed}"),
        None => (ProgressBar::new_spinner(), "{spinner} {msg} {elapsed}"),
    };
    let bar = bar
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_message(message.to_owned())
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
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
