//! Opens an index that the user keeps, on disk or on a server, whole or by view.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mapsieve_core::{Error, Result, scheduler};
use mapsieve_formats::listing::INDEX_MANIFEST;
use mapsieve_formats::{Dataset, Input, Kept, RowGroup, open_joined};
use mapsieve_geo::{Bounds, FirstView, Rect};
use mapsieve_index::{CellCounts, MAX_ROWS, SegmentTables, Window};
use mapsieve_io::SourceOptions;
use mapsieve_io::http::{Cancellation, Client, HttpRanges, bucket_and_key};
use mapsieve_io::ranges::{FileRanges, Ranges, SharedFile};
use parking_lot::Mutex;
use rayon::prelude::*;
use url::Url;

use crate::index_manifest::{Manifest, Reading, RowFile, files_below, state};
use crate::parts::{Layout, Parts, Survey, SurveyRequest};

/// What a feature takes to fetch, at the least and as a rule.
const LEAST_ROW_BYTES: u64 = 3;
const USUAL_ROW_BYTES: u64 = 6;

/// A segment's tables take a byte for at least so many rows.
const ROWS_PER_TABLE_BYTE: u64 = 10;

/// With fewer cells than this across a view, the segments' tables may show it better.
const MIN_CELLS_ACROSS: f64 = 100.0;

const MAX_COUNTS_BYTES: u64 = 8 << 20;

/// More segments than this are opened for each read, since a process may have few files open.
const MAX_OPEN_SEGMENTS: usize = 64;

enum Place {
    Disk(PathBuf),
    Server { url: String, client: Client, files: Mutex<HashMap<String, Arc<HttpRanges>>> },
}

pub struct IndexFolder {
    place: Place,
    manifest: Manifest,
    options: SourceOptions,
    /// Whether the segments are those of the rows as they are now read.
    has_segments: bool,
    warning: Option<String>,
    cells: OnceLock<Vec<(Rect, u64)>>,
    tables: Vec<OnceLock<SegmentTables>>,
}

struct ReopenedFile(PathBuf);

impl Ranges for ReopenedFile {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        FileRanges::open(&self.0)?.read(offset, length)
    }

    fn length(&self) -> Option<u64> {
        Some(self.0.metadata().ok()?.len())
    }
}

/// The address of a file in the folder that `url`, or the manifest that it names, stands for.
fn url_within(url: &str, path: &str) -> String {
    let Some(mut url) = Url::parse(url).ok().filter(|_| bucket_and_key(url).is_none()) else {
        return format!("{}/{path}", url.trim_end_matches(INDEX_MANIFEST).trim_end_matches('/'));
    };
    let is_manifest = url.path().ends_with(INDEX_MANIFEST);
    // The query stays, since it may hold a token.
    if let Ok(mut parts) = url.path_segments_mut() {
        if is_manifest { parts.pop() } else { parts.pop_if_empty() }.extend(path.split('/'));
    }
    url.into()
}

impl IndexFolder {
    pub fn on_disk(folder: &Path, options: &SourceOptions) -> Result<Self> {
        let manifest = Manifest::parse(&FileRanges::open(&folder.join(INDEX_MANIFEST))?)?;
        let has_changed = |file: &RowFile| {
            let path = folder.join(&file.path);
            path.is_symlink() && file.state != Some(state(&[path]))
        };
        let is_current = !manifest.rows.iter().any(has_changed);
        let is_outdated = manifest.source.as_ref().is_some_and(|origin| {
            let files = files_below(folder, &origin.paths);
            !files.is_empty() && state(&files) != origin.state
        });
        let warning = is_outdated.then(|| {
            "the source of this index has changed since it was written; 'mapsieve index' writes it anew"
                .into()
        });
        let index = Self::new(Place::Disk(folder.into()), manifest, options)?;
        Ok(Self { has_segments: index.has_segments && is_current, warning, ..index })
    }

    /// Opens the index whose folder or manifest a URL names. `None` if there is no manifest.
    pub fn on_server(url: &str, client: &Client, options: &SourceOptions) -> Option<Result<Self>> {
        let (address, client) = (url_within(url, INDEX_MANIFEST), client.for_files());
        // A server may answer any path with the same page, so only a manifest that parses shows a folder to be an index.
        let manifest = Manifest::parse(&HttpRanges::new(&address, client.clone()));
        let manifest = Some(manifest).filter(|parsed| address == url || parsed.is_ok())?;
        let place = Place::Server { url: url.into(), client, files: Mutex::default() };
        Some(manifest.and_then(|manifest| Self::new(place, manifest, options)))
    }

