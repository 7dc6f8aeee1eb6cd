//! The names of the scenes, and their points.

use std::f64::consts::TAU;
use std::fmt;
use std::str::FromStr;

use glam::DVec2;
use mapsieve_core::{Error, Result};
use mapsieve_geo::{Position, Rect, WORLD, morton, position};
use rayon::prelude::*;

use super::cities::{City, cities};
use super::towns::Towns;

/// The number of points that share a random stream, so that the scene is the same on any number of threads.
const BLOCK_POINTS: usize = 1 << 16;

pub const ATTRIBUTION: &str = "Synthetic data, placed by GeoNames cities (CC BY 4.0)";

/// The side of the square that [`Pattern::Pixel`] fills: under a pixel up to zoom 17.
const PIXEL_UNITS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Points around real cities, in proportion to their population.
    Points,
    /// Points like [`Self::Points`] that circle their places, and are indexed anew in every frame.
    Moving,
    /// Points spread evenly over the map.
    Uniform,
    /// Points on one spot.
    Pixel,
    Buildings,
}

const PATTERNS: [(&str, Pattern); 5] = [
    ("points", Pattern::Points),
    ("buildings", Pattern::Buildings),
    ("moving", Pattern::Moving),
    ("uniform", Pattern::Uniform),
    ("pixel", Pattern::Pixel),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demo {
    pub pattern: Pattern,
    pub count: u32,
}

impl FromStr for Demo {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = |&(word, pattern)| Some((pattern, name.strip_prefix(&format!("demo:{word}:"))?));
        let (pattern, count) = PATTERNS.iter().find_map(known).ok_or_else(|| {
            let words = PATTERNS.map(|(word, _)| word).join(", ");
            Error::usage("no such scene")
                .with_advice(format!("write demo:KIND:COUNT, such as demo:points:10M (kinds: {words})"))
        })?;
        Ok(Self { pattern, count: mapsieve_core::text::parse_count(count).map_err(Error::usage)? })
    }
}

impl fmt::Display for Demo {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = PATTERNS.iter().find(|(_, pattern)| *pattern == self.pattern).map_or("", |(word, _)| word);
        write!(out, "demo:{word}:{}", mapsieve_core::text::short_count(self.count))
    }
}

impl Demo {
    pub fn points(count: u32) -> Self {
        Self { pattern: Pattern::Points, count }
    }

    pub fn layer(self) -> &'static str {
        if self.pattern == Pattern::Buildings { "buildings" } else { "points" }
    }

    /// Generates the scene's points, in random order.
    pub fn shuffled(self) -> Vec<Position> {
        let generator = PointGenerator::load();
        let mut positions = vec![[0; 2]; self.count as usize];
        let blocks = positions.par_chunks_mut(BLOCK_POINTS).enumerate();
        blocks.for_each(|(block, positions)| generator.scatter(self.pattern, block, positions));
        positions
    }

    pub fn in_morton_order(self) -> Vec<Position> {
        let mut positions = self.shuffled();
        morton::sort(&mut positions);
        positions
    }

    /// Finds the scene's bounds without holding all its points in memory.
    pub fn extent(self) -> Rect {
        if self.pattern == Pattern::Buildings {
            let towns = Towns::new(self.count);
            let extents = (0..towns.len())
                .into_par_iter()
                .filter_map(|town| Some(towns.buildings(town).extent()?.as_written()));
            return extents.map(Rect::of).reduce(|| Rect::EMPTY, Rect::union);
        }
        let generator = PointGenerator::load();
        let count = self.count as usize;
        let block_extent = |block: usize| {
            let mut positions = vec![[0; 2]; BLOCK_POINTS.min(count - block * BLOCK_POINTS)];
            generator.scatter(self.pattern, block, &mut positions);
            Rect::around(&positions)
        };
        let blocks = (0..count.div_ceil(BLOCK_POINTS)).into_par_iter();
        blocks.map(block_extent).reduce(|| Rect::EMPTY, Rect::union)
    }
}

/// The points around one city, in world units.
#[derive(Clone, Copy)]
struct Cluster {
    center: DVec2,
    /// The typical distance of a point from the centre.
    radius: f64,
}

struct PointGenerator {
    clusters: Vec<Cluster>,
    /// The population of each city and all before it.
    running_population: Vec<u64>,
}

impl PointGenerator {
    fn load() -> Self {
        let (mut clusters, mut running_population, mut total) = (Vec::new(), Vec::new(), 0);
        for City { center, population } in cities() {
            let metres = 18.0 * population.powf(0.36);
            total += population as u64;
            clusters.push(Cluster { center: center.to_world(), radius: metres / center.metres_per_unit() });
            running_population.push(total);
        }
        Self { clusters, running_population }
    }

    fn scatter(&self, pattern: Pattern, block: usize, positions: &mut [Position]) {
        let mut random = fastrand::Rng::with_seed((block as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        match pattern {
            Pattern::Uniform => positions.fill_with(|| [random.u32(..), random.u32(..)]),
            Pattern::Pixel => {
                let corner = position(self.clusters[0].center).map(|at| at / PIXEL_UNITS * PIXEL_UNITS);
                positions.fill_with(|| corner.map(|at| at + random.u32(..PIXEL_UNITS)));
            }
            _ => self.scatter_by_population(&mut random, positions),
        }
    }

    fn scatter_by_population(&self, random: &mut fastrand::Rng, positions: &mut [Position]) {
        let total = self.running_population.last().copied().unwrap_or(1);
        for slot in positions {
            let resident = random.u64(..total);
            let Cluster { center, radius } =
                self.clusters[self.running_population.partition_point(|&sum| sum <= resident)];
            // Most people live in town, some in the suburbs, a few in the country.
            let scale = [1.0, 1.0, 1.0, 1.0, 1.0, 2.5, 2.5, 7.0][random.usize(..8)];
            let distance = -radius * scale * ((1.0 - random.f64()) * (1.0 - random.f64())).ln() / 2.0;
            let world = center + DVec2::from_angle(random.f64() * TAU) * distance;
            *slot = position(world.with_x(world.x.rem_euclid(WORLD)));
        }
    }
}

#[cfg(test)]
mod tests {
    use mapsieve_geo::LonLat;

    use super::*;

    #[test]
    fn towns_have_as_many_buildings_as_were_asked_for() {
        for count in [1, 7, 20_000] {
            let towns = Towns::new(count);
            let buildings: usize = (0..towns.len()).map(|town| towns.buildings(town).len()).sum();
            assert_eq!(buildings, count as usize);
        }
    }

    #[test]
    fn the_scene_is_seeded_and_in_morton_order() {
        let demo: Demo = "demo:points:100k".parse().unwrap();
        let mut expected = demo.shuffled();
        expected.sort_by_key(|&at| morton::encode(at));
        assert_eq!(demo.in_morton_order(), expected);
        assert_eq!(demo.extent(), Rect::around(&expected));
    }

    #[test]
    fn points_gather_where_people_live() {
        let positions = Demo::points(100_000).shuffled();
        let near = |lon, lat| {
            let center = LonLat { lon, lat }.to_world();
            positions
                .iter()
                .filter(|at| center.distance(DVec2::new(at[0].into(), at[1].into())) < WORLD / 360.0)
                .count()
        };
        let (shanghai, oslo, pacific) = (near(121.5, 31.2), near(10.7, 59.9), near(-130.0, 0.0));
        assert!(shanghai > 10 * oslo && oslo > 0 && pacific == 0, "{shanghai} {oslo} {pacific}");
    }
}
