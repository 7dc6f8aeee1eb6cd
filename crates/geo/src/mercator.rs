//! The Web Mercator projection.

use std::f64::consts::TAU;
use std::str::FromStr;
use std::sync::LazyLock;

use glam::DVec2;

/// World units to a side of the map. A unit is 9 mm at the equator.
pub const WORLD: f64 = 4_294_967_296.0;

/// The Earth's mean radius, in metres.
pub const EARTH_RADIUS: f64 = 6_371_008.8;

const MAX_LATITUDE: f64 = 85.051_128_779_806_59;
const EQUATOR_METRES: f64 = 40_075_016.686;

/// A world coordinate in fixed point. `u32::MAX` stands for the eastern or southern edge.
pub type Position = [u32; 2];

/// Rounds a world coordinate, clamping it to the map: +180° never becomes -180°.
#[inline]
pub fn position(world: DVec2) -> Position {
    [(world.x + 0.5) as u32, (world.y + 0.5) as u32]
}

/// A table of cubics covers the latitudes up to this one, in so many steps to a degree.
const TABLE_LATITUDE: i32 = 80;
const TABLE_STEPS: i32 = 32;

/// World units by which the table may err.
const TABLE_ERROR: f64 = 0.002;

/// Taylor's coefficients of a world's y at each step. They take a fifth of the time of a sine and a logarithm.
static CUBICS: LazyLock<Vec<[f64; 4]>> = LazyLock::new(|| {
    let cubic = |step: i32| {
        let lat = f64::from(step) / f64::from(TABLE_STEPS);
        let (secant, tangent) = (lat.to_radians().cos().recip(), lat.to_radians().tan());
        let scaled = |derivative: f64, order: i32| {
            -WORLD / TAU * derivative * (TAU / 360.0 / f64::from(TABLE_STEPS)).powi(order)
        };
        let third = secant * (secant * secant + tangent * tangent);
        [
            LonLat { lon: 0.0, lat }.to_world().y,
            scaled(secant, 1),
            scaled(secant * tangent / 2.0, 2),
            scaled(third / 6.0, 3),
        ]
    };
    (-TABLE_LATITUDE * TABLE_STEPS..=TABLE_LATITUDE * TABLE_STEPS).map(cubic).collect()
});

/// The y of a latitude's position, unless the table lacks it or cannot tell which way it rounds.
#[inline]
fn rounded_northing(lat: f64) -> Option<u32> {
    // Adding this rounds a number to a whole one, which is then in the low bits. That is far quicker than a cast.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let steps = lat * f64::from(TABLE_STEPS);
    let nearest = steps + ROUNDER;
    let index = nearest.to_bits().wrapping_sub((ROUNDER - f64::from(TABLE_LATITUDE * TABLE_STEPS)).to_bits());
    let (&[y, first, second, third], rest) = (CUBICS.get(index as usize)?, steps - (nearest - ROUNDER));
    let y = (y + first * rest) + rest * rest * (second + third * rest);
    let whole = y + ROUNDER;
    ((y - (whole - ROUNDER)).abs() < 0.5 - TABLE_ERROR).then_some(whole.to_bits() as u32)
}

/// A place in WGS84 degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LonLat {
    /// Degrees east.
    pub lon: f64,
    /// Degrees north.
    pub lat: f64,
}

impl LonLat {
    /// The nearest position on the map, which ends at ±180° and ±85.0511°.
    #[must_use]
    #[inline]
    pub fn position(self) -> [u32; 2] {
        #[cold]
        fn by_formula(lat: f64) -> u32 {
            position(LonLat { lon: 0.0, lat }.to_world())[1]
        }
        let y = rounded_northing(self.lat).unwrap_or_else(|| by_formula(self.lat));
        [((self.lon / 360.0 + 0.5) * WORLD + 0.5) as u32, y]
    }

    pub fn at(position: Position) -> Self {
        Self::from_world(glam::UVec2::from(position).as_dvec2())
    }

    /// The great-circle distance on a sphere of the Earth's mean radius, 6,371,008.8 m.
    #[must_use]
    pub fn metres_to(self, other: Self) -> f64 {
        let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let cosines = self.lat.to_radians().cos() * other.lat.to_radians().cos();
        let of_angle = haversine(other.lat - self.lat) + cosines * haversine(other.lon - self.lon);
        2.0 * EARTH_RADIUS * of_angle.clamp(0.0, 1.0).sqrt().asin()
    }

    pub fn to_world(self) -> DVec2 {
        let sine = self.lat.clamp(-MAX_LATITUDE, MAX_LATITUDE).to_radians().sin();
        let northing = 0.5 * ((1.0 + sine) / (1.0 - sine)).ln();
        DVec2::new(self.lon / 360.0 + 0.5, 0.5 - northing / TAU) * WORLD
    }

    pub fn from_world(world: DVec2) -> Self {
        let unit = world / WORLD;
        let lat = ((0.5 - unit.y) * TAU).sinh().atan().to_degrees();
        Self { lon: (unit.x - 0.5) * 360.0, lat }
    }

    /// The same place with its longitude in -180..180.
    pub fn wrapped(self) -> Self {
        Self { lon: (self.lon + 180.0).rem_euclid(360.0) - 180.0, ..self }
    }

    pub fn metres_per_unit(self) -> f64 {
        EQUATOR_METRES * self.lat.to_radians().cos() / WORLD
    }
}

impl FromStr for LonLat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let [lon, lat] = numbers(text).ok_or("expected LON,LAT, such as 11.25,43.77")?;
        if lon.abs() > 360.0 || lat.abs() > 90.0 {
            return Err("longitude comes first, and latitude lies between -90 and 90".into());
        }
        Ok(Self { lon, lat })
    }
}

/// Parses exactly `N` finite numbers between commas.
pub(super) fn numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
    let parse = |part: &str| part.trim().parse().ok().filter(|number: &f64| number.is_finite());
    text.split(',').map(parse).collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_corners_of_the_map_stay_apart() {
        let corner = |lon, lat| position(LonLat { lon, lat }.to_world());
        assert_eq!(corner(-180.0, 90.0), [0, 0]);
        assert_eq!(corner(180.0, -90.0), [u32::MAX, u32::MAX]);
        assert_eq!(corner(0.0, 0.0), [1 << 31, 1 << 31]);
    }

    #[test]
    fn the_table_gives_the_positions_of_the_formula() {
        for step in 0..2_000_000 {
            let place = LonLat {
                lon: f64::from(step) * 1.8e-4 - 180.0,
                lat: f64::from(step) * 8.999_999_7e-5 - 90.0,
            };
            assert_eq!(place.position(), position(place.to_world()), "{place:?}");
        }
    }

    #[test]
    fn projection_matches_epsg_3857_and_inverts() {
        let place = LonLat { lon: 10.0, lat: 45.0 };
        let metres = (place.to_world() / WORLD - 0.5) * EQUATOR_METRES;
        assert!(metres.abs_diff_eq(DVec2::new(1_113_194.908, -5_621_521.486), 0.01));
        let back = LonLat::from_world(place.to_world());
        assert!((back.lon - 10.0).abs() + (back.lat - 45.0).abs() < 1e-12);
    }
}
