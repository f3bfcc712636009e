//! Which columns hold coordinates.

use super::{Axes, Error, rows::Rows};

const LATITUDE: &[&str] = &["lat", "latitude"];
const LONGITUDE: &[&str] = &["lon", "longitude", "lng", "long"];
const ALTITUDE: &[&str] = &["alt", "altitude", "elevation", "height"];
const LETTERS: [&str; 6] = ["x", "y", "z", "w", "v", "u"];
const NUMBERED: [&str; 3] = ["x", "d", "dim"];

/// Where a Cartesian axis of this lower-case name sorts, if the name is one.
fn rank(name: &str) -> Option<usize> {
    LETTERS.iter().position(|&letter| letter == name).or_else(|| {
        let number = |prefix: &&str| name.strip_prefix(prefix)?.parse::<u8>().ok();
        NUMBERED.iter().find_map(number).map(|number| LETTERS.len() + usize::from(number))
    })
}

pub(super) fn is_axis(name: &str) -> bool {
    rank(name).is_some() || LATITUDE.contains(&name) || LONGITUDE.contains(&name)
}

/// The coordinate columns of one table.
pub(super) struct AxisColumns {
    pub(super) axes: Axes,
    pub(super) columns: Vec<usize>,
}

impl AxisColumns {
    pub(super) const EXPECTED: &str = "the columns x,y[,z,...] or lat,lon[,alt]";

    pub(super) fn find(rows: &Rows) -> Result<Option<Self>, Error> {
        match (Self::cartesian(rows)?, Self::geographic(rows)?) {
            (Some(_), Some(geographic)) => {
                Err(rows
                    .error(geographic.columns[0], "there are both x,y and lat,lon; keep one pair"))
            }
            (cartesian, geographic) => Ok(cartesian.or(geographic)),
        }
    }

    fn cartesian(rows: &Rows) -> Result<Option<Self>, Error> {
        let mut names: Vec<_> = rows.header().iter().map(|name| name.to_lowercase()).collect();
        names.retain(|name| rank(name).is_some());
        // Without z, a column such as `v` or `d1` is something other than a further axis.
        let has = |names: &[String], axis: &str| names.iter().any(|name| name == axis);
        if has(&names, "x") || has(&names, "y") {
            rows.required("x")?;
            rows.required("y")?;
            if !has(&names, "z") {
                names.retain(|name| name == "x" || name == "y");
            }
        } else if has(&names, "x1") {
            names.retain(|name| name.starts_with('x'));
        } else {
            return Ok(None);
        }
        names.sort_by_key(|name| rank(name));
        let columns = names.iter().map(|name| rows.required(name)).collect::<Result<_, _>>()?;
        Ok(Some(Self { axes: Axes::Cartesian(names), columns }))
    }

    fn geographic(rows: &Rows) -> Result<Option<Self>, Error> {
        let mut columns = match (rows.column(LATITUDE)?, rows.column(LONGITUDE)?) {
            (Some(latitude), Some(longitude)) => vec![latitude, longitude],
            (None, None) => return Ok(None),
            _ => return Err(rows.missing("one of lat and lon")),
        };
        columns.extend(rows.column(ALTITUDE)?);
        Ok(Some(Self { axes: Axes::Geographic { altitude: columns.len() == 3 }, columns }))
    }

    /// Appends the point in the current row.
    pub(super) fn read(&self, rows: &Rows, coordinates: &mut Vec<f64>) -> Result<(), Error> {
        let is_geographic = matches!(self.axes, Axes::Geographic { .. });
        for (axis, &column) in self.columns.iter().enumerate() {
            coordinates.push(match axis {
                0 if is_geographic => {
                    rows.number_where(column, |lat| lat.abs() <= 90.0, "latitude is -90 to 90")?
                }
                1 if is_geographic => {
                    let is_valid = |lon| (-180.0..=360.0).contains(&lon);
                    rows.number_where(column, is_valid, "longitude is -180 to 360")?
                }
                _ => rows.number(column)?,
            });
        }
        Ok(())
    }
}
