//! A set of points on the map, and what it takes for the view to have all of them.

use mapsieve_core::{Task, Waker};
use mapsieve_geo::View;
use mapsieve_render::draw::{LayerId, PointLayer};
use mapsieve_render::passes::points::{
    CpuCounts, CpuFallback, PointAttributes, PointRenderParams, PointView,
};
use mapsieve_render::store::{Paging, PointSet};

pub struct PagedPoints {
    pub set: PointSet,
    pub point_attributes: PointAttributes,
    cpu_fallback: Task<CpuFallback, CpuCounts>,
    /// Whether a frame has been asked for since the spill was done.
    is_cpu_fallback_shown: bool,
    last_view: Option<PointView>,
}

impl PagedPoints {
    pub fn new(set: PointSet) -> Self {
        Self {
            set,
            point_attributes: PointAttributes::default(),
            cpu_fallback: Task::default(),
            is_cpu_fallback_shown: false,
            last_view: None,
        }
    }

    /// Uploads a frame's share of what `sight` needs. Returns how that leaves it, and whether anything came in.
    pub fn page_in(&mut self, sight: Option<(View, PointRenderParams)>) -> (Paging, bool) {
        self.last_view = sight.and_then(|(view, render_params)| {
            PointView::new(view, self.point_attributes.applied_to(render_params))
        });
        let (paging, changed) =
            self.set.page_in(|chunks| self.last_view.map_or(Vec::new(), |view| view.wanted(chunks)));
        if changed || paging != Paging::OverBudget {
            self.cpu_fallback = Task::default();
        }
        (paging, changed)
    }

    /// After [`Self::page_in`] has starved, has the host count what is missing, once the camera rests.
    pub fn cpu_fallback(&mut self, is_at_rest: bool, waker: &Waker) -> (Paging, bool) {
        let Some(view) = self.last_view.filter(|_| is_at_rest) else {
            self.cpu_fallback = Task::default();
            waker();
            return (Paging::InProgress, false);
        };
        self.cpu_fallback.want(
            Some(CpuFallback::new(view, &self.set, &self.point_attributes)),
            waker,
            CpuFallback::count,
        );
        self.is_cpu_fallback_shown &= !self.cpu_fallback.is_busy();
        match self.cpu_fallback.value().filter(|_| !self.cpu_fallback.is_busy()) {
            Some(_) => (Paging::Complete, !std::mem::replace(&mut self.is_cpu_fallback_shown, true)),
            None => (Paging::InProgress, false),
        }
    }

    pub fn is_cpu_counts(&self) -> bool {
        self.cpu_fallback.value().is_some() || self.cpu_fallback.is_busy()
    }

    /// See [`PointSet::shrink`].
    pub fn shrink(&mut self, must: bool) -> bool {
        let shrank = self.set.shrink(must);
        if shrank {
            self.cpu_fallback = Task::default();
        }
        shrank
    }

    pub fn drawn_as(&self, layer: LayerId, render_params: PointRenderParams) -> PointLayer<'_> {
        let (render_params, point_attributes) =
            (self.point_attributes.applied_to(render_params), &self.point_attributes);
        PointLayer {
            name: (layer, 0),
            set: &self.set,
            render_params,
            point_attributes,
            cpu_counts: self.cpu_fallback.value().filter(|_| !self.cpu_fallback.is_busy()),
        }
    }
}