    fn new(place: Place, manifest: Manifest, options: &SourceOptions) -> Result<Self> {
        if !options.keeps(&manifest.layer) {
            let error = Error::usage(format!("it has no layer '{}'", options.layers.join("' or '")));
            return Err(error.with_advice(format!("its layer is {}", manifest.layer)));
        }
        let options = manifest.reading.under(options)?;
        let (has_segments, tables) = (
            Reading::of(&options) == manifest.reading,
            manifest.segments.iter().map(|_| OnceLock::new()).collect(),
        );
        Ok(Self { place, manifest, options, has_segments, warning: None, cells: OnceLock::new(), tables })
    }

    fn is_remote(&self) -> bool {
        matches!(self.place, Place::Server { .. })
    }

    fn file(&self, path: &str, cancellation: &Cancellation) -> Result<Arc<dyn Ranges>> {
        Ok(match &self.place {
            Place::Disk(folder) if self.tables.len() > MAX_OPEN_SEGMENTS => {
                Arc::new(ReopenedFile(folder.join(path)))
            }
            Place::Disk(folder) => Arc::new(SharedFile::new(File::open(folder.join(path))?)?),
            Place::Server { url, client, files } => {
                let new = || Arc::new(HttpRanges::new(&url_within(url, path), client.clone()));
                let file = files.lock().entry(path.into()).or_insert_with(new).clone();
                // Its version is asked for once, however many views open it.
                file.ask_length()?;
                Arc::new(file.until(cancellation))
            }
        })
    }

    fn rows(&self, file: &RowFile, cancellation: &Cancellation) -> Result<Input> {
        let Place::Disk(folder) = &self.place else {
            return Input::remote(self.file(&file.path, cancellation)?);
        };
        let path = folder.join(&file.path);
        mapsieve_io::inputs::record(&path);
        match fs::read_link(&path) {
            Ok(target) if !path.exists() => {
                Err(Error::io(format!("it is a link to {}, which is gone", target.display()))
                    .with_advice("put the source back, or index it again"))
            }
            _ => Input::file(&path),
        }
    }

    fn segments_in(&self, window: &Window) -> Vec<usize> {
        let segments = &self.manifest.segments;
        (0..segments.len())
            .filter(|&index| segments[index].bounds.is_some_and(|bounds| window.meets(bounds)))
            .collect()
    }

    fn open_files(
        &self,
        files: &[&RowFile],
        bbox: Option<Bounds>,
        cancellation: &Cancellation,
    ) -> Result<Dataset> {
        let paths: Vec<_> = files.iter().map(|file| PathBuf::from(&file.path)).collect();
        let (options, input_of) = (SourceOptions { bbox, ..self.options.clone() }, |index: usize| {
            self.rows(files[index], cancellation)
        });
        let mut dataset = open_joined(&self.manifest.layer, &paths, self.is_remote(), input_of, &options)?;
        dataset.warnings.extend(self.warning.clone());
        Ok(dataset)
    }

    /// Opens the segments that meet `window`, or all. Scans of their rows may leave out what lies outside `bbox`.
    fn open_segments(
        &self,
        window: Option<Bounds>,
        bbox: Option<Bounds>,
        cancellation: &Cancellation,
    ) -> Result<Dataset> {
        let mut chosen = if window.is_some() {
            self.segments_in(&Window::new(window))
        } else {
            (0..self.tables.len()).collect()
        };
        chosen.extend(chosen.is_empty().then_some(0));
        let by_segment = self.manifest.files_by_segment();
        let files: Vec<_> = chosen.iter().flat_map(|&segment| by_segment[segment]).collect();
        let mut dataset = self.open_files(&files, bbox, cancellation)?;
        if self.has_segments
            && dataset.bytes() == files.iter().map(|file| file.bytes).fold(0, u64::saturating_add)
        {
            let open = |&segment: &usize| self.file(&self.manifest.segments[segment].path, cancellation).ok();
            let segments: Option<_> =
                scheduler::overlapping(self.is_remote(), || chosen.par_iter().map(open).collect());
            dataset.index.segments = segments.unwrap_or_default();
        }
        dataset.index.window = window;
        Ok(dataset)
    }

