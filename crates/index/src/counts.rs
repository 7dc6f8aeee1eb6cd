//! How many features lie in each cell of a grid. That is all that a far view of a remote index reads.

use std::io::{Read, Write};

use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use mapsieve_core::{Error, Result};
use mapsieve_geo::{Position, Rect, morton};
use mapsieve_mesh::LayerMesh;
use rayon::prelude::*;

/// The grid is the finest that has no more occupied cells than this. `mapsieve.spark` merges grids by the same rule.
const MAX_CELLS: usize = 1 << 18;

/// The level at which a cell is one position.
const FINEST_LEVEL: u32 = 32;

/// The chunks or groups that one thread counts at a time.
const BATCH: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellCounts {
    /// The map has two to the power of this many cells a side.
    level: u32,
    /// The Morton key of each occupied cell and its count, in the order of the keys.
    cells: Vec<(u64, u64)>,
}

impl Default for CellCounts {
    fn default() -> Self {
        Self { level: FINEST_LEVEL, cells: Vec::new() }
    }
}

impl CellCounts {
    /// Counts the points of a mesh, and the middles of its shapes.
    pub fn of(mesh: &LayerMesh) -> Self {
        let runs = mesh.points();
        let batches = runs.iter().flat_map(|run| {
            (0..run.chunks.len())
                .step_by(BATCH)
                .map(move |first| (run, first..run.chunks.len().min(first + BATCH)))
        });
        let points = batches
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(|(run, chunks)| run.positions_in(chunks).into_owned());
        let shapes = (0..mesh.shapes.len()).into_par_iter().chunks(BATCH << 10);
        let middles = shapes
            .map(|shapes| shapes.into_iter().map(|shape| mesh.shapes.get(shape).bounds.middle()).collect());
        points.chain(middles).fold(Self::default, Self::with).reduce(Self::default, Self::merged)
    }

    fn with(self, positions: Vec<Position>) -> Self {
        let shift = 2 * (FINEST_LEVEL - self.level);
        let mut cells: Vec<_> = positions.into_iter().map(|at| (morton::encode(at) >> shift, 1)).collect();
        join_equal(&mut cells);
        Self { cells, level: self.level }.merged(self)
    }

    fn merged(mut self, mut other: Self) -> Self {
        let level = self.level.min(other.level);
        self.coarsen(level);
        other.coarsen(level);
        self.cells.append(&mut other.cells);
        // A stable sort merges sorted runs in one pass.
        self.cells.sort_by_key(|&(key, _)| key);
        join_equal(&mut self.cells);
        while self.cells.len() > MAX_CELLS {
            self.coarsen(self.level - 1);
        }
        self
    }

    fn coarsen(&mut self, level: u32) {
        let shift = 2 * (std::mem::replace(&mut self.level, level) - level);
        self.cells.iter_mut().for_each(|(key, _)| *key >>= shift);
        join_equal(&mut self.cells);
    }

    /// The box and the count of each occupied cell.
    pub fn boxes(&self) -> impl Iterator<Item = (Rect, u64)> {
        let bits = FINEST_LEVEL - self.level;
        self.cells.iter().map(move |&(key, count)| {
            let min = morton::decode(key << (2 * bits));
            (Rect { min, max: min.map(|at| at | ((1 << bits) - 1)) }, count)
        })
    }

    /// The level, the steps from key to key and then the counts, as `u64`s that zlib compresses.
    pub fn write(&self, output: impl Write) -> Result<()> {
        let steps = self.cells.iter().scan(0, |last, &(key, _)| Some(key - std::mem::replace(last, key)));
        let counts = self.cells.iter().map(|&(_, count)| count);
        let words: Vec<u64> = [self.level.into()].into_iter().chain(steps).chain(counts).collect();
        let mut encoder = ZlibEncoder::new(output, flate2::Compression::default());
        encoder.write_all(bytemuck::cast_slice(&words))?;
        Ok(encoder.finish().map(drop)?)
    }

    pub fn parse(compressed: &[u8]) -> Result<Self> {
        let (damaged, mut bytes) = (|| Error::malformed("the counts of its index are damaged"), Vec::new());
        ZlibDecoder::new(compressed)
            .take(16 * (MAX_CELLS as u64 + 1))
            .read_to_end(&mut bytes)
            .map_err(|_| damaged())?;
        let words: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
        let is_valid =
            |&(&level, _): &(&u64, _)| (1..=FINEST_LEVEL.into()).contains(&level) && bytes.len() % 16 == 8;
        let (&level, rest) = words.split_first().filter(is_valid).ok_or_else(damaged)?;
        let (steps, counts) = rest.split_at(rest.len() / 2);
        let keys = steps.iter().scan(0_u64, |key, &step| {
            *key = key.wrapping_add(step);
            Some(*key)
        });
        // No cell has so many features, and sums of such counts cannot overflow.
        Ok(Self {
            level: level as u32,
            cells: keys.zip(counts.iter().map(|&count| count.min(1 << 42))).collect(),
        })
    }
}

fn join_equal(cells: &mut Vec<(u64, u64)>) {
    cells.dedup_by(|(key, count), (kept, sum)| (key == kept).then(|| *sum += *count).is_some());
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use mapsieve_mesh::PointRun;

    use super::*;

    #[test]
    fn the_grid_is_the_finest_with_few_enough_cells_and_survives_its_file() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut positions: Vec<_> =
            (0..700_000).map(|_| [(); 2].map(|()| random.u32(..1 << 20) + (1 << 30))).collect();
        morton::sort(&mut positions);
        let at_level = |level: u32| {
            let mut cells = BTreeMap::new();
            for &at in &positions {
                *cells.entry(morton::encode(at) >> (64 - 2 * level)).or_default() += 1;
            }
            Vec::from_iter(cells)
        };
        let elsewhere = vec![Arc::new(PointRun::plain(positions.clone(), 0))];
        let counts = CellCounts::of(&LayerMesh { elsewhere, ..Default::default() });
        assert!(counts.cells == at_level(counts.level) && at_level(counts.level + 1).len() > MAX_CELLS);
        let mut file = Vec::new();
        counts.write(&mut file).unwrap();
        assert!(CellCounts::parse(&file).unwrap() == counts);
        assert!(CellCounts::parse(&file[..file.len() / 2]).is_err());
    }
}
