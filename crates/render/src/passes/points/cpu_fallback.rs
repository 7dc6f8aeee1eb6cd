//! Where the budget has no room for all the chunks that a view reads, the host counts the rest.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::bins::Counters;
use super::{PointAttributes, PointView};
use crate::store::PointSet;

/// What a frame's counters start from.
pub struct CpuCounts {
    pub view: PointView,
    pub counters: Vec<u32>,
    pub survivors: u32,
}

/// The counting, on a worker. Dropping it stops the work.
pub struct CpuFallback {
    view: PointView,
    point_attributes: PointAttributes,
    chunks: Vec<u32>,
    outcome: Arc<OnceLock<CpuCounts>>,
}

impl CpuFallback {
    pub fn start(
        view: PointView,
        set: &PointSet,
        point_attributes: &PointAttributes,
        chunks: Vec<u32>,
        done: impl FnOnce() + Send + 'static,
    ) -> Self {
        let shared: Vec<_> =
            chunks.iter().map(|&chunk| (chunk as usize, set.shared(chunk as usize))).collect();
        let outcome = Arc::<OnceLock<_>>::default();
        let (awaited, own) = (Arc::downgrade(&outcome), point_attributes.clone());
        rayon::spawn(move || {
            let counters = Counters::new(&view, &own);
            let chunks = shared.par_iter().filter(|_| awaited.strong_count() > 0);
            let survivors = chunks
                .map(|(chunk, (run, index))| counters.deposit_each(*chunk, run.positions_of(*index)))
                .sum();
            if let Some(outcome) = awaited.upgrade() {
                _ = outcome.set(CpuCounts { view, counters: counters.into_values(), survivors });
                done();
            }
        });
        Self { view, point_attributes: point_attributes.clone(), chunks, outcome }
    }

    pub fn is_of(&self, view: &PointView, point_attributes: &PointAttributes, chunks: &[u32]) -> bool {
        self.view == *view && self.point_attributes == *point_attributes && self.chunks == chunks
    }

    pub fn outcome(&self) -> Option<&CpuCounts> {
        self.outcome.get()
    }
}
