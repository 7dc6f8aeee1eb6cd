//! Moves positions from a datum to WGS84.

use glam::{DMat3, DVec3};
use proj4rs::nadgrids::NadGrids;
use proj4rs::transform::Direction;

use super::database::{Datum, Shift};
use super::definition::{DatumSource, Definition, WGS84_AXES};
use super::grids;
use crate::{Bounds, LonLat, shift_to_nearest_longitude};

/// A shift that is known to within this many metres needs no note.
const NEGLIGIBLE_METRES: f64 = 1.0;

#[derive(Debug)]
pub struct DatumShift {
    /// The radii of the datum's ellipsoid.
    axes: [f64; 2],
    /// The first grid that covers a position moves it.
    grids: Vec<NadGrids>,
    /// Otherwise the first of these that covers it does.
    helmerts: Vec<Helmert>,
    /// Whether those cover all of the system's area. As in PROJ, a position outside theirs is moved only then.
    is_covered: bool,
}

/// A small rotation, scaling and translation about the Earth's centre.
#[derive(Debug)]
struct Helmert {
    area: Bounds,
    /// In metres.
    accuracy: f64,
    matrix: DMat3,
    translation: DVec3,
}

impl Helmert {
    fn new([x, y, z, rx, ry, rz, scale]: [f64; 7], area: Bounds, accuracy: f64) -> Self {
        let [rx, ry, rz] = [rx, ry, rz].map(|seconds| (seconds / 3600.0).to_radians());
        let rotation = DMat3::from_cols_array(&[1.0, rz, -ry, -rz, 1.0, rx, ry, -rx, 1.0]);
        Self { area, accuracy, matrix: rotation * (1.0 + scale * 1e-6), translation: DVec3::new(x, y, z) }
    }
}

impl DatumShift {
    /// Returns the shift that a system needs, if any, and a note on its accuracy.
    pub fn of(definition: &Definition) -> Result<(Option<Self>, Option<String>), String> {
        let mut files: Vec<_> = definition.grids.iter().filter_map(|name| grids::find(name)).collect();
        let mut missing = definition.grids.first().filter(|_| files.is_empty());
        let (mut helmerts, area) = (Vec::new(), definition.area.unwrap_or(Bounds::WORLD));
        let mut note = match definition.datum {
            DatumSource::Wgs84 | DatumSource::Registered(Datum { is_wgs84: true, .. }) => None,
            DatumSource::Stated(shift)
                if shift.iter().all(|&value| value == 0.0) && is_modern(definition.axes) =>
            {
                None
            }
            DatumSource::Stated(shift) => {
                helmerts.push(Helmert::new(shift, Bounds::WORLD, 0.0));
                Some(
                    "its datum is shifted by the parameters that it states, so places may be some metres off"
                        .into(),
                )
            }
            DatumSource::Registered(datum) => {
                let grids =
                    datum.shifts.iter().filter(|shift| !shift.grids.is_empty() && shift.area.overlaps(area));
                let find = |shift: &Shift| shift.grids.iter().find_map(|name| grids::in_data_folders(name));
                files.extend(grids.clone().filter_map(find));
                // The grid that covers most of the area is the one to recommend.
                let covered = |shift: &&Shift| samples(area).filter(|&at| shift.area.contains(at)).count();
                let widest = grids.rev().max_by_key(covered).filter(|_| files.is_empty());
                missing = missing.or(widest.map(|shift| &shift.grids[0]));
                let helmert = |shift: &Shift| Some(Helmert::new(shift.helmert?, shift.area, shift.accuracy));
                helmerts.extend(datum.shifts.iter().filter_map(helmert));
                accuracy_note(&helmerts, area, definition.axes)
            }
            DatumSource::Unknown => {
                Some("its datum is not known, so places may be hundreds of metres off".into())
            }
        };
        if let Some(file) = files.first() {
            let outside = note.map(|note| format!("; outside it, {note}")).unwrap_or_default();
            note = Some(format!("its datum is shifted with the grid {}{outside}", file.display()));
        } else if let Some(name) = missing.filter(|_| note.is_some() || !definition.grids.is_empty()) {
            let advice = format!("for better accuracy, put the grid {name} in a folder that PROJ_DATA names");
            note = Some(note.map_or(advice.clone(), |note| format!("{note}; {advice}")));
        }
        let grids = files.iter().map(|file| grids::load(file)).collect::<Result<Vec<_>, _>>()?;
        let is_needed = !grids.is_empty() || !helmerts.is_empty();
        let is_covered = samples(area).all(|at| covering(&helmerts, at).is_some());
        Ok((is_needed.then_some(Self { axes: definition.axes, grids, helmerts, is_covered }), note))
    }

