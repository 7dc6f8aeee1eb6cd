//! Draws one picture of a layer of points in one pass over its files, with no index and no memory for each point.

use std::sync::Arc;

use mapsieve_analysis::{FeatureStyles, PointStyles, RowFilter, StyleLookup};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Progress, Result, Shared, Task, Waker};
use mapsieve_document::{Document, LayerQuery};
use mapsieve_filter::{Cells, find_field};
use mapsieve_formats::{Columns, Dataset, Rows, SORTING_SHARE, ScanReport};
use mapsieve_geo::{Bounds, FirstView, Position, Rect, morton};
use mapsieve_mesh::{CHUNK_POINTS, PointRun, place};
use mapsieve_render::passes::points::{CpuCounts, Overlap, PointAttributes, PointView, StreamCounter};
use mapsieve_style::PointMode;
use parking_lot::Mutex;

use crate::layer::{Layer, LayerView};
use crate::sample::{first_view_of, points_of};

/// A picture in which each point's look follows from its own row.
#[derive(Clone, Copy)]
pub struct SimplePicture {
    /// Whether any field would have to be held for every row.
    pub holds_fields: bool,
    /// Whether legends may be made from a sample of the rows.
    pub samples_legends: bool,
}

impl SimplePicture {
    pub fn of(document: &Document) -> Option<Self> {
        let queries = document.sources.iter().flat_map(|source| {
            source.layers.values().map(|settings| &settings.query).chain([&source.shared_query])
        });
        let is_simple = |query: &LayerQuery| {
            query.label_by.is_none()
                && query.height_by.is_none()
                && query.areas.is_none()
                && query.selection.is_none()
                && !query.has_links()
        };
        let holds_fields = queries
            .clone()
            .any(|query| LayerQuery { filter: String::new(), ..query.clone() } != LayerQuery::default());
        let own_modes = document
            .sources
            .iter()
            .flat_map(|source| source.layers.values())
            .filter_map(|settings| settings.mode);
        let needs_index = own_modes.chain([document.appearance.point_mode]).any(|mode| {
            mode == PointMode::Hex
                || mode == PointMode::Heatmap && queries.clone().any(LayerQuery::is_encoded)
        });
        (document.appearance.style.is_none() && !needs_index && queries.clone().all(is_simple))
            .then_some(Self { holds_fields, samples_legends: true })
    }
}

/// Why a pass has to be made in another way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Surprise {
    Shapes,
    /// A null or a category that the sample lacked, and so the legend.
    UnlistedValue,
}

/// What a pass has found.
pub struct Streamed {
    /// The number of points that the layer has.
    pub features: u64,
    /// The points in view if they are few, and otherwise their counts.
    pub listed: Arc<PointRun>,
    pub counts: Option<CpuCounts>,
    pub styles: Option<Shared<PointStyles>>,
    /// The first view, if the one that was guessed does not serve.
    pub first_view: Option<Rect>,
    pub report: ScanReport,
}

#[derive(Clone, PartialEq)]
struct PassInputs {
    view: PointView,
    query: LayerQuery,
    hides_origin: bool,
    styles: Option<Shared<FeatureStyles>>,
}

#[derive(Clone)]
pub struct StreamSource {
    pub dataset: Arc<Dataset>,
    /// Only points in this box count.
    pub bbox: Option<Bounds>,
    /// Whether the layer's first view is a guess.
    pub is_guessed: bool,
    /// Whether its legends come from a sample.
    pub is_sampled: bool,
    pub free_host_bytes: u64,
}

pub struct Stream {
    source: StreamSource,
    /// What the user should know about the speed of later pictures.
    pub advice: Option<&'static str>,
    task: Task<PassInputs, Result<Shared<Streamed>, Surprise>>,
    /// Whether another update has to come before the picture is whole.
    is_due: bool,
}

impl Stream {
    pub fn new(source: StreamSource, advice: Option<&'static str>) -> Self {
        Self { source, advice, task: Task::default(), is_due: true }
    }

