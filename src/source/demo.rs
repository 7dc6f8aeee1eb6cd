//! Seeded synthetic scenes.

use std::f64::consts::TAU;
use std::str::FromStr;

use glam::DVec2;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::geo::{LonLat, Position, Rect, WORLD, morton, position};

/// Longitude, latitude and population as little-endian `f32`, the most populous city first.
const CITIES: &[u8] = include_bytes!("../../assets/cities.bin");

/// Points to a random stream, so that the scene is the same on any number of threads.
const BLOCK: usize = 1 << 16;

pub const ATTRIBUTION: &str = "Synthetic points round GeoNames cities (CC BY 4.0)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demo {
    pub count: u32,
    /// The points circle their places, and are indexed anew in every frame.
    pub moving: bool,
}

impl FromStr for Demo {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let moving = name.strip_prefix("demo:moving:");
        let count = moving.or(name.strip_prefix("demo:points:"));
        let count =
            count.ok_or(Error::Usage("no such scene; try demo:points:10M or demo:moving:1M".into()))?;
        Ok(Self { count: crate::text::parse_count(count).map_err(Error::Usage)?, moving: moving.is_some() })
    }
}

impl Demo {
    pub const LAYER: &str = "points";

    pub fn points(count: u32) -> Self {
        Self { count, moving: false }
    }

    /// The scene's points in the order in which they are drawn by lot.
    pub fn shuffled(self) -> Vec<Position> {
        let cities = Cities::load();
        let mut positions = vec![[0; 2]; self.count as usize];
        positions
            .par_chunks_mut(BLOCK)
            .enumerate()
            .for_each(|(block, positions)| cities.scatter(block, positions));
        positions
    }

    pub fn in_morton_order(self) -> Vec<Position> {
        let mut positions = self.shuffled();
        let as_key = |[low, high]: Position| u64::from(high) << 32 | u64::from(low);
        positions.par_iter_mut().for_each(|at| *at = bytemuck::cast::<u64, Position>(morton::encode(*at)));
        positions.par_sort_unstable_by_key(|&key| as_key(key));
        positions.par_iter_mut().for_each(|key| *key = morton::decode(as_key(*key)));
        positions
    }

    /// Takes no memory for the points.
    pub fn extent(self) -> Rect {
        let cities = Cities::load();
        let count = self.count as usize;
        let block_extent = |block: usize| {
            let mut positions = vec![[0; 2]; BLOCK.min(count - block * BLOCK)];
            cities.scatter(block, &mut positions);
            Rect::around(&positions)
        };
        (0..count.div_ceil(BLOCK)).into_par_iter().map(block_extent).reduce(|| Rect::EMPTY, Rect::union)
    }
}

struct Cities {
    /// Centre and typical distance from it, in world units.
    places: Vec<(DVec2, f64)>,
    /// The population of each city and all before it.
    running_population: Vec<u64>,
}

impl Cities {
    fn load() -> Self {
        let mut cities = Self { places: Vec::new(), running_population: Vec::new() };
        let mut total = 0;
        for record in CITIES.as_chunks::<4>().0.as_chunks::<3>().0 {
            let [lon, lat, population] = record.map(|bytes| f64::from(f32::from_le_bytes(bytes)));
            let place = LonLat { lon, lat };
            let metres = 18.0 * population.powf(0.36);
            total += population as u64;
            cities.places.push((place.to_world(), metres / place.metres_per_unit()));
            cities.running_population.push(total);
        }
        cities
    }

    fn scatter(&self, block: usize, positions: &mut [Position]) {
        let mut random = fastrand::Rng::with_seed((block as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let total = self.running_population.last().copied().unwrap_or(1);
        for slot in positions {
            let resident = random.u64(..total);
            let (center, spread) =
                self.places[self.running_population.partition_point(|&sum| sum <= resident)];
            // Most people live in town, some in the suburbs, a few in the country.
            let reach = [1.0, 1.0, 1.0, 1.0, 1.0, 2.5, 2.5, 7.0][random.usize(..8)];
            let distance = -spread * reach * ((1.0 - random.f64()) * (1.0 - random.f64())).ln() / 2.0;
            let world = center + DVec2::from_angle(random.f64() * TAU) * distance;
            *slot = position(world.with_x(world.x.rem_euclid(WORLD)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
