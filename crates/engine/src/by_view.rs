//! Keeps a layer that is too large to fetch in step with the view: as its rows round the view, or else as an overview.

use std::sync::Arc;

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::scheduler::PARALLEL_REQUESTS;
use mapsieve_core::text::{bytes, grouped};
use mapsieve_core::wording::worded;
use mapsieve_core::{Error, Job, Priority, Result};
use mapsieve_formats::Dataset;
use mapsieve_geo::{Bounds, LonLat, View};
use mapsieve_io::http::{CancelOnDrop, Cancellation};
use mapsieve_render::store::ShapeStore;
use mapsieve_sources::{LayerByView, Survey, SurveyRequest};
use mapsieve_style::{Color, Theme};

use crate::files::FileSet;
use crate::load_event::LoadContext;
use crate::notice::Notice;
use crate::overview::Overview;

/// Logical pixels from which a marker outside the picture can reach into it.
const PAINT_MARGIN: f64 = 32.0;

/// The window loads this many times its size if the limit allows, so that a short pan needs nothing new.
const PAN_FACTOR: f64 = 1.5;

#[derive(Clone, Copy, PartialEq)]
pub struct Request {
    pub view: View,
    /// What an overview is painted with.
    pub colors: (Theme, Color),
}

impl Request {
    fn bounds(self, factor: f64) -> Bounds {
        // The whole picture grows, so that the ground of a tilted view grows alike on all sides.
        let size = (self.view.size.as_dvec2() * factor).ceil().as_uvec2();
        View { size, ..self.view }.bounds(PAINT_MARGIN * self.view.scale)
    }
}

enum Plan {
    Overview { picture: Overview, bytes: u64, is_final: bool },
    Rows { dataset: Arc<Dataset>, covered: Bounds },
}

enum Step {
    Planning(Job<Plan>),
    Reading { files: FileSet, covered: Bounds },
}

struct Work {
    request: Request,
    step: Step,
    requests: CancelOnDrop,
}

enum Shown {
    Nothing,
    Overview {
        picture: Overview,
        bytes: u64,
    },
    /// Fields and picks go on fetching from the part, until it is dropped.
    Rows {
        covered: Bounds,
        _requests: CancelOnDrop,
    },
}

/// How far the counts of a layer that is loaded by view can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every row in view is loaded.
    Whole,
    Partial,
    /// No row is loaded. About so many lie in view, and their geometry takes so many bytes.
    Overview {
        rows: u64,
        bytes: u64,
    },
}

pub struct ByView {
    pub layer: Arc<LayerByView>,
    shown: Shown,
    work: Option<Work>,
    /// What has last been asked for, and the last request that needs no more work.
    wanted: Option<Request>,
    settled: Option<Request>,
    failure: Option<Error>,
}

fn holds(outer: Bounds, inner: Bounds) -> bool {
    let spans = |copy: Bounds| copy.west <= inner.west && inner.unwrapped_east() <= copy.east;
    outer.south <= inner.south
        && inner.north <= outer.north
        && (outer.width() >= 360.0 || outer.copies_meeting(inner).any(spans))
}

fn plan(
    layer: &LayerByView,
    request: Request,
    cancellation: &Cancellation,
    context: &LoadContext,
) -> Result<Plan> {
    // The window shows what it knows after each round of footers.
    let (max_files, level) =
        (if context.is_live { PARALLEL_REQUESTS } else { usize::MAX }, request.view.level());
    let survey = |bbox| layer.survey(SurveyRequest { bbox, level, max_files, cancellation });
    let fits = |survey: &Survey| survey.is_final && survey.bytes <= layer.options.view_bytes();
    let (tight, wide) = (request.bounds(1.0), request.bounds(PAN_FACTOR));
    let seen = survey(tight)?;
    let around = context.is_live.then(|| survey(wide)).transpose()?;
    let (bbox, chosen) = match &around {
        Some(around) if fits(around) => (wide, around),
        _ if fits(&seen) => (tight, &seen),
        _ => {
            let groups = &around.as_ref().unwrap_or(&seen).groups;
            let picture = context.gpu.run(|gpu| Overview::new(gpu, request.view, groups, request.colors))?;
            return Ok(Plan::Overview { picture, bytes: seen.bytes, is_final: seen.is_final });
        }
    };
    let covered = if chosen.is_everything { Bounds::WORLD } else { bbox };
    Ok(Plan::Rows { dataset: layer.open_part(covered, cancellation)?, covered })
}

impl ByView {
    pub(crate) fn new(layer: Arc<LayerByView>) -> Self {
        Self { layer, shown: Shown::Nothing, work: None, wanted: None, settled: None, failure: None }
    }

