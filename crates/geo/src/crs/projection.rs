//! Inverts a map projection.
//!
//! The exact formulas take several hundred nanoseconds. So the plane is cut into fixed cells, and a cell that is
//! used gets a polynomial, which is checked against the formulas. A point's result depends on nothing but the point.

use std::array::from_fn;
use std::sync::OnceLock;

use glam::DVec2;
use proj4rs::Proj;

use crate::LonLat;

const CELL_METRES: f64 = 131_072.0;

/// The cells along each axis. They cover all of Web Mercator.
const CELLS: usize = 320;

/// Where a cell is sampled along each axis: Chebyshev's points, including the edges.
const NODES: [f64; 6] = [0.0, 0.095_491_5, 0.345_491_5, 0.654_508_5, 0.904_508_5, 1.0];

/// The degrees by which a polynomial may differ from the formulas, which is a tenth of a millimetre.
const TOLERANCE: f64 = 1e-9;

/// Coefficients in Newton's form over [`NODES`], for y and within that for x.
type Polynomial = [[DVec2; 6]; 6];

/// A cell has no polynomial if it holds a pole, the antimeridian or the edge of the map.
type Row = Box<[OnceLock<Option<Box<Polynomial>>>]>;

#[derive(Debug)]
pub struct Projection {
    projected: Proj,
    geographic: Proj,
    /// The corner of the first cell.
    corner: DVec2,
    rows: Box<[OnceLock<Row>]>,
}

impl Projection {
    /// Takes a PROJ string without datum and unit, and the radii of the ellipsoid.
    pub fn new(text: &str, [major, minor]: [f64; 2]) -> Result<Self, String> {
        let parse = |text: &str| {
            Proj::from_proj_string(text).map_err(|cause| match cause {
                proj4rs::errors::Error::ProjectionNotFound => "its projection is not supported".to_string(),
                cause => cause.to_string(),
            })
        };
        let projected = parse(&format!("{text} +a={major} +b={minor}"))?;
        if !projected.has_inverse() {
            return Err("its projection cannot be inverted".into());
        }
        let origin = DVec2::new(projected.false_easting(), projected.false_northing());
        let corner = origin - CELL_METRES * (CELLS / 2) as f64;
        Ok(Self { projected, geographic: parse("+proj=longlat")?, corner, rows: empty_cells() })
    }

    /// Turns metres into degrees on the projection's own datum.
    pub fn inverse(&self, x: f64, y: f64) -> Option<LonLat> {
        let place = (DVec2::new(x, y) - self.corner) / CELL_METRES;
        let (column, row) = (place.x as usize, place.y as usize);
        let cell = DVec2::new(column as f64, row as f64);
        let is_covered = place.x >= 0.0 && place.y >= 0.0 && column < CELLS && row < CELLS;
        let polynomial = is_covered
            .then(|| self.rows[row].get_or_init(empty_cells)[column].get_or_init(|| self.fit(cell)));
        let at = match polynomial {
            Some(Some(polynomial)) => evaluate(polynomial, place - cell),
            _ => self.exact(DVec2::new(x, y))?,
        };
        Some(LonLat { lon: at.x, lat: at.y })
    }

    pub(super) fn exact(&self, at: DVec2) -> Option<DVec2> {
        if !at.is_finite() {
            return None;
        }
        let (lon, lat) =
            proj4rs::adaptors::transform_xy(&self.projected, &self.geographic, at.x, at.y).ok()?;
        Some(DVec2::new(lon.to_degrees(), lat.to_degrees()))
    }

    fn fit(&self, cell: DVec2) -> Option<Box<Polynomial>> {
        let exact =
            |within: DVec2| self.exact(self.corner + (cell + within) * CELL_METRES).unwrap_or(DVec2::NAN);
        let rows = NODES.map(|y| differences(NODES.map(|x| exact(DVec2::new(x, y)))));
        let columns: Polynomial = from_fn(|x| differences(rows.map(|row| row[x])));
        let polynomial = from_fn(|y| columns.map(|column| column[y]));
        let between = [0.03, 0.5, 0.97];
        let mut checks = between.into_iter().flat_map(|x| between.map(|y| DVec2::new(x, y)));
        checks
            .all(|at| evaluate(&polynomial, at).distance(exact(at)) < TOLERANCE)
            .then(|| Box::new(polynomial))
    }
}

fn empty_cells<T>() -> Box<[OnceLock<T>]> {
    (0..CELLS).map(|_| OnceLock::new()).collect()
}

/// Turns the values at [`NODES`] into Newton's divided differences.
fn differences(mut values: [DVec2; 6]) -> [DVec2; 6] {
    for order in 1..6 {
        for index in (order..6).rev() {
            values[index] = (values[index] - values[index - 1]) / (NODES[index] - NODES[index - order]);
        }
    }
    values
}

fn evaluate(polynomial: &Polynomial, at: DVec2) -> DVec2 {
    let along =
        |terms: &[DVec2; 6], at: f64| (0..5).rev().fold(terms[5], |sum, n| sum * (at - NODES[n]) + terms[n]);
    along(&from_fn(|row| along(&polynomial[row], at.x)), at.y)
}
