//! Tables of anchors, measurements, positions and round-trip times.
//!
//! Columns are found by name, in any order and letter case, below any title rows. Commas,
//! semicolons, tabs and bars all separate cells, and a semicolon file may use decimal commas.
//!
//! ```
//! use hustings::table::Table;
//!
//! let table = Table::from_reader("sites.csv", "Y;X;Node\n2,5;1;oslo\n".as_bytes())?;
//! let sites = table.positions()?;
//! assert_eq!(sites.names, ["oslo"]);
//! assert_eq!(sites.point(0), [1.0, 2.5]);
//! # Ok::<(), hustings::table::Error>(())
//! ```

mod assignment;
mod axes;
mod capacities;
mod epochs;
mod grouping;
mod log_columns;
mod measurements;
mod positions;
mod round_trips;
mod rows;
mod times;
mod writer;

pub use crate::position::{Axes, Measurements, Names, Positions, Quantity};
pub use measurements::{LogFormat, Unit};
pub use positions::Anchors;
pub use round_trips::RoundTrips;
pub use writer::Writer;

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

/// The largest table, which also lets 32 bits number its rows.
const MAX_BYTES: u64 = 4 << 30;

/// The text of a table, and the name by which errors refer to it.
#[derive(Clone, Debug)]
pub struct Table {
    name: String,
    text: String,
    notes: Arc<Mutex<BTreeSet<String>>>,
}

/// A table that says how far apart nodes are, in either of two ways.
#[derive(Clone, Debug, PartialEq)]
pub enum Network {
    /// Where each node is.
    Positions(Positions),
    /// What was measured between pairs of nodes.
    RoundTrips(RoundTrips),
}

impl Network {
    /// The name of each node.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Positions(positions) => &positions.names,
            Self::RoundTrips(times) => &times.names,
        }
    }
}

impl Table {
    /// Reads a file, or standard input if `path` is `-`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::from_reader("standard input", io::stdin().lock());
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Error::new(&name, error))?;
        match file.metadata().map_or(0, |metadata| metadata.len()) {
            size if size > MAX_BYTES => Err(Error::too_large(&name)),
            size => Self::decode(&name, file, Vec::with_capacity(size as usize)),
        }
    }

    /// Reads UTF-8, or UTF-16 that starts with a byte-order mark.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self, Error> {
        Self::decode(name, reader, Vec::new())
    }

    fn decode(name: &str, reader: impl Read, mut bytes: Vec<u8>) -> Result<Self, Error> {
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader)
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::new(name, error))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::too_large(name));
        }
        let text = String::from_utf8(bytes).map_err(|error| Error {
            line: Some(line_at(error.as_bytes(), error.utf8_error().valid_up_to())),
            ..Error::new(name, "this is not UTF-8 text; save the table as \"CSV UTF-8\"")
        })?;
        Ok(Self { name: name.to_owned(), text, notes: Arc::default() })
    }

    /// Reads positions or round-trip times, whichever this is.
    pub fn network(&self) -> Result<Network, Error> {
        if self.is_list_of_pairs() || self.is_matrix() {
            self.round_trips().map(Network::RoundTrips)
        } else {
            self.positions().map(Network::Positions)
        }
    }

    /// What reading has so far skipped, merged or assumed, for the user to check.
    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().expect("no note panics").iter().cloned().collect()
    }

    fn note(&self, note: impl fmt::Display) {
        self.notes.lock().expect("no note panics").insert(format!("{}: {note}", self.name));
    }

    /// Notes how often something happened, if it did.
    fn note_count(&self, count: usize, one: &str, many: &str) {
        match count {
            0 => {}
            1 => self.note(format_args!("1 {one}")),
            _ => self.note(format_args!("{count} {many}")),
        }
    }

    fn error(&self, problem: impl fmt::Display) -> Error {
        Error::new(&self.name, problem)
    }
}

/// The number of the line that holds byte `offset`, whichever way lines end.
fn line_at(text: &[u8], offset: usize) -> usize {
    let ends_line =
        |&at: &usize| text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n');
    1 + (0..offset).filter(ends_line).count()
}

/// Why a table cannot be read, and where.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Error {
    table: String,
    line: Option<usize>,
    column: Option<String>,
    problem: String,
}

impl Error {
    fn new(table: &str, problem: impl fmt::Display) -> Self {
        Self { table: table.to_owned(), line: None, column: None, problem: problem.to_string() }
    }

    fn too_large(table: &str) -> Self {
        Self::new(table, format!("a table may hold at most {} GiB; split it", MAX_BYTES >> 30))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.table)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(column) = &self.column {
            write!(f, ", column {column}")?;
        }
        write!(f, ": {}", self.problem)
    }
}

impl std::error::Error for Error {}
