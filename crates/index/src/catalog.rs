//! Finds the segments of a layer, in the cache or beside its files, and builds those that are missing.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use mapsieve_core::{Error, Progress, Result, scheduler};
use mapsieve_formats::{Dataset, FileStamp, OwnIndex, Rows, ScanReport};
use mapsieve_geo::{Bounds, Rect};
use mapsieve_io::disk_cache::{self, DiskCache, Key};
use mapsieve_io::ranges::SharedFile;
use rayon::prelude::*;

use crate::builder::{SegmentBuilder, cannot_write, check_rows};
use crate::fields::FieldStore;
use crate::format::Summary;
use crate::layer::StoredLayer;
use crate::segment::Segment;

/// Sees the rows of a layer as they are read.
type Watch<'a> = &'a (dyn Fn(Rows) -> Result<()> + Sync);

/// Consecutive files of a layer, and their segment if there is one.
struct FileSpan {
    files: Range<usize>,
    segment: Option<Segment>,
}

/// A layer as far as it could be read.
pub struct Built {
    /// Absent if the index could not be written.
    pub layer: Option<StoredLayer>,
    pub report: Result<ScanReport>,
    /// One more than the greatest row that was read.
    pub rows: u64,
    pub first_view: Rect,
}

impl From<StoredLayer> for Built {
    fn from(layer: StoredLayer) -> Self {
        let (report, first_view) = (layer.report.clone(), layer.first_view());
        Self { layer: Some(layer), rows: report.rows, report: Ok(report), first_view }
    }
}

pub struct Catalog<'a> {
    dataset: &'a Dataset,
    cache: Option<Arc<DiskCache>>,
    field_cache: Option<Arc<DiskCache>>,
    /// Absent unless every file tells when it has changed.
    stamps: Option<Vec<FileStamp>>,
}

impl<'a> Catalog<'a> {
    /// `root` is the folder of the cache.
    pub fn new(dataset: &'a Dataset, root: Option<&Path>) -> Self {
        let [cache, field_cache] = [disk_cache::INDEX, disk_cache::FIELDS]
            .map(|kind| root.map(|root| Arc::new(DiskCache::new(root, kind))));
        Self { dataset, cache, field_cache, stamps: dataset.stamps() }
    }

    /// Whether a segment that is built now can serve again.
    pub fn can_keep(&self) -> bool {
        self.cache.is_some() && self.stamps.is_some()
    }

    /// Whether the cache has a segment of any of the layer's files.
    pub fn has_part(&self) -> bool {
        self.spans().iter().any(|span| span.segment.is_some())
    }

    /// Notes in the cache that the layer has been opened, and returns whether it had been before.
    pub fn mark_opened(&self) -> bool {
        let Some((cache, stamps)) = self.cache.as_ref().zip(self.stamps.as_ref()) else { return false };
        let key = Key::of(format!("opened {}", String::from(key(stamps))).as_bytes());
        let was_opened = cache.open(&key).is_some();
        _ = cache.store(&key, |_| Ok(()));
        was_opened
    }

    /// Cuts the layer's files into those that have a segment and those between them.
    fn spans(&self) -> Vec<FileSpan> {
        let (mut spans, mut next) = (Vec::<FileSpan>::new(), 0);
        while next < self.dataset.files() {
            let segment = self.find(next);
            let end = next + segment.as_ref().map_or(1, |segment| segment.footer.manifest.files.len());
            match spans.last_mut().filter(|last| last.segment.is_none() && segment.is_none()) {
                Some(last) => last.files.end = end,
                None => spans.push(FileSpan { files: next..end, segment }),
            }
            next = end;
        }
        spans
    }

    /// The layer's geometry, if all of it is indexed.
    pub fn whole(&self) -> Option<StoredLayer> {
        let OwnIndex { segments, .. } = &self.dataset.index;
        let rows = |segments: &[Segment]| {
            segments.iter().map(|segment| segment.footer.manifest.summary.rows).fold(0, u64::saturating_add)
        };
        let open_all =
            || segments.par_iter().map(|file| Segment::open(file.clone(), None)).collect::<Option<Vec<_>>>();
        let beside = scheduler::overlapping(self.dataset.is_remote(), open_all)
            .filter(|segments| !segments.is_empty() && self.dataset.rows() == Some(rows(segments)));
        let cached = || self.spans().into_iter().map(|span| span.segment).collect();
        let segments: Vec<_> = beside.or_else(cached)?;
        tracing::debug!(segments = segments.len(), "found an index");
        self.joined(segments).ok()
    }

    /// Joins segments that together hold all of the layer's files.
    fn joined(&self, segments: Vec<Segment>) -> Result<StoredLayer> {
        let rows = || segments.iter().map(|segment| segment.footer.manifest.summary.rows);
        check_rows(rows().fold(0, u64::saturating_add))?;
        // The order of the items follows from the files, and from where one segment ends and the next begins.
        let identity =
            self.stamps.as_ref().map(|stamps| format!("{:?}", (states(stamps), rows().collect::<Vec<_>>())));
        let window = self.dataset.index.window;
        let identity =
            identity.filter(|_| window.is_none()).map(|identity| identity + &self.dataset.definitions());
        Ok(StoredLayer::of(segments, window, FieldStore::new(self.field_cache.clone(), identity)))
    }