    /// Starts a pass once the layer's legends are known, and returns the outcome for this view.
    pub fn update(
        &mut self,
        layer: &Layer,
        LayerView { view, params }: LayerView,
        gpu: &Gpu,
        waker: &Waker,
    ) -> Option<Result<Shared<Streamed>>> {
        let pipeline = &layer.pipeline;
        if pipeline.is_busy() || pipeline.problems().next().is_some() {
            self.is_due = pipeline.is_busy();
            return None;
        }
        let styles = pipeline.symbology().map(|symbology| symbology.styles.clone());
        // The frame takes the counts only if its view equals this one. It has the styles, but no mask.
        let attributes = PointAttributes {
            styles: pipeline.point_attributes().points.styles.clone(),
            ..Default::default()
        };
        let view = view.and_then(|view| PointView::new(view, attributes.applied_to(params)));
        let inputs = view.map(|view| PassInputs {
            view,
            query: pipeline.query().clone(),
            hides_origin: layer.settings.hide_origin,
            styles,
        });
        let (source, gpu, known) = (self.source.clone(), gpu.clone(), self.task.value().cloned());
        self.task
            .want(inputs, waker, move |inputs, progress| Pass::new(&source, &inputs)?.run(&gpu, progress));
        // A new result may move the camera, which only the next update can tell.
        self.is_due = known != self.task.value().cloned();
        self.task.error().cloned().map(Err).or_else(|| self.task.value()?.clone().ok().map(Ok))
    }

    /// The share of the files that has been read, until the picture is whole.
    pub fn progress(&self) -> Option<f32> {
        self.task.progress().or(self.is_due.then_some(0.0))
    }

    pub fn surprise(&self) -> Option<Surprise> {
        self.task.value()?.clone().err()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ListedPoint {
    key: u64,
    row: u64,
    style_code: u16,
}

#[derive(Default)]
struct Found {
    features: u64,
    view: FirstView,
    surprise: Option<Surprise>,
    /// Whether the points in view are too many to be listed.
    is_crowded: bool,
    listed: Vec<ListedPoint>,
}

/// Keeps some points, and the offsets of their rows. It does not branch, since that could not be predicted.
fn retain(positions: &mut Vec<Position>, offsets: &mut Vec<u32>, keeps: impl Fn(Position, usize) -> bool) {
    let mut kept = 0;
    for index in 0..positions.len() {
        let (at, offset) = (positions[index], offsets[index]);
        (positions[kept], offsets[kept]) = (at, offset);
        kept += usize::from(keeps(at, offset as usize));
    }
    positions.truncate(kept);
    offsets.truncate(kept);
}

struct Pass<'a> {
    source: &'a StreamSource,
    inputs: &'a PassInputs,
    filter: RowFilter,
    /// The indices in the schema of the columns that are read.
    columns: Vec<usize>,
    fixed_bits: u16,
    /// Each comes after the place of its column among `columns`.
    lookups: Vec<(usize, StyleLookup)>,
    counter: StreamCounter,
    found: Mutex<Found>,
}

impl<'a> Pass<'a> {
    fn new(source: &'a StreamSource, inputs: &'a PassInputs) -> Result<Self> {
        let (dataset, PassInputs { view, query, styles, .. }) = (&source.dataset, inputs);
        // Finding the fields may take a pass through the files.
        let filter = if query.is_filtered() {
            RowFilter::new(query, "", &*dataset.schema()?)?
        } else {
            RowFilter::default()
        };
        let (fixed_bits, lookups) = styles.as_ref().map(|styles| styles.lookups()).unwrap_or_default();
        let styled = lookups
            .iter()
            .map(|lookup| find_field(&*dataset.schema()?, &lookup.field))
            .collect::<Result<Vec<_>>>()?;
        let mut columns: Vec<_> = styled.iter().copied().chain(filter.columns()).collect();
        columns.sort_unstable();
        columns.dedup();
        let lookups = styled
            .iter()
            .map(|column| columns.partition_point(|other| other < column))
            .zip(lookups)
            .collect();
        let (coloring, is_sized) =
            styles.as_ref().map(|styles| (styles.coloring, styles.is_sized)).unwrap_or_default();
        let counter =
            StreamCounter::new(*view, coloring, is_sized, 2 * source.free_host_bytes / SORTING_SHARE);
        Ok(Self { source, inputs, filter, columns, fixed_bits, lookups, counter, found: Mutex::default() })
    }