    fn read_tables(&self, segments: &[usize], cancellation: &Cancellation) -> Result<Vec<&SegmentTables>> {
        let read = |&segment: &usize| {
            if let Some(known) = self.tables[segment].get() {
                return Ok(known);
            }
            let unreadable = || Error::io("its index is damaged, or could not be read");
            let tables =
                SegmentTables::read(&*self.file(&self.manifest.segments[segment].path, cancellation)?)
                    .ok_or_else(unreadable)?;
            Ok(self.tables[segment].get_or_init(|| tables))
        };
        scheduler::overlapping(self.is_remote(), || segments.par_iter().map(read).collect())
    }

    fn rows_of(&self, segments: impl Iterator<Item = usize>) -> u64 {
        segments.map(|segment| self.manifest.segments[segment].rows).fold(0, u64::saturating_add)
    }
}

fn groups_in(window: &Window, boxes: impl Iterator<Item = (Rect, u64)>) -> Vec<RowGroup> {
    let group = |(bounds, rows): (Rect, u64)| {
        RowGroup::of_file(bounds.to_bounds(), Some(rows), rows * USUAL_ROW_BYTES)
    };
    boxes.filter(|(bounds, _)| window.meets([bounds.min, bounds.max])).map(group).collect()
}

impl Parts for IndexFolder {
    fn open(&self) -> Result<Vec<Arc<Dataset>>> {
        let window = self.options.bbox.filter(|_| self.has_segments && self.tables.len() > 1);
        Ok(vec![self.open_segments(window, self.options.bbox, &Cancellation::default())?.into()])
    }

    fn layout(&self, _: bool) -> Result<Option<Layout>> {
        let rows = self.rows_of(0..self.tables.len());
        let is_large =
            rows > MAX_ROWS || self.is_remote() && rows * USUAL_ROW_BYTES > self.options.view_bytes() / 8;
        let Some(path) = self.manifest.counts.as_ref().filter(|_| is_large && self.has_segments) else {
            return Ok(None);
        };
        let read =
            || CellCounts::parse(&self.file(path, &Cancellation::default())?.read(0, MAX_COUNTS_BYTES)?);
        let open_empty =
            || self.open_files(&Vec::from_iter(self.manifest.rows.first()), None, &Cancellation::default());
        let (counts, empty) = scheduler::overlapping(self.is_remote(), || rayon::join(read, open_empty));
        let (counts, mut empty) = (counts?, empty?);
        empty.keep(Kept::Nothing);
        let cells = self.cells.get_or_init(|| counts.boxes().collect());
        let first_view =
            FirstView::of(&[], &cells.iter().map(|&(bounds, _)| bounds).collect::<Vec<_>>()).rect();
        Ok(Some(Layout { first_view, is_ordered: true, empty }))
    }

    fn survey(&self, SurveyRequest { bbox, level, cancellation, .. }: SurveyRequest<'_>) -> Result<Survey> {
        let (window, limit, cells) = (
            Window::new(Some(bbox)),
            self.options.view_bytes(),
            self.cells.get().map_or(&[][..], Vec::as_slice),
        );
        let (mut groups, segments) = (groups_in(&window, cells.iter().copied()), self.segments_in(&window));
        let is_everything = groups.len() == cells.len()
            && self
                .manifest
                .segments
                .iter()
                .filter_map(|segment| segment.bounds)
                .all(|[min, max]| window.holds(Rect { min, max }));
        let rows: u64 = groups.iter().map(|group| group.rows).sum();
        let is_coarse = groups
            .first()
            .and_then(|cell| cell.bounds)
            .is_some_and(|cell| cell.width() * MIN_CELLS_ACROSS > bbox.width());
        let are_tables_cheap = self.rows_of(segments.iter().copied()) / ROWS_PER_TABLE_BYTE <= limit;
        let mut bytes = rows * USUAL_ROW_BYTES;
        // A view within a few cells says little of how many rows it has.
        if rows * LEAST_ROW_BYTES <= limit || is_coarse && (are_tables_cheap || segments.len() <= 4) {
            let tables = self.read_tables(&segments, cancellation)?;
            bytes = tables.iter().map(|tables| tables.bytes_in(&window, level)).sum();
            let chunks = groups_in(&window, tables.iter().flat_map(|tables| tables.boxes()));
            if is_coarse && chunks.len() > groups.len() {
                groups = chunks;
            }
        }
        Ok(Survey { groups, bytes, is_everything, is_final: true })
    }

    fn open_part(&self, bbox: Bounds, cancellation: &Cancellation) -> Result<Dataset> {
        self.open_segments(Some(bbox), None, cancellation)
    }
}
