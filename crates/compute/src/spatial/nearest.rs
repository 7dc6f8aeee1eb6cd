//! Exact nearest neighbours on the sphere.
//!
//! The GPU finds a distance within which `k` points lie, and then every point within a little more
//! than that. The CPU ranks those in `f64`, and widens the search if the `k`th is not inside it.

use std::f64::consts::PI;

use mapsieve_core::Result;
use mapsieve_geo::{Bounds, EARTH_RADIUS, LonLat};
use rayon::prelude::*;

use super::Quadtree;
use super::search::{Region, lookup_shader};
use crate::gpu::{Kernel, gpu_struct};

const CENTERS_PER_SUBMISSION: usize = 1024;

/// The share by which a search is widened to cover the error of the GPU's `f32` arithmetic.
const RELATIVE_SLACK: f64 = 1e-3;

/// The radians by which a search is widened to cover the rounding of two places to positions.
const ROUNDING: f64 = 0.05 / EARTH_RADIUS;

/// A point near a centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its index in the tree's input.
    pub row: u32,
    /// Its great-circle distance; see [`LonLat::metres_to`].
    pub metres: f64,
}

impl Neighbour {
    /// Keeps the `k` nearest, in order; the earlier row wins a tie.
    pub fn keep_nearest(neighbours: &mut Vec<Self>, k: usize) {
        let order = |a: &Self, b: &Self| a.metres.total_cmp(&b.metres).then(a.row.cmp(&b.row));
        if k < neighbours.len() {
            neighbours.select_nth_unstable_by(k, order);
            neighbours.truncate(k);
        }
        neighbours.sort_unstable_by(order);
    }
}

gpu_struct! {
    struct NearestQuery {
        center: [u32; 2],
        k: u32,
        padding: u32,
    }
}

/// A centre as the GPU has it: on the map, where the true one may lie beyond its edge.
struct Anchor {
    position: [u32; 2],
    place: LonLat,
    /// Radians from the true centre.
    displacement: f64,
}

impl Anchor {
    fn new(center: LonLat) -> Self {
        let position = center.wrapped().position();
        let place = LonLat::at(position);
        Self { position, place, displacement: center.metres_to(place) / EARTH_RADIUS }
    }

    fn radians(&self, remoteness: f32) -> f64 {
        2.0 * (f64::from(remoteness) * self.place.lat.to_radians().cos()).min(1.0).sqrt().asin()
    }

    /// Regions that hold every point within `radians` of the true centre.
    fn regions(&self, radians: f64) -> impl Iterator<Item = Region> {
        let reach = (radians + self.displacement + ROUNDING).min(PI);
        let LonLat { lon, lat } = self.place;
        let (south, north) = (lat - reach.to_degrees(), lat + reach.to_degrees());
        let round_a_pole = south <= -90.0 || north >= 90.0;
        let spread = if round_a_pole {
            180.0
        } else {
            (reach.sin() / lat.to_radians().cos()).min(1.0).asin().to_degrees()
        };
        let remoteness =
            ((reach / 2.0).sin().powi(2) / lat.to_radians().cos() * (1.0 + RELATIVE_SLACK)) as f32;
        let rects = Bounds { west: lon - spread, south, east: lon + spread, north }.covering_rects();
        rects.into_iter().map(move |rect| Region {
            low: rect.min,
            high: rect.max,
            center: self.position,
            remoteness,
            is_round: 1,
        })
    }
}

impl Quadtree {
    /// Finds the `k` nearest points of each centre. `place_of` gives a row's coordinates at full precision.
    pub fn nearest(
        &self,
        centers: &[LonLat],
        k: u32,
        place_of: impl Fn(u32) -> LonLat + Sync,
    ) -> Result<Vec<Vec<Neighbour>>> {
        let k = k.min(self.tree.len);
        let mut found = vec![Vec::new(); centers.len()];
        let batches = centers.chunks(CENTERS_PER_SUBMISSION).zip(found.chunks_mut(CENTERS_PER_SUBMISSION));
        for (centers, found) in batches.filter(|_| k > 0) {
            let anchors: Vec<_> = centers.iter().copied().map(Anchor::new).collect();
            let mut open: Vec<_> = self.first_radii(&anchors, k)?.into_iter().enumerate().collect();
            while !open.is_empty() {
                let searches = open.iter().flat_map(|&(query, radians)| {
                    anchors[query].regions(radians).map(move |region| (query, region))
                });
                let (queries, regions): (Vec<_>, Vec<_>) = searches.unzip();
                for (query, rows) in queries.into_iter().zip(self.in_regions(&regions)?) {
                    let measure = |row| Neighbour { row, metres: centers[query].metres_to(place_of(row)) };
                    found[query].par_extend(rows.into_par_iter().with_min_len(4096).map(measure));
                }
                open.retain_mut(|(query, radians)| {
                    let neighbours = &mut found[*query];
                    Neighbour::keep_nearest(neighbours, k as usize);
                    let kth = neighbours
                        .get(k as usize - 1)
                        .map_or(f64::INFINITY, |last| last.metres / EARTH_RADIUS);
                    let widen = kth > *radians && *radians < PI;
                    if widen {
                        neighbours.clear();
                        *radians = kth.min(PI);
                    }
                    widen
                });
            }
        }
        Ok(found)
    }

    fn first_radii(&self, anchors: &[Anchor], k: u32) -> Result<Vec<f64>> {
        let (gpu, count) = (&self.gpu, anchors.len() as u32);
        let centers: Vec<_> =
            anchors.iter().map(|anchor| NearestQuery { center: anchor.position, k, padding: 0 }).collect();
        let (centers, bounds) =
            (gpu.upload("query centres", &centers)?, gpu.storage::<f32>("query bounds", count)?);
        let mut kernel = Kernel::new(gpu, &lookup_shader("spatial/bound_nearest").declare::<NearestQuery>());
        gpu.run(|pass| kernel.run(pass, &self.lookup(&centers, &bounds), count))?;
        let radius = |(anchor, bound): (&Anchor, f32)| {
            anchor.radians(bound) * (1.0 + RELATIVE_SLACK) + anchor.displacement + ROUNDING
        };
        Ok(anchors.iter().zip(gpu.read::<f32>(&bounds, count)?).map(radius).collect())
    }
}
