//! Answering a question for some runs of rows.

use mapsieve_analysis::overlap::{holds, overlaps};
use mapsieve_compute::gpu::{Gpu, GpuOptions};
use mapsieve_compute::spatial::{CPU_WINS_BELOW, KeyBits, Neighbour, Quadtree};
use mapsieve_core::{Error, Result};
use mapsieve_formats::Rows;
use mapsieve_geo::{Bounds, LonLat};
use mapsieve_mesh::place;
use rayon::prelude::*;

const NODE_LEVEL: u32 = 8;

/// Opened only once there are enough points to be worth it.
pub struct Device<'a> {
    options: &'a GpuOptions,
    gpu: Option<Gpu>,
}

impl<'a> Device<'a> {
    pub fn new(options: &'a GpuOptions) -> Self {
        Self { options, gpu: None }
    }

    fn index(&mut self, places: &[LonLat]) -> Result<Option<Quadtree>> {
        if places.len() < CPU_WINS_BELOW {
            return Ok(None);
        }
        let gpu = match &self.gpu {
            Some(gpu) => gpu,
            None => self.gpu.insert(Gpu::new(self.options)?),
        };
        let positions: Vec<_> = places.par_iter().copied().map(place).collect();
        Quadtree::build(gpu, &positions, KeyBits::Wide, NODE_LEVEL).map(Some)
    }
}

#[derive(Default)]
pub struct Block {
    runs: Vec<Rows>,
    /// The single points, and the run and row of each.
    places: Vec<LonLat>,
    points: Vec<[u32; 2]>,
    /// The run and row of every other geometry.
    shapes: Vec<[u32; 2]>,
}

impl Block {
    pub fn push(&mut self, rows: Rows) {
        for row in 0..rows.len() {
            let address = [self.runs.len() as u32, row as u32];
            if let Some(place) = rows.geometries.point(row) {
                self.places.push(place);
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
    pub fn within(&self, bbox: Bounds, device: &mut Device<'_>) -> Result<Vec<Rows>> {
        let candidates = match device.index(&self.places)? {
            Some(tree) => tree.in_boxes(&bbox.covering_rects())?.concat(),
            None => (0..self.places.len() as u32).collect(),
        };
        let inside = candidates.into_par_iter().filter(|&point| holds(bbox, self.places[point as usize]));
        let touches = |&[run, row]: &[u32; 2]| {
            self.runs[run as usize].geometries.shape(row as usize).is_some_and(|shape| overlaps(bbox, shape))
        };
        let mut found: Vec<_> = inside
            .map(|point| self.points[point as usize])
            .chain(self.shapes.par_iter().copied().filter(touches))
            .collect();
        found.par_sort_unstable();
        let take = |found: &[[u32; 2]]| {
            self.runs[found[0][0] as usize].take(&found.iter().map(|address| address[1]).collect::<Vec<_>>())
        };
        found.par_chunk_by(|a, b| a[0] == b[0]).map(take).collect()
    }

    /// The `k` nearest rows, and their distances.
    pub fn nearest(&self, center: LonLat, k: u32, device: &mut Device<'_>) -> Result<(Rows, Vec<f64>)> {
        if !self.shapes.is_empty() {
            return Err(Error::usage(
                "--nearest measures to single points, but this layer has other geometries",
            ));
        }
        let neighbours = if let Some(tree) = device.index(&self.places)? {
            tree.nearest(&[center], k, |point| self.places[point as usize])?.remove(0)
        } else {
            let mut all = (0..)
                .zip(&self.places)
                .map(|(row, &place)| Neighbour { row, metres: center.metres_to(place) })
                .collect();
            Neighbour::keep_nearest(&mut all, k as usize);
            all
        };
        let picks: Vec<_> = neighbours
            .iter()
            .map(|found| self.points[found.row as usize].map(|index| index as usize).into())
            .collect();
        Ok((
            Rows::interleave(&self.runs().collect::<Vec<_>>(), &picks)?,
            neighbours.iter().map(|found| found.metres).collect(),
        ))
    }
}