    /// A segment that starts with this file, and whose files are all as they were.
    fn find(&self, first: usize) -> Option<Segment> {
        let (cache, stamps) = (self.cache.as_ref()?, &self.stamps.as_ref()?[first..]);
        [stamps, &stamps[..1]].into_iter().find_map(|named| {
            let key = key(named);
            let segment = open(cache.open(&key)?, Some((cache.clone(), key)))?;
            let files = &segment.footer.manifest.files;
            (!files.is_empty() && *files == states(stamps.get(..files.len())?)).then_some(segment)
        })
    }

    /// Indexes the files that have no segment, with about `memory` bytes for sorting. Given a box, it indexes only the
    /// rows that touch that, and keeps nothing. `watch` sees the rows if all files have to be read.
    pub fn build(&self, bbox: Option<Bounds>, memory: u64, progress: &Progress, watch: Watch<'_>) -> Built {
        let spans = if bbox.is_none() { self.spans() } else { Vec::new() };
        let complete = |FileSpan { files, segment }| {
            segment.or_else(|| {
                let (built, segment) = self.build_segment(files, None, memory, progress, &|_| Ok(()));
                segment.filter(|_| {
                    built
                        .report
                        .is_ok_and(|report| report.rows == built.rows && report.skipped_files.is_empty())
                })
            })
        };
        // After files that have faults, the rows can be numbered only by a scan of all files.
        if spans.iter().any(|span| span.segment.is_some())
            && let Some(segments) = spans.into_iter().map(complete).collect()
        {
            let failed = |error| Built { layer: None, report: Err(error), rows: 0, first_view: Rect::EMPTY };
            return self.joined(segments).map_or_else(failed, Built::from);
        }
        let (built, segment) = self.build_segment(0..self.dataset.files(), bbox, memory, progress, watch);
        let layer = segment.and_then(|segment| {
            if segment.footer.manifest.files.is_empty() {
                Some(StoredLayer::of(vec![segment], None, FieldStore::new(self.field_cache.clone(), None)))
            } else {
                self.joined(vec![segment]).ok()
            }
        });
        Built { layer, ..built }
    }

    fn build_segment(
        &self,
        files: Range<usize>,
        bbox: Option<Bounds>,
        memory: u64,
        progress: &Progress,
        watch: Watch<'_>,
    ) -> (Built, Option<Segment>) {
        self.cache.iter().for_each(|cache| cache.remove_abandoned());
        let usable = self.cache.as_ref().and_then(|cache| Some((cache, cache.create_folder().ok()?)));
        let folder = usable.as_ref().map_or_else(std::env::temp_dir, |(_, folder)| folder.clone());
        let builder =
            SegmentBuilder::new(folder.clone(), mapsieve_mesh::place(self.dataset.origin()), bbox, memory);
        progress.plan(2);
        let report = self
            .dataset
            .scan_files(files.clone(), progress, &|rows| builder.add(&rows).and_then(|()| watch(rows)));
        let (rows, first_view) = {
            let seen = builder.seen.lock();
            (seen.rows, seen.view.rect())
        };
        let summary =
            report.as_ref().ok().filter(|_| bbox.is_none()).and_then(|report| builder.summary(report));
        let stamps = self.stamps.as_ref().filter(|_| summary.is_some()).map(|stamps| &stamps[files]);
        let summary = summary
            .unwrap_or_else(|| Summary::new(&ScanReport { rows, ..Default::default() }, first_view, false));
        let write = || {
            let cannot_write = |cause| cannot_write(&folder, cause);
            let Some(((cache, _), stamps)) = usable.zip(stamps) else {
                let file = tempfile::tempfile_in(&folder).map_err(cannot_write)?;
                builder.finish(file.try_clone()?, Vec::new(), summary, progress)?;
                return Ok(open(file, None));
            };
            let unfinished = cache.create().map_err(cannot_write)?;
            let (file, key) = (unfinished.as_file().try_clone()?, key(stamps));
            builder.finish(file.try_clone()?, states(stamps), summary, progress)?;
            // If it cannot be kept, it still serves this once.
            Ok(open(file, cache.keep(&key, unfinished).ok().map(|()| (cache.clone(), key))))
        };
        let written =
            write().and_then(|segment| segment.ok_or_else(|| Error::io("its index cannot be read back")));
        let report = written.as_ref().map_or_else(|error| Err(error.clone()), |_| report);
        (Built { layer: None, report, rows, first_view }, written.ok())
    }
}

fn open(file: File, entry: Option<(Arc<DiskCache>, Key)>) -> Option<Segment> {
    Segment::open(Arc::new(SharedFile::new(file).ok()?), entry)
}

/// A segment is named after its first two files, so that one of them alone does not displace it. Their state is no
/// part of the name, so the segment of a changed file takes the place of the old one.
fn key(stamps: &[FileStamp]) -> Key {
    Key::of(stamps.iter().take(2).map(|stamp| stamp.identity.as_str()).collect::<String>().as_bytes())
}

fn states(stamps: &[FileStamp]) -> Vec<String> {
    let hash = |FileStamp { identity, version }: &FileStamp| {
        Key::of(format!("{identity}{version}{}", env!("CARGO_PKG_VERSION")).as_bytes()).into()
    };
    stamps.iter().map(hash).collect()
}
