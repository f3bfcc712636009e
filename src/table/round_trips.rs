//! Round-trip times, as a matrix or as a list of pairs.

use super::axes::{AxisColumns, is_axis};
use super::rows::{Rows, is_summary, quoted, stem};
use super::writer::unguarded;
use super::{Error, Names, Table, capacities};
use csv::StringRecord;

const FROM: &[&str] = &["from", "source", "src"];
const TO: &[&str] = &["to", "destination", "dst", "dest", "target"];
const RTT: &[&str] = &["rtt", "latency", "ping"];

/// Round-trip times between named nodes. Only measured cells take memory.
#[derive(Clone, Debug, PartialEq)]
pub struct RoundTrips {
    /// The nodes, in the order in which the table names them. There is at least one.
    pub names: Vec<String>,
    /// Each node's measured cells off the diagonal, by ascending column.
    rows: Cells,
}

impl RoundTrips {
    /// The cell in row `from` and column `to`, if it was measured. The diagonal is 0.
    pub fn get(&self, from: usize, to: usize) -> Option<f64> {
        let row = &self.rows[from];
        let found = row.binary_search_by_key(&to, |cell| cell.0).ok().map(|at| row[at].1);
        found.or((from == to).then_some(0.0))
    }

    /// The mean of the directions that were measured between two nodes.
    pub fn between(&self, a: usize, b: usize) -> Option<f64> {
        match (self.get(a, b), self.get(b, a)) {
            (Some(there), Some(back)) => Some(there.midpoint(back)),
            (there, back) => there.or(back),
        }
    }

    /// Each pair of nodes that was measured in either direction, once, with the time
    /// [`between`](Self::between) them.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (self.rows.iter().enumerate())
            .flat_map(|(from, row)| row.iter().map(move |cell| (from, cell.0)))
            .filter(|&(from, to)| from < to || self.get(to, from).is_none())
            .filter_map(|(from, to)| Some((from, to, self.between(from, to)?)))
    }
}

/// The header of a matrix names the row below it. A row of times can do so by chance where nodes
/// are numbered, but then it comes later and is no wider.
fn header_score(row: &StringRecord, next: Option<&StringRecord>) -> usize {
    let Some(name) = next.and_then(|next| next.get(0)).map(str::trim) else { return 0 };
    let names_next =
        !name.is_empty() && row.iter().skip(1).any(|cell| cell.trim().eq_ignore_ascii_case(name));
    if names_next { row.iter().skip(1).filter(|cell| !cell.trim().is_empty()).count() } else { 0 }
}

impl Table {
    /// Whether this is a matrix. Numbered positions can look like one from a later row, and
    /// either kind of table can have a node named `x`.
    pub(super) fn is_matrix(&self) -> bool {
        let has_axes = |rows: &Rows| matches!(AxisColumns::find(rows), Ok(Some(_)));
        let positions = Rows::with_columns(self, "", is_axis).ok().filter(has_axes);
        match (Rows::below(self, header_score), positions) {
            (Some(matrix), Some(positions)) => {
                // A trial must leave no notes.
                let trial = || Self { notes: Default::default(), ..self.clone() };
                matrix.header() == positions.header() && trial().read_matrix().is_ok()
            }
            (matrix, _) => matrix.is_some(),
        }
    }

    pub(super) fn is_list_of_pairs(&self) -> bool {
        self.pair_rows().is_some()
    }

