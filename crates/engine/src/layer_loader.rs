//! Reads one layer and puts it in Morton order: in memory, or through an index on disk.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_analysis::RowSource;
use mapsieve_core::{Progress, Result, catch_panic};
use mapsieve_formats::shapes::Drawable;
use mapsieve_formats::{Dataset, Rows, ScanReport};
use mapsieve_geo::{Bounds, Position, Rect};
use mapsieve_index::{Catalog, SegmentBuilder, StoredPoints, Summary, decimals};
use mapsieve_io::disk_cache;
use mapsieve_render::store::PointSet;
use parking_lot::Mutex;

use crate::features::{Features, Points, Run};
use crate::first_view::FirstView;
use crate::host_memory::check_host_memory;
use crate::load_event::{LoadContext, LoadEvent};

/// A point and its row as they were read, again in Morton order, and its share of the leaves. No feature takes less.
const POINT_BYTES: u64 = 25;

/// From this many rows on, a layer opens sooner from an index than from its files.
const MIN_INDEXED_ROWS: u64 = 20_000_000;

/// The length that a row is taken to have in a format that does not state their number.
const GUESSED_ROW_BYTES: u64 = 32;

/// Of the free memory, sorting for an index may take one part in so many, and its preview half as much.
const SORTING_SHARE: u64 = 4;

/// The most points that are shown while an index is built. Every frame reads all of them.
const MAX_INDEX_PREVIEW: u64 = 100_000_000;

/// A software adapter reads every point of a preview in every frame, on the cores that read the file.
const MAX_SOFTWARE_PREVIEW: u64 = 2_000_000;

/// What has been read of some files.
#[derive(Default)]
struct Gathered {
    /// What stays in memory. If the points go to disk, only the runs of the preview still have theirs.
    runs: Vec<Run>,
    view: FirstView,
    features: u64,
    /// One more than the greatest row.
    rows: u64,
    bytes: u64,
    needs_source: bool,
    is_out_of_memory: bool,
}

/// A layer as far as it could be read.
struct Loaded {
    runs: Vec<Run>,
    stored: Option<StoredPoints>,
    first_view: Rect,
    rows: u64,
    report: Result<ScanReport>,
    /// Whether the exact coordinates of some points do not follow from their positions.
    needs_source: bool,
    is_out_of_memory: bool,
}

pub struct LayerLoader<'a> {
    pub context: &'a LoadContext,
    /// Only features that touch this box are kept.
    pub bbox: Option<Bounds>,
    pub origin: Position,
    pub free_host_bytes: u64,
    pub is_software: bool,
    pub send: &'a (dyn Fn(LoadEvent) -> Result<()> + Sync),
}

