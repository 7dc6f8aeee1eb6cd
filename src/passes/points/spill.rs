//! Where the budget has no room for all the chunks that a view reads, the host counts the rest.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::bins::Counters;
use super::{PointView, Treatment};
use crate::store::PointSet;

/// What a frame's counters start from.
pub struct Spilled {
    pub view: PointView,
    pub counters: Vec<u32>,
    pub survivors: u32,
}

/// The counting, on a worker. Dropping it stops the work.
pub struct Spill {
    view: PointView,
    treatment: Treatment,
    chunks: Vec<u32>,
    outcome: Arc<OnceLock<Spilled>>,
}

impl Spill {
    pub fn start(
        view: PointView,
        set: &PointSet,
        treatment: &Treatment,
        chunks: Vec<u32>,
        done: impl FnOnce() + Send + 'static,
    ) -> Self {
        let shared: Vec<_> =
            chunks.iter().map(|&chunk| (chunk as usize, set.shared(chunk as usize))).collect();
        let outcome = Arc::<OnceLock<_>>::default();
        let (awaited, own) = (Arc::downgrade(&outcome), treatment.clone());
        rayon::spawn(move || {
            let counters = Counters::new(&view, &own);
            let chunks = shared.par_iter().filter(|_| awaited.strong_count() > 0);
            let survivors = chunks
                .map(|(chunk, (run, index))| counters.deposit_each(*chunk, run.positions_of(*index)))
                .sum();
            if let Some(outcome) = awaited.upgrade() {
                _ = outcome.set(Spilled { view, counters: counters.into_values(), survivors });
                done();
            }
        });
        Self { view, treatment: treatment.clone(), chunks, outcome }
    }

    pub fn is_of(&self, view: &PointView, treatment: &Treatment, chunks: &[u32]) -> bool {
        self.view == *view && self.treatment == *treatment && self.chunks == chunks
    }

    pub fn outcome(&self) -> Option<&Spilled> {
        self.outcome.get()
    }
}
