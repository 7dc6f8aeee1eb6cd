//! Chooses how one layer is loaded: into memory, through an index on disk, or not at all but drawn as it is read.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_analysis::{FeatureIndex, FieldHome, RowSource};
use mapsieve_core::{Progress, Result, catch_panic, scheduler};
use mapsieve_formats::shapes::Drawable;
use mapsieve_formats::{Dataset, Rows, SORTING_SHARE, ScanReport};
use mapsieve_geo::{Bounds, FirstView, Position};
use mapsieve_index::{Built, Catalog, MAX_ROWS, StoredLayer, check_rows};
use mapsieve_io::disk_cache;
use mapsieve_mesh::LayerMesh;
use mapsieve_render::store::PointSet;
use parking_lot::Mutex;

use crate::features::Features;
use crate::host_memory::check_host_memory;
use crate::load_event::{LoadContext, LoadEvent};
use crate::run::{Run, mesh_of};
use crate::sample::Sample;
use crate::streamed::{Stream, StreamSource};

/// A point and its row as they were read, again in Morton order, and its share of the leaves. No feature takes less.
const POINT_BYTES: u64 = 25;

/// From this many rows on, or from this many bytes in memory, a layer opens sooner from an index than from its files.
const MIN_INDEXED_ROWS: u64 = 20_000_000;
const MIN_INDEXED_BYTES: u64 = 1_500_000_000;

/// From this many rows on, building an index keeps one picture waiting for seconds.
const MIN_STREAMED_ROWS: u64 = 200_000_000;

/// The length that a row is taken to have in a format that does not state their number.
const GUESSED_ROW_BYTES: u64 = 32;

/// The most features that are shown while an index is built. Every frame reads all of them.
const MAX_INDEX_PREVIEW: u64 = 100_000_000;

/// A software adapter reads every point of a preview in every frame, on the cores that read the file.
const MAX_SOFTWARE_PREVIEW: u64 = 2_000_000;

/// The runs that stay in memory: all, or while an index is built those of the preview.
#[derive(Default)]
struct Gathered {
    runs: Vec<Run>,
    view: FirstView,
    features: u64,
    /// The number of rows that were read, and one more than the greatest.
    rows: u64,
    end: u64,
    /// What the runs will take once they are also in Morton order.
    bytes: u64,
    is_too_large: bool,
}

/// A layer as far as it could be read. Without an index, it has `runs`.
struct Loaded {
    built: Built,
    runs: Vec<Run>,
    is_too_large: bool,
}

pub struct LayerLoader<'a> {
    pub context: &'a LoadContext,
    /// Only features that touch this box are needed.
    pub bbox: Option<Bounds>,
    pub origin: Position,
    /// See [`Drawable::as_written`].
    pub is_as_written: bool,
    pub free_host_bytes: u64,
    pub is_software: bool,
    pub send: &'a (dyn Fn(LoadEvent) -> Result<()> + Sync),
}

