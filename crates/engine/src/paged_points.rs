//! A set of points on the map, and what it takes for the view to have all of them.

use mapsieve_core::{Job, Priority, Revision, Shared, Task, Waker, scheduler};
use mapsieve_geo::View;
use mapsieve_render::draw::{LayerId, PointLayer};
use mapsieve_render::passes::points::{
    CpuCounts, CpuFallback, PointAttributes, PointRenderParams, PointView,
};
use mapsieve_render::store::{Paging, PointSet};

use crate::streamed::Streamed;

pub struct PagedPoints {
    pub set: PointSet,
    pub(crate) attributes: PointAttributes,
    /// How far the GPU has the chunks that the view needs.
    pub(crate) paging: Paging,
    pub(crate) revision: Revision,
    /// Present if the points are counted as they are read. `set` then has at most the few that are drawn one by one.
    pub(crate) streamed: Option<Shared<Streamed>>,
    view: Option<PointView>,
    /// Reads stored chunks, so that no frame waits for the disk.
    reading: Option<Job<()>>,
    cpu_counts: Task<CpuFallback, CpuCounts>,
}

impl PagedPoints {
    pub(crate) fn new(set: PointSet) -> Self {
        Self {
            set,
            attributes: PointAttributes::default(),
            paging: Paging::InProgress,
            revision: Revision::next(),
            streamed: None,
            view: None,
            reading: None,
            cpu_counts: Task::default(),
        }
    }

    /// Uploads about `max_bytes` of the chunks that `view` needs. Without a view the points are hidden.
    pub(crate) fn page_in(&mut self, view: Option<View>, params: PointRenderParams, max_bytes: u64) {
        self.view = view.and_then(|view| PointView::new(view, self.attributes.applied_to(params)));
        if self.reading.take_if(|job| job.poll().is_some()).is_some() {
            self.set.finish_upload();
            self.revision.advance();
        }
        self.set.set_styles(self.attributes.paged_styles());
        let has_uploaded;
        (self.paging, has_uploaded) =
            self.set.page_in(max_bytes, |set| self.view.map_or(Vec::new(), |view| view.wanted(set)));
        if has_uploaded {
            self.revision.advance();
        }
        if has_uploaded || self.paging != Paging::OverBudget {
            self.cpu_counts = Task::default();
        }
    }

    /// Starts to read the stored chunks that the view lacks.
    pub(crate) fn read_missing(&mut self, is_remote: bool, waker: &Waker) {
        if self.reading.is_none()
            && let Some(upload) = self.set.pending_upload()
        {
            self.reading = Some(Job::start("read points", Priority::Interactive, waker, move |_| {
                scheduler::overlapping(is_remote, upload);
                Ok(())
            }));
        }
        if self.reading.is_some() {
            self.paging = Paging::InProgress;
        }
    }

    /// If the budget has no room for some chunks, has the CPU count those once the camera rests.
    pub(crate) fn count_missing(&mut self, is_at_rest: bool, waker: &Waker) {
        if self.paging != Paging::OverBudget {
            return;
        }
        let view = self.view.filter(|_| is_at_rest);
        let was_counted = self.cpu_counts().is_some();
        self.cpu_counts.want(
            view.map(|view| CpuFallback::new(view, &self.set, &self.attributes)),
            waker,
            CpuFallback::count,
        );
        self.paging =
            if view.is_some() && !self.cpu_counts.is_busy() { Paging::Complete } else { Paging::InProgress };
        if view.is_none() {
            // Another update has to find the camera at rest.
            waker();
        } else if !was_counted && self.cpu_counts().is_some() {
            self.revision.advance();
        }
    }

    fn cpu_counts(&self) -> Option<&CpuCounts> {
        let streamed = self.streamed.as_ref().and_then(|streamed| streamed.counts.as_ref());
        streamed.or(self.cpu_counts.value().filter(|_| !self.cpu_counts.is_busy()))
    }

    pub fn is_empty(&self) -> bool {
        self.set.chunks().is_empty() && self.cpu_counts().is_none()
    }

    pub(crate) fn is_counted_on_cpu(&self) -> bool {
        self.cpu_counts.is_busy() || self.cpu_counts.value().is_some()
    }

    /// Gives up a page that the view can spare or, if it `must`, any. Returns whether it did.
    pub(crate) fn evict(&mut self, must: bool) -> bool {
        let has_evicted = self.set.shrink(must);
        if has_evicted {
            self.cpu_counts = Task::default();
        }
        has_evicted
    }

    pub(crate) fn to_scene(&self, layer: LayerId, params: PointRenderParams) -> PointLayer<'_> {
        PointLayer {
            layer,
            rule: 0,
            set: &self.set,
            render_params: self.attributes.applied_to(params),
            point_attributes: &self.attributes,
            cpu_counts: self.cpu_counts(),
            links: None,
        }
    }
}
