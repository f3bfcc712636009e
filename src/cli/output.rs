//! Where results go.

use super::kind::Kind;
use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use same_file::Handle;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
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

/// Refuses `outputs` that would destroy one of the `inputs`, a file of another kind, or each other.
/// A command calls this before any work, with every file that its flags ask for.
pub(super) fn guard<'a>(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    outputs: impl IntoIterator<Item = (Option<&'a PathBuf>, Kind)>,
) -> anyhow::Result<()> {
    let inputs = Vec::from_iter(inputs);
    let mut claimed = HashMap::new();
    for (path, kind) in outputs {
        let Some(path) = path else { continue };
        let mut check = || {
            let input = inputs.iter().map(AsRef::as_ref).find(|input| is_same_file(input, path));
            if let Some(input) = input {
                bail!("it would replace the input {}", input.display());
            }
            ensure!(!path.is_dir(), "it is a folder");
            if !is_stream(path) {
                let name = kind.name;
                ensure!(
                    !path.exists() || kind.fits(path)?,
                    "it exists and is not {name}, so it is left as it is; choose another name"
                );
                let other = claimed.insert(resolved(path)?, kind).unwrap_or(kind);
                ensure!(other == kind, "it cannot be both {} and {name}", other.name);
            }
            Ok(())
        };
        check().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Only plain files are opened to compare them, since opening a pipe can wait for ever.
fn is_same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

/// Standard output or standard error, if that is redirected to the file at `path`.
fn redirection(path: &Path) -> Option<Handle> {
    let file = path.is_file().then(|| Handle::from_path(path))?.ok()?;
    [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|stream| *stream == file)
}

/// Whether others write to `path` too, or it is a device or a pipe. Such a file is added to.
fn is_stream(path: &Path) -> bool {
    let job_summary = std::env::var_os("GITHUB_STEP_SUMMARY");
    (path.exists() && !path.is_file())
        || job_summary.is_some_and(|summary| is_same_file(summary.as_ref(), path))
        || redirection(path).is_some()
}

/// Without links, so that a rename does not put a plain file in the place of one.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    Ok(path.canonicalize().ok().or_else(in_folder).unwrap_or(path))
}

/// Writes a whole file or, on failure, leaves what was there. `path` has passed the [`guard`].
pub(super) fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let write = if is_stream(path) { append } else { replace };
    write(path, contents.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

fn append(path: &Path, contents: &[u8]) -> io::Result<()> {
    match redirection(path) {
        // Opened again, the file would have a position of its own.
        Some(stream) => stream.as_file().write_all(contents),
        None => File::options().append(true).open(path)?.write_all(contents),
    }
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = resolved(path)?;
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
