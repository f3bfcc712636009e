//! Where tables come from.

use super::output;
use crate::table::{Error, Table};
use std::path::Path;

/// Reads a table with `parse`, and tells the user what that skipped or assumed.
pub(super) fn read<T>(
    path: &Path,
    parse: impl FnOnce(&Table) -> Result<T, Error>,
) -> Result<T, Error> {
    let progress = output::progress("reading", None);
    let table = Table::read(path)?;
    let contents = parse(&table)?;
    drop(progress);
    table.notes().iter().for_each(output::note);
    Ok(contents)
}