impl LayerLoader<'_> {
    pub fn load(&self, dataset: &Arc<Dataset>, progress: &Progress) -> Result<ScanReport> {
        let stated = dataset.rows().filter(|_| self.bbox.is_none());
        if let Some(rows) = stated {
            check_host_memory(rows, 0, self.free_host_bytes)?;
            PointSet::check_capacity(&self.context.gpu.current(), rows)?;
        }
        let (catalog, rows) = (
            Catalog::new(dataset, disk_cache::root()),
            dataset.rows().unwrap_or(dataset.bytes() / GUESSED_ROW_BYTES),
        );
        let catalog = if self.bbox.is_some() { catalog.for_part() } else { catalog };
        // With the rows unknown, an index that an earlier load needed must not be overlooked.
        let is_cached = dataset.rows().is_none() && catalog.spans().iter().any(|span| span.segment.is_some());
        let fits = |share: u64| rows.saturating_mul(POINT_BYTES) <= self.free_host_bytes / share;
        let in_memory = |previews| {
            progress.plan(1);
            self.read(dataset, 0..dataset.files(), None, previews, progress)
        };
        // Whatever was read before a failure or a cancellation is still shown.
        let Loaded { runs, stored, first_view, rows, report, .. } =
            if !is_cached && fits(2) && (rows < MIN_INDEXED_ROWS || !catalog.can_keep()) {
                match in_memory(true) {
                    // The rows were shorter than guessed.
                    loaded if loaded.is_out_of_memory && !loaded.has_shapes() => {
                        drop(loaded);
                        self.read_indexed(dataset, &catalog, false, progress)
                    }
                    loaded => loaded,
                }
            } else {
                match self.read_indexed(dataset, &catalog, true, progress) {
                    Loaded { stored: None, report, .. } if fits(1) && !progress.cancelled.load(Relaxed) => {
                        let loaded = in_memory(false);
                        if loaded.is_out_of_memory { Loaded { report, ..loaded } } else { loaded }
                    }
                    loaded => loaded,
                }
            };
        (self.send)(LoadEvent::FirstView(first_view))?;
        let is_whole = report.as_ref().is_ok_and(|report| report.rows == rows);
        let points = match &stored {
            Some(stored) => Points::Stored(stored),
            None if dataset.is_morton_ordered() => Points::Ordered,
            None => Points::Unordered,
        };
        let mut features = self.context.gpu.run(|gpu| {
            let row_source = RowSource::of_file(dataset.clone(), rows.min(u32::MAX.into()) as u32, is_whole);
            Features::indexed(gpu, &runs, points, row_source)
        })?;
        drop(runs);
        // This fails only with the device, and then the features are copied to the next.
        _ = catch_panic(|| features.preload());
        (self.send)(LoadEvent::Indexed(Box::new(features)))?;
        report.map(|report| dataset.with_unopened(report))
    }

    /// Takes the points from the cache as far as it has them, and indexes the others.
    fn read_indexed(
        &self,
        dataset: &Dataset,
        catalog: &Catalog,
        previews: bool,
        progress: &Progress,
    ) -> Loaded {
        let (spans, mut stored) = (catalog.spans(), StoredPoints::default());
        if spans.iter().all(|span| span.segment.is_none()) {
            return self.index_all(dataset, catalog, previews, progress);
        }
        for span in spans {
            let segment = span.segment.or_else(|| {
                let builder = catalog.builder(span.files.clone(), self.free_host_bytes / SORTING_SHARE);
                progress.plan(2);
                let summary = self.read(dataset, span.files, Some(&builder), false, progress).summary()?;
                builder.finish(Some(summary), progress).ok()
            });
            // After files that have faults or shapes, the rows can be numbered only by a scan of all files.
            let Some(segment) = segment else { return self.index_all(dataset, catalog, previews, progress) };
            stored.push(segment);
        }
        let first_view = match stored.first_views[..] {
            [only] => only,
            _ => FirstView::of(&[], &stored.first_views).rect(),
        };
        let rows = stored.report.rows;
        let report = check_host_memory(rows, 0, self.free_host_bytes).map(|()| stored.report.clone());
        Loaded {
            runs: Vec::new(),
            stored: report.is_ok().then_some(stored),
            first_view,
            rows,
            report,
            needs_source: true,
            is_out_of_memory: false,
        }
    }

    /// Reads all files into one segment. If that cannot be written, only the preview is left.
    fn index_all(&self, dataset: &Dataset, catalog: &Catalog, previews: bool, progress: &Progress) -> Loaded {
        let builder = catalog.builder(0..dataset.files(), self.free_host_bytes / SORTING_SHARE);
        progress.plan(2);
        let loaded = self.read(dataset, 0..dataset.files(), Some(&builder), previews, progress);
        match builder.finish(loaded.summary(), progress) {
            Ok(segment) => {
                let mut stored = StoredPoints::default();
                stored.push(segment);
                let runs = loaded.runs.into_iter().filter_map(Run::shapes_only).collect();
                Loaded { runs, stored: Some(stored), ..loaded }
            }
            Err(error) => Loaded { report: Err(error), ..loaded },
        }
    }

    /// Scans some files. Their points go to `builder`, or else stay in memory.
    fn read(
        &self,
        dataset: &Dataset,
        files: Range<usize>,
        builder: Option<&SegmentBuilder>,
        previews: bool,
        progress: &Progress,
    ) -> Loaded {
        let gathered = Mutex::new(Gathered::default());
        let previews = previews && self.context.is_live;
        let report =
            dataset.scan_files(files, progress, &|rows| self.gather(rows, builder, previews, &gathered));
        let Gathered { runs, view, rows, needs_source, is_out_of_memory, .. } = gathered.into_inner();
        Loaded { runs, stored: None, first_view: view.rect(), rows, report, needs_source, is_out_of_memory }
    }

    fn gather(
        &self,
        mut rows: Rows,
        builder: Option<&SegmentBuilder>,
        previews: bool,
        gathered: &Mutex<Gathered>,
    ) -> Result<()> {
        let end = rows.first_row + rows.len() as u64;
        check_host_memory(end, 0, self.free_host_bytes)?;
        let kept = self.bbox.map(|bbox| rows.geometries.touching(bbox));
        if let Some(kept) = &kept {
            rows = rows.take(kept)?;
        }
        let (run, view) =
            Run::new(rows.first_row, Drawable::of(&rows.geometries), kept.as_deref(), self.origin);
        builder.map(|builder| run.add_points_to(builder)).transpose()?;
        let points = rows.geometries.as_points().filter(|_| builder.is_some());
        let needs_source = points.is_none_or(|points| !points.iter().copied().all(decimals::is_recoverable));
        let gathered = &mut *gathered.lock();
        gathered.needs_source |= needs_source;
        gathered.rows = gathered.rows.max(end);
        let (before, features) = (gathered.features, gathered.features + run.features());
        let has_room =
            gathered.bytes < self.free_host_bytes / SORTING_SHARE / 2 && before < MAX_INDEX_PREVIEW;
        let is_shown = previews && (before < MAX_SOFTWARE_PREVIEW || !self.is_software);
        let run = if builder.is_none() || is_shown && has_room { Some(run) } else { run.shapes_only() };
        let bytes = gathered.bytes + run.as_ref().map_or(0, Run::host_bytes);
        check_host_memory(features, bytes / 12 * POINT_BYTES, self.free_host_bytes)
            .inspect_err(|_| gathered.is_out_of_memory = true)?;
        (gathered.features, gathered.bytes) = (features, bytes);
        gathered.view.add(view);
        gathered.runs.extend(run.clone());
        // The first view goes through the whole sample, so it is sent only when the features have doubled.
        if previews && before.leading_zeros() != features.leading_zeros() {
            (self.send)(LoadEvent::FirstView(gathered.view.rect()))?;
        }
        // Shapes are shown even beyond the preview of the points, since they stay in memory anyway.
        let run = run.filter(|_| is_shown);
        run.map_or(Ok(()), |run| (self.send)(LoadEvent::Preview(run)))
    }
}

impl Loaded {
    fn has_shapes(&self) -> bool {
        self.runs.iter().any(Run::has_shapes)
    }

    /// What an index has to say of these files. `None` unless they were read to their ends, and hold only points.
    fn summary(&self) -> Option<Summary> {
        let report = self.report.as_ref().ok()?;
        let is_whole = report.rows == self.rows && report.skipped_files.is_empty();
        (is_whole && !self.has_shapes()).then(|| Summary::new(report, self.first_view, !self.needs_source))
    }
}
