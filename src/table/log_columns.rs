//! Which columns of a log hold what.

use super::axes::{AxisColumns, is_axis};
use super::rows::{Rows, stem};
use super::{Error, LogFormat, Names, Quantity, Table};

/// The names that a column may have, the documented one first.
pub(super) const NODE: &[&str] = &["node", "tag", "device"];
pub(super) const ANCHOR: &[&str] = &["anchor", "ap", "bssid"];
const TIME: &[&str] = &["time", "timestamp", "datetime", "seconds", "epoch", "ts", "t", "date"];
/// Of several in one log, the first is read.
const QUANTITIES: [(Quantity, &[&str]); 3] = [
    (Quantity::Range, &["range", "distance", "dist"]),
    (Quantity::Pseudorange, &["pseudorange"]),
    (Quantity::Rssi, &["rssi", "rss"]),
];

pub(super) struct Columns {
    /// A log of one node over time need not name it.
    pub(super) node: Option<usize>,
    pub(super) time: Option<usize>,
    pub(super) date: Option<usize>,
    pub(super) sigma: Option<usize>,
    pub(super) readings: Readings,
    /// Unless only the numbers can tell.
    pub(super) quantity: Option<Quantity>,
    /// The anchors' coordinates, unless they have a table of their own.
    pub(super) inline: Option<AxisColumns>,
}

pub(super) enum Readings {
    /// One in each row.
    Long { anchor: usize, value: usize },
    /// Columns, each with the number of its anchor.
    Wide(Vec<(usize, usize)>),
}

impl Columns {
    pub(super) fn find<'a>(
        table: &'a Table,
        anchors: Option<&Names>,
        format: LogFormat,
    ) -> Result<(Self, Rows<'a>), Error> {
        let rows = header(table, anchors)?;
        let (readings, quantity) = match (rows.preferred(ANCHOR)?, anchors) {
            (Some(anchor), _) => long(&rows, anchor, format.quantity)?,
            (None, Some(anchors)) => wide(&rows, anchors, format.quantity)?,
            (None, None) => {
                return Err(rows.missing("a column named anchor, and no table of anchors is given"));
            }
        };
        let values = match &readings {
            Readings::Long { value, .. } => vec![*value],
            Readings::Wide(columns) => columns.iter().map(|column| column.0).collect(),
        };
        if format.unit.is_none() && quantity != Some(Quantity::Rssi) {
            values.iter().try_for_each(|&column| check_unit(&rows, column))?;
        }
        // An anchor may be named `t` or `tag`.
        let other = |names| Ok(rows.preferred(names)?.filter(|column| !values.contains(column)));
        let (node, time, sigma) = (other(NODE)?, other(TIME)?, other(&["sigma"])?);
        let date = other(&["date"])?.filter(|&date| Some(date) != time);
        let wanted = format!("{}, and no table of anchors is given", AxisColumns::EXPECTED);
        let inline = match anchors {
            Some(_) => None,
            None => Some(AxisColumns::find(&rows)?.ok_or_else(|| rows.missing(&wanted))?),
        };

        let is_used = |at| {
            [node, time, date, sigma].contains(&Some(at))
                || values.contains(&at)
                || matches!(readings, Readings::Long { anchor, .. } if anchor == at)
                || inline.as_ref().is_some_and(|inline| inline.columns.contains(&at))
        };
        // Any column that is not understood might be what tells nodes apart.
        let is_understood =
            |at| is_used(at) || quantity_named(&stem(&rows.header()[at]).0).is_some();
        if node.is_none() && (time.is_none() || !rows.unused(is_understood).is_empty()) {
            return Err(rows.missing("a column named node"));
        }
        rows.note_unused(is_used);
        let rows = rows.keyed_by(node.unwrap_or(0));
        Ok((Self { node, time, date, sigma, readings, quantity, inline }, rows))
    }
}

