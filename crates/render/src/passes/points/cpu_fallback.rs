//! Counts on the CPU the chunks that a view reads and the GPU's budget cannot hold.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Error, Progress, Result};
use mapsieve_mesh::PointRun;
use rayon::prelude::*;

use super::counters::Counters;
use super::{PointAttributes, PointView};
use crate::store::PointSet;

/// Points that the CPU has counted. A frame's counters start from these.
pub struct CpuCounts {
    pub view: PointView,
    pub counters: Vec<u32>,
    pub survivors: u64,
}

impl CpuCounts {
    /// As many of its survivors as the GPU's count can take.
    pub fn gpu_survivors(&self) -> u32 {
        self.survivors.min(u32::MAX.into()) as u32
    }
}

/// The chunks that a view reads and the GPU lacks, in a form that a worker can count.
#[derive(Clone)]
pub struct CpuFallback {
    view: PointView,
    attributes: PointAttributes,
    chunks: Vec<MissingChunk>,
}

#[derive(Clone)]
struct MissingChunk {
    number: usize,
    run: Arc<PointRun>,
    index_in_run: usize,
}

impl PartialEq for CpuFallback {
    fn eq(&self, other: &Self) -> bool {
        let [numbers, others] =
            [self, other].map(|fallback| fallback.chunks.iter().map(|chunk| chunk.number));
        self.view == other.view && self.attributes == other.attributes && numbers.eq(others)
    }
}

impl CpuFallback {
    pub fn new(view: PointView, set: &PointSet, attributes: &PointAttributes) -> Self {
        let wanted = view.wanted(set).into_iter().map(|number| number as usize);
        let missing = wanted.filter(|&number| !set.is_resident(number) && !view.sums(&set.chunks()[number]));
        let chunks = missing.map(|number| {
            let (run, index_in_run) = set.locate(number);
            MissingChunk { number, run: run.clone(), index_in_run }
        });
        Self { view, attributes: attributes.clone(), chunks: chunks.collect() }
    }

    /// Counts the chunks on every core.
    pub fn count(self, progress: &Progress) -> Result<CpuCounts> {
        let counters = Counters::new(&self.view);
        let count = |chunk: &MissingChunk| {
            if progress.cancelled.load(Relaxed) {
                return Err(Error::cancelled());
            }
            Ok(counters.add_chunk(
                &self.attributes,
                chunk.number,
                &chunk.run.positions_of(chunk.index_in_run),
            ))
        };
        let survivors = self.chunks.par_iter().map(count).sum::<Result<u32>>()?;
        Ok(CpuCounts { view: self.view, counters: counters.into_values(), survivors: survivors.into() })
    }
}
