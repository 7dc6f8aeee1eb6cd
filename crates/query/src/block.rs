//! Box and nearest-neighbour search in a block of rows.

use mapsieve_analysis::overlap::{holds, overlaps};
use mapsieve_compute::gpu::{Gpu, GpuOptions};
use mapsieve_compute::spatial::{CPU_WINS_BELOW, KeyBits, Neighbour, Quadtree};
use mapsieve_core::{Error, Result};
use mapsieve_formats::Rows;
use mapsieve_geo::{Bounds, LonLat};
use mapsieve_mesh::place;
use rayon::prelude::*;

const NODE_LEVEL: u32 = 8;

/// A GPU that is opened only once there are enough points to be worth it.
pub struct LazyGpu<'a> {
    options: &'a GpuOptions,
    gpu: Option<Gpu>,
}

impl<'a> LazyGpu<'a> {
    pub fn new(options: &'a GpuOptions) -> Self {
        Self { options, gpu: None }
    }

    fn index(&mut self, coordinates: &[LonLat]) -> Result<Option<Quadtree>> {
        if coordinates.len() < CPU_WINS_BELOW {
            return Ok(None);
        }
        let gpu = match &self.gpu {
            Some(gpu) => gpu,
            None => self.gpu.insert(Gpu::new(self.options)?),
        };
        let positions: Vec<_> = coordinates.par_iter().copied().map(place).collect();
        Quadtree::build(gpu, &positions, KeyBits::Wide, NODE_LEVEL).map(Some)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RowAddress {
    run: u32,
    row: u32,
}

/// The rows nearest to a point, the nearest first.
pub struct Nearest {
    pub rows: Rows,
    pub metres: Vec<f64>,
}

/// The runs of rows that are searched at once.
#[derive(Default)]
pub struct Block {
    runs: Vec<Rows>,
    /// The coordinates of each of `points`.
    coordinates: Vec<LonLat>,
    /// The rows that are single points.
    points: Vec<RowAddress>,
    /// The rows with any other geometry.
    shapes: Vec<RowAddress>,
}

impl Block {
    pub fn push(&mut self, rows: Rows) {
        for row in 0..rows.len() {
            let address = RowAddress { run: self.runs.len() as u32, row: row as u32 };
            if let Some(at) = rows.geometries.point(row) {
                self.coordinates.push(at);
                self.points.push(address);
            } else if rows.geometries.shape(row).is_some() {
                self.shapes.push(address);
            }
        }
        self.runs.push(rows);
    }

    pub fn runs(&self) -> impl Iterator<Item = &Rows> {
        self.runs.iter()
    }

    /// The rows that have any point in the box, edges included.
    pub fn within(&self, bbox: Bounds, gpu: &mut LazyGpu<'_>) -> Result<Vec<Rows>> {
        let candidates = match gpu.index(&self.coordinates)? {
            Some(tree) => tree.in_boxes(&bbox.covering_rects())?.concat(),
            None => (0..self.coordinates.len() as u32).collect(),
        };
        let inside =
            candidates.into_par_iter().filter(|&point| holds(bbox, self.coordinates[point as usize]));
        let touches = |&RowAddress { run, row }: &RowAddress| {
            self.runs[run as usize].geometries.shape(row as usize).is_some_and(|shape| overlaps(bbox, shape))
        };
        let mut found: Vec<_> = inside
            .map(|point| self.points[point as usize])
            .chain(self.shapes.par_iter().copied().filter(touches))
            .collect();
        found.par_sort_unstable();
        let take = |found: &[RowAddress]| {
            let rows: Vec<_> = found.iter().map(|address| address.row).collect();
            self.runs[found[0].run as usize].take(&rows)
        };
        found.par_chunk_by(|a, b| a.run == b.run).map(take).collect()
    }

    /// Finds the `k` rows nearest to `center`.
    pub fn nearest(&self, center: LonLat, k: u32, gpu: &mut LazyGpu<'_>) -> Result<Nearest> {
        if !self.shapes.is_empty() {
            return Err(Error::usage(
                "--nearest measures to single points, but this layer has other geometries",
            ));
        }
        let neighbours = if let Some(tree) = gpu.index(&self.coordinates)? {
            tree.nearest(&[center], k, |point| self.coordinates[point as usize])?.remove(0)
        } else {
            let mut all = (0..)
                .zip(&self.coordinates)
                .map(|(row, &at)| Neighbour { row, metres: center.metres_to(at) })
                .collect();
            Neighbour::keep_nearest(&mut all, k as usize);
            all
        };
        let addresses = neighbours.iter().map(|found| self.points[found.row as usize]);
        let picks: Vec<_> = addresses.map(|RowAddress { run, row }| (run as usize, row as usize)).collect();
        let rows = Rows::interleave(&self.runs().collect::<Vec<_>>(), &picks)?;
        Ok(Nearest { rows, metres: neighbours.iter().map(|found| found.metres).collect() })
    }
}