    fn run(self, gpu: &Gpu, progress: &Progress) -> Result<Result<Shared<Streamed>, Surprise>> {
        let report =
            self.source.dataset.scan(Columns::Only(&self.columns), progress, &|rows| self.add(&rows));
        let Found { features, view, surprise, is_crowded, mut listed } = self.found.into_inner();
        if let Some(surprise) = surprise {
            return Ok(Err(surprise));
        }
        listed.sort_unstable();
        let (positions, mut codes): (Vec<_>, Vec<_>) =
            listed.iter().map(|point| (morton::decode(point.key), point.style_code)).unzip();
        codes.resize(codes.len().next_multiple_of(CHUNK_POINTS as usize), 0);
        let styles = self
            .inputs
            .styles
            .as_ref()
            .map(|styles| PointStyles::listed(gpu, FeatureStyles::clone(styles), codes));
        let shows = |rect| self.inputs.view.overlap(rect) == Overlap::Inside;
        Ok(Ok(Shared::new(Streamed {
            report: report?,
            features,
            listed: Arc::new(PointRun::plain(positions, 0)),
            counts: is_crowded.then(|| self.counter.finish()),
            styles: styles.transpose()?,
            first_view: (self.source.is_guessed && !view.is_served(shows)).then(|| view.rect()),
        })))
    }

    /// Ends the pass.
    fn give_up(&self, surprise: Surprise) -> Result<()> {
        self.found.lock().surprise = Some(surprise);
        Err(Error::cancelled())
    }

    fn add(&self, rows: &Rows) -> Result<()> {
        let Some((mut positions, mut offsets)) = points_of(&rows.geometries) else {
            return self.give_up(Surprise::Shapes);
        };
        let (StreamSource { dataset, bbox, is_guessed, .. }, view) = (self.source, &self.inputs.view);
        let origin = place(dataset.origin());
        let first_view = is_guessed.then(|| first_view_of(&positions, origin));
        if let Some(bbox) = *bbox {
            let is_inside = |offset| {
                rows.geometries.shape(offset).is_some_and(|shape| bbox.contains(shape.vertices()[0]))
            };
            retain(&mut positions, &mut offsets, |_, offset| is_inside(offset));
        }
        if self.inputs.hides_origin {
            retain(&mut positions, &mut offsets, |at, _| at != origin);
        }
        let features = positions.len() as u64;
        retain(&mut positions, &mut offsets, |at, _| view.sees(at));
        if let Some(passes) = self.filter.test(rows)? {
            retain(&mut positions, &mut offsets, |_, offset| passes(offset));
        }
        let kept = positions.len();
        let mut codes = vec![self.fixed_bits; if self.inputs.styles.is_some() { kept } else { 0 }];
        for (column, lookup) in &self.lookups {
            let cells = Cells::of(rows.attributes.column(*column))?;
            if !lookup.apply(&cells, &offsets, &mut codes) && self.source.is_sampled {
                return self.give_up(Surprise::UnlistedValue);
            }
        }
        self.counter.add(&positions, &codes);

        let found = &mut *self.found.lock();
        found.features += features;
        found.view.add(first_view.unwrap_or_default());
        found.is_crowded |= found.listed.len() + kept > view.list_limit() as usize;
        let listed = |index: usize| ListedPoint {
            key: morton::encode(positions[index]),
            row: rows.first_row + u64::from(offsets[index]),
            style_code: codes.get(index).copied().unwrap_or(0),
        };
        if found.is_crowded {
            found.listed.clear();
        } else {
            found.listed.extend((0..kept).map(listed));
        }
        Ok(())
    }
}