    /// Starts the work that a view needs, and drops what it has no use for. Without a request the layer is hidden.
    pub(crate) fn follow(&mut self, request: Option<Request>, context: &LoadContext) {
        self.wanted = request;
        let Some(request) = request.filter(|_| self.coverage() != Coverage::Whole) else {
            (self.work, self.settled, self.failure) = (None, request, None);
            return;
        };
        let center = LonLat::from_world(request.view.camera.center);
        let has_moved_on = |work: &mut Work| {
            !work.request.bounds(1.0).contains(center)
                || matches!(work.step, Step::Reading { .. })
                    && request.view.camera.zoom < work.request.view.camera.zoom - 1.0
        };
        self.work.take_if(has_moved_on);
        if self.work.is_none() && self.settled != Some(request) {
            let (layer, requests, shared) = (self.layer.clone(), CancelOnDrop::default(), context.clone());
            let cancellation = requests.0.clone();
            let job = Job::start("plan a view", Priority::Loading, &context.waker, move |_| {
                plan(&layer, request, &cancellation, &shared)
            });
            self.work = Some(Work { request, step: Step::Planning(job), requests });
        }
    }

    /// Takes in finished work. Returns whether the picture has changed, and any rows that take the place of the last.
    pub(crate) fn poll(
        &mut self,
        gpu: &Gpu,
        store: &mut ShapeStore,
        context: &LoadContext,
    ) -> (bool, Option<FileSet>) {
        let Some(work) = self.work.take() else { return (false, None) };
        let request = work.request;
        self.advance(work, gpu, store, context).unwrap_or_else(|error| {
            (self.failure, self.settled) = (Some(error), Some(request));
            (true, None)
        })
    }

    fn advance(
        &mut self,
        mut work: Work,
        gpu: &Gpu,
        store: &mut ShapeStore,
        context: &LoadContext,
    ) -> Result<(bool, Option<FileSet>)> {
        // The last rows stay until the next are whole, so those need no preview.
        let start = |dataset| {
            FileSet::start(
                vec![dataset],
                None,
                LoadContext { is_live: false, picture: None, ..context.clone() },
            )
        };
        match work.step {
            Step::Planning(ref job) => match job.poll().transpose()? {
                Some(Plan::Overview { picture, bytes, is_final }) => {
                    let had_rows = matches!(
                        std::mem::replace(&mut self.shown, Shown::Overview { picture, bytes }),
                        Shown::Rows { .. }
                    );
                    (self.settled, self.failure) = (is_final.then_some(work.request), None);
                    return Ok((true, had_rows.then(|| start(self.layer.empty.clone())).transpose()?));
                }
                Some(Plan::Rows { dataset, covered }) => {
                    work.step = Step::Reading { files: start(dataset)?, covered }
                }
                None => {}
            },
            Step::Reading { mut files, covered } => {
                files.receive(gpu, store)?;
                if files.progress().is_none() {
                    files.failure().map_or(Ok(()), Err)?;
                    (self.shown, self.failure) = (Shown::Rows { covered, _requests: work.requests }, None);
                    self.settled = Some(work.request);
                    return Ok((true, Some(files)));
                }
                work.step = Step::Reading { files, covered };
            }
        }
        self.work = Some(work);
        Ok((false, None))
    }

    /// Gives up on the view until it changes.
    pub(crate) fn stop(&mut self) {
        (self.work, self.settled) = (None, self.wanted);
    }

    /// Has the view worked on again, after a failure or with another device.
    pub(crate) fn start_over(&mut self) {
        (self.work, self.settled) = (None, None);
        if self.overview().is_some() {
            self.shown = Shown::Nothing;
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.work.is_some() || self.wanted != self.settled
    }

    pub(crate) fn progress(&self) -> Option<f32> {
        self.work.as_ref().map(|work| {
            if let Step::Reading { files, .. } = &work.step { files.progress().unwrap_or(1.0) } else { 0.0 }
        })
    }

    pub(crate) fn failure(&self) -> Option<&Error> {
        self.failure.as_ref().filter(|_| self.work.is_none())
    }

    pub(crate) fn overview(&self) -> Option<&Overview> {
        if let Shown::Overview { picture, .. } = &self.shown { Some(picture) } else { None }
    }

    pub fn coverage(&self) -> Coverage {
        match &self.shown {
            Shown::Overview { picture, bytes } => Coverage::Overview { rows: picture.rows, bytes: *bytes },
            Shown::Rows { covered, .. }
                if self.wanted.is_none_or(|wanted| holds(*covered, wanted.bounds(1.0))) =>
            {
                Coverage::Whole
            }
            _ => Coverage::Partial,
        }
    }

    pub(crate) fn notice(&self) -> Option<Notice> {
        let (limit, order) = (bytes(self.layer.options.view_bytes()), self.layer.is_ordered);
        Some(match (&self.failure, &self.shown, self.coverage()) {
            (Some(error), ..) => Notice::incomplete(error.to_string()),
            (_, _, Coverage::Overview { rows, bytes: needed }) if order => Notice::warning(format!(
                "this is an overview, without filters or colours, of about {} rows; they take {} to fetch, and the limit is {limit}; zoom in{}",
                grouped(rows),
                bytes(needed),
                worded(", or raise --fetch-limit", "")
            )),
            (_, _, Coverage::Overview { bytes: needed, .. }) => Notice::warning(format!(
                "its rows are in no spatial order, so any view of them fetches about {}",
                bytes(needed)
            )),
            (_, Shown::Rows { covered, .. }, _) if *covered != Bounds::WORLD => {
                Notice::note("only the rows round the view are loaded".into())
            }
            _ => return None,
        })
    }
}
