//! Synthetic buildings: rows of houses along winding streets, thinning out from each town's centre.

use std::f64::consts::TAU;

use geo_types::{Coord, Geometry, LineString, Polygon};
use glam::DVec2;
use mapsieve_geo::LonLat;

use super::cities::{City, cities};
use crate::Geometries;

/// The distance from one street to the next, in metres.
const BLOCK: DVec2 = DVec2::new(110.0, 64.0);
const STREET: f64 = 12.0;

/// Every so many streets is an avenue.
const AVENUE_EVERY: i32 = 7;

/// The average number of houses in a block.
const BLOCK_HOUSES: f64 = 9.0;

/// A city within this many degrees of a larger one is a part of it.
const SUBURB_DEGREES: f64 = 0.6;

#[derive(Clone, Copy)]
struct Town {
    center: LonLat,
    buildings: u32,
}

/// The towns of a scene of buildings, the largest first.
pub struct Towns(Vec<Town>);

impl Towns {
    pub fn new(buildings: u32) -> Self {
        let wanted = (f64::from(buildings).sqrt() / 8.0).ceil() as usize;
        let mut chosen: Vec<City> = Vec::new();
        for city @ City { center: LonLat { lon, lat }, .. } in cities() {
            let is_near =
                |other: &City| (other.center.lon - lon).hypot(other.center.lat - lat) < SUBURB_DEGREES;
            if chosen.len() < wanted && !chosen.iter().any(is_near) {
                chosen.push(city);
            }
        }
        let total: f64 = chosen.iter().map(|city| city.population).sum();
        let town = |City { center, population }| Town {
            center,
            buildings: (population / total * f64::from(buildings)) as u32,
        };
        let mut towns: Vec<_> = chosen.into_iter().map(town).collect();
        towns[0].buildings += buildings - towns.iter().map(|town| town.buildings).sum::<u32>();
        Self(towns)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn rows_of(&self, town: usize) -> std::ops::Range<u32> {
        let first = self.0[..town].iter().map(|town| town.buildings).sum();
        first..first + self.0[town].buildings
    }

    pub fn buildings(&self, town: usize) -> Geometries {
        let Town { center, buildings: count } = self.0[town];
        let mut generator = TownGenerator::new(town as u64, count);
        let (origin, metres_per_unit, streets) =
            (center.to_world(), center.metres_per_unit(), generator.streets);
        let footprint = |corners: [DVec2; 4]| {
            let coordinate = |corner: usize| {
                let LonLat { lon, lat } =
                    LonLat::from_world(origin + streets.bend(corners[corner]) / metres_per_unit);
                Coord { x: lon, y: lat }
            };
            let outline = LineString([0, 1, 2, 3, 0].map(coordinate).into());
            Some(Geometry::Polygon(Polygon::new(outline, Vec::new())))
        };
        let houses = (0..).flat_map(ring).flat_map(|block| generator.block(block));
        Geometries::from_geometries(houses.take(count as usize).map(footprint))
    }
}

/// The blocks that are about `step` blocks' widths from the centre.
fn ring(step: i32) -> impl Iterator<Item = [i32; 2]> {
    let rows = (f64::from(step + 1) * BLOCK.x / BLOCK.y) as i32;
    let columns_within = move |row: i32, radius: i32| {
        (f64::from(radius).powi(2) - (f64::from(row) * BLOCK.y / BLOCK.x).powi(2)).max(0.0).sqrt().ceil()
            as i32
    };
    (-rows..=rows).flat_map(move |row| {
        (columns_within(row, step)..columns_within(row, step + 1))
            .flat_map(move |column| [[column, row], [-1 - column, row]])
    })
}

/// Smooth waves of a few lengths, which bend the street grid and shape the town's outline.
#[derive(Clone, Copy)]
struct Streets {
    heading: DVec2,
    waves: [Wave; 6],
}

#[derive(Clone, Copy)]
struct Wave {
    direction: DVec2,
    phase: f64,
}

impl Streets {
    fn wave(&self, index: usize, at: DVec2, length: f64) -> f64 {
        let Wave { direction, phase } = self.waves[index];
        (direction.dot(at) / length * TAU + phase).sin()
    }

    fn bend(&self, at: DVec2) -> DVec2 {
        let sway =
            |first: usize| 45.0 * self.wave(first, at, 1700.0) + 210.0 * self.wave(first + 1, at, 6100.0);
        self.heading.rotate(at + DVec2::new(sway(0), sway(2)))
    }

    /// Smooth noise from about -1 to 1, which changes over a distance of `length`.
    fn noise(&self, at: DVec2, length: f64) -> f64 {
        (0..6).map(|index| self.wave(index, at, length * 0.72_f64.powi(index as i32))).sum::<f64>() / 3.0
    }
}

struct TownGenerator {
    random: fastrand::Rng,
    streets: Streets,
    /// The radius of the built-up core, in metres.
    radius: f64,
}

impl TownGenerator {
    fn new(seed: u64, houses: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(seed + 1);
        let mut turn = || random.f64() * TAU;
        let streets = Streets {
            heading: DVec2::from_angle(turn()),
            waves: [(); 6].map(|()| Wave { direction: DVec2::from_angle(turn()), phase: turn() }),
        };
        let radius = (f64::from(houses) / BLOCK_HOUSES * BLOCK.element_product() / 3.4).sqrt();
        Self { random, streets, radius }
    }

    /// The footprints of a block, before the streets are bent.
    fn block(&mut self, [column, row]: [i32; 2]) -> Vec<[DVec2; 4]> {
        let street_width = |index: i32| if index % AVENUE_EVERY == 0 { 2.2 * STREET } else { STREET };
        let corner = DVec2::new(column.into(), row.into()) * BLOCK;
        let (start, end) = (corner + DVec2::new(street_width(column), street_width(row)), corner + BLOCK);
        let remoteness =
            corner.length() / self.radius * (1.0 + 0.45 * self.streets.noise(corner, 1.6 * self.radius));
        let built = 0.004 + 1.0 / (1.0 + remoteness.powi(5));
        let river = (corner.y + 0.2 * self.radius * self.streets.wave(4, corner, 1.3 * self.radius)).abs()
            < 0.02 * self.radius;
        let is_park = self.streets.noise(corner, 2900.0) > 0.95;
        if river || is_park || self.random.f64() > built.sqrt() {
            return Vec::new();
        }
        let rectangle = |min: DVec2, max: DVec2| [min, min.with_x(max.x), max, min.with_y(max.y)];
        if self.random.f64() < 0.03 + 0.25 * (-8.0 * remoteness).exp() {
            return vec![rectangle(start + 3.0, start + (end - start) * (0.6 + 0.4 * self.random.f64()))];
        }
        let mut houses = Vec::new();
        for (front, inward) in [(start.y, 1.0), (end.y, -1.0)] {
            let mut x = start.x;
            while x + 9.0 < end.x {
                let width = (9.0 + self.random.f64() * (8.0 + 14.0 * built)).min(end.x - x);
                let (setback, depth) = (self.random.f64() * 3.0, 9.0 + self.random.f64() * 6.0);
                if self.random.f64() < built.sqrt() {
                    houses.push(rectangle(
                        DVec2::new(x, front + inward * setback),
                        DVec2::new(x + width, front + inward * (setback + depth)),
                    ));
                }
                x += width + 1.5 + 6.0 * (1.0 - built);
            }
        }
        houses
    }
}
