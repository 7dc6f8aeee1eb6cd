//! Wall time for one core to turn the coordinates of common grids into degrees.

use std::time::Instant;

use mapsieve_core::{Error, Result};
use mapsieve_geo::{Crs, LonLat};

use crate::check::Check;
use crate::measure::{Measurement, Summary, milliseconds_since, wall_sample};

const MAX_POINTS: u32 = 2_000_000;
const RUNS: usize = 3;

/// The points lie in a square of this many metres round the known one.
const SIDE: f64 = 300_000.0;

/// A grid's code, the name of its figure, a point in it, and where PROJ puts that without grids.
const GRIDS: [(&str, &str, [f64; 2], [f64; 2]); 7] = [
    ("EPSG:32618", "utm_ms", [500_000.0, 4_500_000.0], [-75.000_000_0, 40.650_856_5]),
    ("EPSG:3857", "web_mercator_ms", [1_000_000.0, 6_000_000.0], [8.983_152_8, 47.353_704_7]),
    ("EPSG:27700", "british_ms", [400_000.0, 300_000.0], [-2.001_433_1, 52.597_792_4]),
    ("EPSG:2154", "lambert_93_ms", [700_000.0, 6_600_000.0], [3.000_000_0, 46.500_000_0]),
    ("EPSG:2263", "state_plane_ms", [1_000_000.0, 200_000.0], [-73.943_185_1, 40.715_616_5]),
    ("EPSG:3035", "laea_europe_ms", [4_321_000.0, 3_000_000.0], [10.000_000_0, 50.112_296_6]),
    ("EPSG:28992", "dutch_ms", [150_000.0, 450_000.0], [5.314_330_9, 52.038_305_7]),
];

/// The time is that of the slowest grid.
pub fn reproject(n: u32) -> Result<Measurement> {
    let (n, mut check) = (n.min(MAX_POINTS), Check::Empty);
    let mut figures = Vec::new();
    for (code, figure, [x, y], [lon, lat]) in GRIDS {
        let (crs, mut random) = (code.parse::<Crs>().map_err(Error::malformed)?, fastrand::Rng::with_seed(1));
        let points: Vec<_> =
            (0..n).map(|_| [x, y].map(|middle| middle + (random.f64() - 0.5) * SIDE)).collect();
        let mut run = |_| {
            let start = Instant::now();
            let places: Vec<_> = points.iter().filter_map(|&[x, y]| crs.to_degrees(x, y)).collect();
            let sample = wall_sample(milliseconds_since(start));
            check &= (places.len() == points.len()).into();
            sample
        };
        let samples: Vec<_> = (0..RUNS).map(&mut run).collect();
        check &= crs.to_degrees(x, y).is_some_and(|at| at.metres_to(LonLat { lon, lat }) < 0.1).into();
        figures.push((figure, Summary::of_totals(&samples).map_or(0.0, |time| time.median), samples));
    }
    figures.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut measured = Measurement::new(n, &figures[0].2, check);
    measured.extras.extend(figures.into_iter().map(|(figure, median, _)| (figure, median)));
    Ok(measured)
}