impl LayerLoader<'_> {
    pub fn load(&self, dataset: &Arc<Dataset>, progress: &Progress) -> Result<ScanReport> {
        let catalog = Catalog::new(dataset, disk_cache::root());
        let stored = catalog.whole();
        let rows = stored.as_ref().map(|stored| stored.report.rows).or(dataset.rows());
        let rows = rows.unwrap_or(dataset.bytes() / GUESSED_ROW_BYTES);
        if stored.is_none() && self.stream(dataset, &catalog, rows, progress)? {
            return Ok(ScanReport::default());
        }
        // Whatever was read before a failure or a cancellation is still shown.
        let Loaded { built: Built { layer, report, rows, first_view }, runs, .. } = match stored {
            Some(stored) => {
                if !dataset.is_part() {
                    (self.send)(LoadEvent::Uncropped)?;
                }
                Loaded { built: stored.into(), runs: Vec::new(), is_too_large: false }
            }
            None => self.read(dataset, &catalog, rows, progress)?,
        };
        (self.send)(LoadEvent::FirstView(first_view))?;
        let is_whole = report.as_ref().is_ok_and(|report| report.rows == rows);
        let mut features = self.context.gpu.run(|gpu| {
            let row_source = RowSource::of_file(dataset.clone(), rows, is_whole);
            let Some(StoredLayer { mesh, fields, .. }) = &layer else {
                let mesh = mesh_of(gpu, &runs, dataset.is_morton_ordered())?;
                return Features::of_mesh(gpu, &mesh, FeatureIndex::new(row_source, &mesh));
            };
            let mut index = FeatureIndex::new(row_source, mesh);
            index.fields = fields.clone();
            scheduler::overlapping(index.is_remote(), || Features::of_mesh(gpu, mesh, index))
        })?;
        drop(runs);
        // This fails only with the device, and then the features are copied to the next.
        _ = catch_panic(|| features.preload());
        (self.send)(LoadEvent::Indexed(Box::new(features)))?;
        report.map(|report| dataset.with_unopened(report))
    }

    /// Leaves the layer to be drawn as it is read, if that is the quicker or the only way. Returns whether it did.
    fn stream(
        &self,
        dataset: &Arc<Dataset>,
        catalog: &Catalog<'_>,
        rows: u64,
        progress: &Progress,
    ) -> Result<bool> {
        let Some(picture) = self.context.picture else { return Ok(false) };
        let must = rows > MAX_ROWS;
        let is_slow = rows >= MIN_STREAMED_ROWS
            || picture.holds_fields && FieldHome::of(rows, &self.context.gpu.current()) == FieldHome::Disk;
        let can_keep = catalog.can_keep() && self.bbox.is_none();
        // Whoever comes a second time is likely to come again.
        let is_worth_indexing =
            || can_keep && picture.samples_legends && (catalog.has_part() || catalog.mark_opened());
        if !must && (!is_slow || is_worth_indexing()) {
            return Ok(false);
        }
        let Some(sample) = Sample::of(dataset, picture.holds_fields && picture.samples_legends, progress)
        else {
            return Ok(false);
        };
        let advice = match (must || !catalog.can_keep(), can_keep) {
            (true, _) => None,
            (false, true) => {
                Some("drawn in one pass; the next opening builds an index, which makes later ones quick")
            }
            (false, false) => Some("drawn in one pass; 'mapsieve index' makes later pictures quick"),
        };
        let (bbox, free_host_bytes) = (self.bbox, self.free_host_bytes);
        let source = StreamSource {
            dataset: dataset.clone(),
            bbox,
            is_guessed: bbox.is_none(),
            is_sampled: sample.rows.is_some(),
            free_host_bytes,
        };
        let row_source = sample.rows.unwrap_or_else(|| RowSource::of_unread_file(dataset.clone(), rows));
        let mesh = LayerMesh::default();
        let features =
            Features::of_mesh(&self.context.gpu.current(), &mesh, FeatureIndex::new(row_source, &mesh))?;
        (self.send)(LoadEvent::FirstView(sample.first_view))?;
        (self.send)(LoadEvent::Indexed(Box::new(features)))?;
        (self.send)(LoadEvent::Streamed(Box::new(Stream::new(source, advice)))).map(|()| true)
    }

    /// Reads a layer of about so many `rows`. If memory or the disk turns out to lack the room, it tries the other.
    fn read(
        &self,
        dataset: &Dataset,
        catalog: &Catalog<'_>,
        rows: u64,
        progress: &Progress,
    ) -> Result<Loaded> {
        if let Some(rows) = dataset.rows().filter(|_| self.bbox.is_none()) {
            check_rows(rows)?;
            PointSet::check_capacity(&self.context.gpu.current(), rows)?;
        }
        let can_keep = catalog.can_keep() && self.bbox.is_none();
        let room = (self.free_host_bytes / 2).min(if can_keep { MIN_INDEXED_BYTES } else { u64::MAX });
        let least_bytes = if self.bbox.is_some() { 0 } else { rows.saturating_mul(POINT_BYTES) };
        if least_bytes <= room && !(can_keep && (rows >= MIN_INDEXED_ROWS || catalog.has_part())) {
            let loaded = self.read_into_memory(dataset, room, progress);
            if !loaded.is_too_large {
                return Ok(loaded);
            }
            self.clear_preview()?;
        }
        let indexed = self.read_indexed(catalog, progress);
        if indexed.built.layer.is_some()
            || least_bytes > self.free_host_bytes
            || progress.cancelled.load(Relaxed)
        {
            return Ok(indexed);
        }
        let report = indexed.built.report;
        self.clear_preview()?;
        let mut loaded = self.read_into_memory(dataset, self.free_host_bytes, progress);
        if loaded.is_too_large {
            loaded.built.report = report;
        }
        Ok(loaded)
    }

    fn clear_preview(&self) -> Result<()> {
        (self.send)(LoadEvent::Indexed(Box::new(self.context.gpu.run(Features::empty_preview)?)))
    }

    fn read_into_memory(&self, dataset: &Dataset, room: u64, progress: &Progress) -> Loaded {
        let gathered = Mutex::new(Gathered::default());
        let gather = |rows: Rows| {
            self.gather(rows, &gathered)?;
            let gathered = &mut *gathered.lock();
            // A part tells well enough what the whole would take.
            let all_rows = dataset.rows().filter(|_| self.bbox.is_none() && gathered.bytes > room / 8);
            let factor = all_rows.map_or(1.0, |all_rows| all_rows as f64 / gathered.rows as f64);
            check_host_memory(gathered.features, (gathered.bytes as f64 * factor) as u64, room)
                .inspect_err(|_| gathered.is_too_large = true)
        };
        progress.plan(1);
        let report = dataset.scan_files(0..dataset.files(), progress, &gather);
        let Gathered { runs, view, end, is_too_large, .. } = gathered.into_inner();
        Loaded {
            built: Built { layer: None, report, rows: end, first_view: view.rect() },
            runs,
            is_too_large,
        }
    }

    /// If the index cannot be written, only the preview is left.
    fn read_indexed(&self, catalog: &Catalog<'_>, progress: &Progress) -> Loaded {
        let (gathered, memory) = (Mutex::new(Gathered::default()), self.free_host_bytes / SORTING_SHARE);
        let most = if self.is_software { MAX_SOFTWARE_PREVIEW } else { MAX_INDEX_PREVIEW };
        let preview = |rows: Rows| {
            let Gathered { bytes, features, .. } = *gathered.lock();
            if self.context.is_live && bytes < memory && features < most {
                self.gather(rows, &gathered)
            } else {
                Ok(())
            }
        };
        let built = catalog.build(self.bbox, memory, progress, &preview);
        let runs = if built.layer.is_some() { Vec::new() } else { gathered.into_inner().runs };
        Loaded { built, runs, is_too_large: false }
    }

    /// Keeps some rows in memory, and shows them.
    fn gather(&self, mut rows: Rows, gathered: &Mutex<Gathered>) -> Result<()> {
        let (first_row, read) = (rows.first_row, rows.len() as u64);
        check_rows(first_row + read)?;
        let kept = self.bbox.map(|bbox| rows.geometries.touching(bbox));
        if let Some(kept) = &kept {
            rows = rows.take(kept)?;
        }
        let drawable = if self.is_as_written { Drawable::as_written } else { Drawable::of };
        let (run, view) = Run::new(first_row, drawable(&rows.geometries), kept.as_deref(), self.origin);
        let gathered = &mut *gathered.lock();
        let before = gathered.features;
        (gathered.rows, gathered.end) = (gathered.rows + read, gathered.end.max(first_row + read));
        gathered.features += run.features();
        gathered.bytes += run.host_bytes() * POINT_BYTES / 12;
        gathered.view.add(view);
        gathered.runs.push(run.clone());
        if !self.context.is_live {
            return Ok(());
        }
        // The first view goes through the whole sample, so it is sent only when the features have doubled.
        if before.leading_zeros() != gathered.features.leading_zeros() {
            (self.send)(LoadEvent::FirstView(gathered.view.rect()))?;
        }
        if before < MAX_SOFTWARE_PREVIEW || !self.is_software {
            (self.send)(LoadEvent::Preview(run))
        } else {
            Ok(())
        }
    }
}