    pub fn apply(&self, at: LonLat) -> LonLat {
        let (lon, lat) = (at.lon.to_radians(), at.lat.to_radians());
        let by_grid =
            self.grids.iter().find_map(|grid| grid.apply_shift(Direction::Forward, lon, lat, 0.0).ok());
        let by_helmert = || {
            let Helmert { matrix, translation, .. } = covering(&self.helmerts, at)
                .or_else(|| nearest(&self.helmerts, at).filter(|_| self.is_covered))?;
            Some(wgs84_angles(*matrix * geocentric(lon, lat, self.axes) + *translation))
        };
        let Some((lon, lat)) = by_grid.map(|(lon, lat, _)| (lon, lat)).or_else(by_helmert) else { return at };
        let (lon, lat) = (lon.to_degrees(), lat.to_degrees());
        if (lon - at.lon).abs() < 180.0 {
            return LonLat { lon, lat };
        }
        LonLat { lon: lon + shift_to_nearest_longitude(lon, at.lon), lat }
    }
}

fn covering(helmerts: &[Helmert], at: LonLat) -> Option<&Helmert> {
    helmerts.iter().find(|helmert| helmert.area.contains(at))
}

fn nearest(helmerts: &[Helmert], at: LonLat) -> Option<&Helmert> {
    let distance = |Helmert { area, .. }: &&Helmert| {
        let (middle, half) = (f64::midpoint(area.west, area.unwrapped_east()), area.width() / 2.0);
        let across = (at.lon + shift_to_nearest_longitude(at.lon, middle) - middle).abs() - half;
        across.max(area.south - at.lat).max(at.lat - area.north)
    };
    helmerts.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

/// Whether an ellipsoid is that of WGS84 or GRS80.
fn is_modern(axes: [f64; 2]) -> bool {
    axes.iter().zip(WGS84_AXES).all(|(a, b)| (a - b).abs() < 1.0)
}

/// Points spread evenly over an area.
fn samples(area: Bounds) -> impl Iterator<Item = LonLat> {
    const STEPS: u32 = 24;
    let share = |step: u32| (f64::from(step) + 0.5) / f64::from(STEPS);
    (0..STEPS * STEPS).map(move |index| LonLat {
        lon: area.west + area.width() * share(index % STEPS),
        lat: area.south + (area.north - area.south) * share(index / STEPS),
    })
}

/// Gives the stated accuracy of the shifts that are used within a system's area.
fn accuracy_note(helmerts: &[Helmert], area: Bounds, axes: [f64; 2]) -> Option<String> {
    let unshifted =
        format!("places may be {} metres off", if is_modern(axes) { "some" } else { "hundreds of" });
    // The area of a shift can be small enough to lie between the samples of the system's.
    let own =
        helmerts.iter().flat_map(|helmert| samples(helmert.area).step_by(25)).filter(|&at| area.contains(at));
    let used: Vec<_> = samples(area).chain(own).map(|at| covering(helmerts, at)).collect();
    let accuracies = || used.iter().flatten().map(|helmert| helmert.accuracy);
    let Some((best, worst)) = accuracies().reduce(f64::min).zip(accuracies().reduce(f64::max)) else {
        return Some(format!("no shift is known for its datum, so {unshifted}"));
    };
    let is_covered = used.iter().all(Option::is_some);
    let is_null = |helmert: &&Helmert| helmert.translation.length() < 3.0 && helmert.accuracy <= 4.0;
    if is_covered && worst < NEGLIGIBLE_METRES || is_modern(axes) && used.iter().flatten().all(is_null) {
        return None;
    }
    let range = if best < worst {
        format!("{best} to {worst} m, depending on the place")
    } else {
        format!("{worst} m")
    };
    let beyond = if is_covered { String::new() } else { format!("; where none are registered, {unshifted}") };
    Some(format!("its datum is shifted by registered parameters, which are accurate to {range}{beyond}"))
}

/// The position, about the Earth's centre, of a point on an ellipsoid.
fn geocentric(lon: f64, lat: f64, [major, minor]: [f64; 2]) -> DVec3 {
    let ((sin_lon, cos_lon), (sin_lat, cos_lat)) = (lon.sin_cos(), lat.sin_cos());
    let (across, up) = (major * cos_lat, minor * sin_lat);
    DVec3::new(major * across * cos_lon, major * across * sin_lon, minor * up)
        / (across * across + up * up).sqrt()
}

/// The longitude and latitude in radians of a position near the surface, by Bowring's formula.
fn wgs84_angles(DVec3 { x, y, z }: DVec3) -> (f64, f64) {
    let [major, minor] = WGS84_AXES;
    let (radius, focal) = ((x * x + y * y).sqrt(), major * major - minor * minor);
    let reduced = glam::DVec2::new(radius * minor, z * major).normalize();
    let cubed = reduced * reduced * reduced;
    (y.atan2(x), (z + focal / minor * cubed.y).atan2(radius - focal / major * cubed.x))
}