fn header<'a>(table: &'a Table, anchors: Option<&Names>) -> Result<Rows<'a>, Error> {
    let is_known = |cell: &&str| {
        let (cell, name) = (cell.trim(), &*stem(cell.trim()).0);
        [NODE, ANCHOR, TIME, &["sigma"]].iter().any(|names| names.contains(&name))
            || quantity_named(name).is_some()
            || is_axis(name)
            || anchors.is_some_and(|anchors| anchor_column(cell, anchors).is_some())
    };
    let expected = "the columns node, anchor and one of range, pseudorange and rssi";
    Rows::below(table, |row, _| row.iter().filter(is_known).count())
        .ok_or_else(|| Rows::no_header(table, expected))
}

fn quantity_named(name: &str) -> Option<Quantity> {
    QUANTITIES.iter().find(|(_, names)| names.contains(&name)).map(|quantity| quantity.0)
}

fn long(
    rows: &Rows,
    anchor: usize,
    wanted: Option<Quantity>,
) -> Result<(Readings, Option<Quantity>), Error> {
    for (quantity, names) in QUANTITIES {
        if wanted.is_none_or(|wanted| wanted == quantity)
            && let Some(value) = rows.preferred(names)?
        {
            return Ok((Readings::Long { anchor, value }, Some(quantity)));
        }
    }
    let name = wanted.map_or("range, pseudorange or rssi", Quantity::name);
    Err(rows.missing(&format!("a column named {name}")))
}

/// The anchor of a column such as `a`, `a_rssi` or `range a`, and the quantity if it names one.
fn anchor_column(header: &str, anchors: &Names) -> Option<(usize, Option<Quantity>)> {
    const JOINTS: [char; 4] = ['_', ' ', '.', '-'];
    let bare = header.rsplit_once(['(', '[']).map_or(header, |split| split.0.trim());
    let labelled = |(name, label): (&str, &str)| {
        Some((anchors.find(name)?, Some(quantity_named(&label.to_lowercase())?)))
    };
    let plain = anchors.find(header).or_else(|| anchors.find(bare)).map(|anchor| (anchor, None));
    plain
        .or_else(|| labelled(bare.rsplit_once(JOINTS)?))
        .or_else(|| labelled(bare.split_once(JOINTS).map(|(label, name)| (name, label))?))
}

fn wide(
    rows: &Rows,
    anchors: &Names,
    wanted: Option<Quantity>,
) -> Result<(Readings, Option<Quantity>), Error> {
    let found = |(column, name): (usize, &String)| Some((column, anchor_column(name, anchors)?));
    let found: Vec<_> = rows.header().iter().enumerate().filter_map(found).collect();
    let has = |label: &Option<Quantity>| found.iter().any(|(_, (_, other))| other == label);
    let labels = match wanted {
        Some(_) => vec![wanted, None],
        None => {
            vec![Some(Quantity::Range), Some(Quantity::Pseudorange), None, Some(Quantity::Rssi)]
        }
    };
    let Some(label) = labels.into_iter().find(has) else {
        return Err(rows.missing("a column named anchor, or a column for each anchor"));
    };
    let mut columns = Vec::new();
    for &(column, (anchor, _)) in found.iter().filter(|(_, (_, other))| *other == label) {
        if columns.iter().any(|&(_, earlier)| earlier == anchor) {
            return Err(rows.error(column, "this anchor is listed twice"));
        }
        columns.push((column, anchor));
    }
    Ok((Readings::Wide(columns), label.or(wanted)))
}

/// The coordinates state no unit, so only the user knows whether they share that of a header.
fn check_unit(rows: &Rows, column: usize) -> Result<(), Error> {
    match stem(&rows.header()[column]).1 {
        Some(unit) if ["cm", "mm", "km", "ft"].contains(&&*unit) => Err(rows.error(
            column,
            format!("give --unit {unit}, or --unit m if the coordinates are in {unit} too"),
        )),
        _ => Ok(()),
    }
}