    fn pair_rows(&self) -> Option<Rows<'_>> {
        Rows::below(self, |row, _| {
            let has =
                |names: &&[&str]| row.iter().any(|cell| names.contains(&&*stem(cell.trim()).0));
            usize::from([FROM, TO, RTT].iter().all(has))
        })
    }

    pub(super) fn matrix_rows(&self) -> Result<Rows<'_>, Error> {
        let expected = "the columns from, to and rtt, or a matrix with the same node names across \
                        the top and down the side";
        Rows::below(self, header_score).ok_or_else(|| Rows::no_header(self, expected))
    }

    /// Reads `from,to,rtt`, or a matrix with node names across the top and down the side, in any
    /// order. A time that is empty or 0 is unmeasured, and repeats of a pair give their median.
    pub fn round_trips(&self) -> Result<RoundTrips, Error> {
        let (names, mut rows) = match self.pair_rows() {
            Some(rows) => self.read_pairs(rows)?,
            None => self.read_matrix()?,
        };
        if names.is_empty() {
            return Err(self.error("there are no rows below the header"));
        }
        let mut zeros = 0;
        for (from, row) in rows.iter_mut().enumerate() {
            row.retain(|cell| cell.0 != from);
            zeros += row.extract_if(.., |cell| cell.1 == 0.0).count();
            row.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let median = |same: &[(usize, f64)]| {
                (same[0].0, same[same.len() / 2].1.midpoint(same[(same.len() - 1) / 2].1))
            };
            *row = row.chunk_by(|a, b| a.0 == b.0).map(median).collect();
            row.shrink_to_fit();
        }
        self.note_count(
            zeros,
            "zero off the diagonal counts as unmeasured",
            "zeros off the diagonal count as unmeasured",
        );
        Ok(RoundTrips { names: names.to_vec(), rows })
    }

    fn read_pairs(&self, rows: Rows) -> Result<(Names, Cells), Error> {
        let column = |names: &[&str]| rows.preferred(names)?.ok_or_else(|| rows.missing(names[0]));
        let (from, to, rtt) = (column(FROM)?, column(TO)?, column(RTT)?);
        rows.note_unused(|at| [from, to, rtt].contains(&at));
        let (mut rows, mut names, mut cells) =
            (rows.keyed_by(from), Names::default(), Cells::new());
        let mut missing = 0;
        while rows.advance()? {
            let (from, to) = (names.number(rows.name(from)?), names.number(rows.name(to)?));
            cells.resize(names.len(), Vec::new());
            match time(&rows, rtt)? {
                Some(time) => cells[from].push((to, time)),
                None => missing += 1,
            }
        }
        self.note_count(missing, "time is missing, and skipped", "times are missing, and skipped");
        Ok((names, cells))
    }

    fn read_matrix(&self) -> Result<(Names, Cells), Error> {
        let (columns, mut rows) = (self.node_columns()?, self.matrix_rows()?);
        let mut names = Names::default();
        for &column in &columns {
            if !names.insert(unguarded(&rows.header()[column])) {
                return Err(rows.error(column, "this node is listed twice"));
            }
        }
        let mut matrix = vec![None; names.len()];
        while rows.advance()? {
            let name = rows.name(0)?;
            let refuse = |problem| rows.error(0, format!("{} {problem}", quoted(name)));
            let from = names.find(name).ok_or_else(|| {
                match rows.header().iter().any(|column| column.eq_ignore_ascii_case(name)) {
                    true => refuse("differs from its column's name in letter case"),
                    false => refuse("has a row but no column"),
                }
            })?;
            let mut cells = Vec::new();
            for (to, &column) in columns.iter().enumerate() {
                cells.extend(time(&rows, column)?.map(|time| (to, time)));
            }
            if matrix[from].replace(cells).is_some() {
                return Err(refuse("is listed twice"));
            }
        }
        let rowless = (0..names.len()).filter(|&node| matrix[node].is_none());
        let rowless: Vec<_> = rowless.map(|node| &names[node]).collect();
        if !rowless.is_empty() {
            self.note(format_args!("these nodes have a column but no row: {rowless:?}"));
        }
        Ok((names, matrix.into_iter().map(Option::unwrap_or_default).collect()))
    }

    /// The columns of a matrix that are nodes: those that have a row, or else hold mostly times.
    fn node_columns(&self) -> Result<Vec<usize>, Error> {
        let (mut rows, mut listed) = (self.matrix_rows()?, Names::default());
        while rows.advance()? {
            listed.number(rows.name(0)?);
        }
        let (mut rows, mut doubtful) = (self.matrix_rows()?, Vec::new());
        let header = rows.header().to_vec();
        let has_row = |column: usize| listed.find(unguarded(&header[column])).is_some();
        let is_setting =
            |column: usize| capacities::COLUMNS.contains(&&*header[column].to_lowercase());
        let may_be_node = |&at: &usize| !has_row(at) && !is_setting(at) && !is_summary(&header[at]);
        doubtful.extend((1..header.len()).filter(may_be_node).map(|column| (column, 0)));
        while !doubtful.is_empty() && rows.advance()? {
            for (column, lead) in &mut doubtful {
                // A row may well end before a column of remarks.
                if rows.is_missing(*column) == Ok(false) {
                    let is_number = rows.cell(*column)?.replace(',', ".").parse::<f64>().is_ok();
                    *lead += if is_number { 1 } else { -1 };
                }
            }
        }
        let mut columns: Vec<_> = (1..header.len()).filter(|&column| has_row(column)).collect();
        for (column, _) in doubtful.into_iter().filter(|&(_, lead)| lead > 0) {
            if header[column].is_empty() {
                return Err(self.matrix_rows()?.error(column, "the name is empty"));
            }
            columns.push(column);
        }
        columns.sort_unstable();
        rows.note_unused(|at| at == 0 || is_setting(at) || columns.binary_search(&at).is_ok());
        Ok(columns)
    }
}

/// For each node, the times that it measured, each after the node at the other end.
type Cells = Vec<Vec<(usize, f64)>>;

fn time(rows: &Rows, column: usize) -> Result<Option<f64>, Error> {
    match rows.reading(column)? {
        Some(time) if time < 0.0 => Err(rows.error(
            column,
            format!(
                "a time cannot be negative (leave an unmeasured cell empty), but this is {time}"
            ),
        )),
        time => Ok(time),
    }
}
