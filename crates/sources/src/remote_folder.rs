//! Remote files that form a layer. Only those that a box needs are opened.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mapsieve_core::{Error, ErrorKind, Result, scheduler};
use mapsieve_formats::{Dataset, Format, Input, Kept, RowGroup, open_many_with, open_one, parquet_box};
use mapsieve_geo::{Bounds, FirstView, Rect};
use mapsieve_io::SourceOptions;
use mapsieve_io::http::{Cancellation, HttpRanges, bucket_and_key};
use mapsieve_io::ranges::Ranges;
use mapsieve_io::secrets::redacted;
use rayon::prelude::*;

use crate::documents::{html_error, is_html, unknown_format};
use crate::parts::{Layout, Parts, Survey, SurveyRequest};

/// The footers of so few files are read at once, without first looking for their boxes.
const FEW_FILES: usize = 8;

/// How far from its end the first file's box is looked for.
const FIRST_TAIL_BYTES: u64 = 64 << 10;

pub struct RemoteFile {
    /// Its URL without secrets.
    pub path: PathBuf,
    /// What a catalogue or the file's end states.
    pub bounds: OnceLock<Bounds>,
    pub rows: Option<u64>,
    ranges: HttpRanges,
    /// What its footer states.
    groups: OnceLock<Vec<RowGroup>>,
}

impl RemoteFile {
    pub fn new(url: &str, ranges: HttpRanges) -> Self {
        // Some catalogues encode the sign in the name of a Hive partition.
        let path =
            if bucket_and_key(url).is_some() { url.into() } else { redacted(url).replace("%3D", "=").into() };
        Self { path, bounds: OnceLock::new(), rows: None, ranges, groups: OnceLock::new() }
    }

    fn format(&self) -> Option<Format> {
        Format::of_path(&self.path)
    }

    fn input(&self, cancellation: &Cancellation) -> Result<Input> {
        if self.format() == Some(Format::Shapefile) {
            return Err(
                Error::malformed("this format cannot be read over HTTP").with_advice("download it first")
            );
        }
        self.ranges.ask_length()?;
        Input::remote(Arc::new(self.ranges.until(cancellation)))
    }

    /// Its groups if they are known, and otherwise one for all its rows.
    fn known_groups(&self) -> Vec<RowGroup> {
        let whole = || {
            vec![RowGroup::of_file(self.bounds.get().copied(), self.rows, self.ranges.length().unwrap_or(0))]
        };
        self.groups.get().cloned().unwrap_or_else(whole)
    }

    fn meets(&self, bbox: Option<Bounds>) -> bool {
        self.known_groups().iter().any(|group| group.meets(bbox))
    }

    fn read_groups(&self, options: &SourceOptions, cancellation: &Cancellation) -> Result<()> {
        self.ranges.ask_length()?;
        let open = || open_one(Some(&self.path), &self.input(cancellation)?, options);
        let groups = match matches!(self.format(), Some(Format::Parquet | Format::Las) | None).then(open) {
            Some(Ok(Some(layers))) => {
                let place = |group: RowGroup| RowGroup {
                    bounds: group.bounds.or(self.bounds.get().copied()),
                    ..group
                };
                layers.iter().flat_map(|layer| layer.groups()).map(place).collect()
            }
            Some(Err(error))
                if matches!(error.kind(), ErrorKind::Io | ErrorKind::Changed | ErrorKind::Cancelled) =>
            {
                return Err(error);
            }
            // Whatever is wrong with it is reported with the rows.
            _ => self.known_groups(),
        };
        _ = self.groups.set(groups);
        Ok(())
    }
}

pub struct RemoteFolder {
    /// Absent for a lone file, which names its own layers.
    title: Option<String>,
    files: Vec<RemoteFile>,
    options: SourceOptions,
    pub warnings: Vec<String>,
}

fn for_each_file(files: &[&RemoteFile], work: impl Fn(&RemoteFile) -> Result<()> + Sync) -> Result<()> {
    let named = |file: &&RemoteFile| {
        work(file).map_err(|error| if files.len() > 1 { error.about(file.path.display()) } else { error })
    };
    scheduler::overlapping(true, || files.par_iter().with_max_len(1).try_for_each(named))
}

impl RemoteFolder {
    pub fn new(title: Option<&str>, mut files: Vec<RemoteFile>, options: &SourceOptions) -> Result<Self> {
        if files.is_empty() {
            return Err(Error::io("it has no file of a known format")
                .with_advice("check the address")
                .permanent());
        } else if !has_usual_geometry(options) {
            for file in &mut files {
                file.bounds.take();
            }
        }
        Ok(Self { title: title.map(String::from), files, options: options.clone(), warnings: Vec::new() })
    }

    /// Looks for the boxes of the files at their ends. The first tells how far back to look in the others.
    fn locate_files(&self) -> Result<()> {
        let is_unplaced = |file: &&RemoteFile| {
            file.bounds.get().is_none() && matches!(file.format(), Some(Format::Parquet) | None)
        };
        let files: Vec<_> = self.files.iter().filter(is_unplaced).collect();
        let locate = |file: &RemoteFile, tail_bytes| -> Result<_> {
            let stated =
                parquet_box::stated_box(&file.ranges, tail_bytes, self.options.edges.unwrap_or_default())?;
            Ok(stated.map(|(bounds, distance)| (file.bounds.set(bounds), distance).1))
        };
        if files.len() > FEW_FILES
            && has_usual_geometry(&self.options)
            && let Some(distance) =
                locate(files[0], FIRST_TAIL_BYTES).map_err(|error| error.about(files[0].path.display()))?
        {
            for_each_file(&files[1..], |file| locate(file, distance + 256).map(drop))?;
        }
        Ok(())
    }

    fn files_in(&self, bbox: Option<Bounds>) -> Vec<&RemoteFile> {
        self.files.iter().filter(|file| file.meets(bbox)).collect()
    }

    /// Without any `files`, it opens one for the layer's fields.
    fn open_files(
        &self,
        files: &[&RemoteFile],
        bbox: Option<Bounds>,
        cancellation: &Cancellation,
    ) -> Result<Vec<Arc<Dataset>>> {
        let (options, first) = (&SourceOptions { bbox, ..self.options.clone() }, &self.files[0]);
        let Some(title) = &self.title else {
            let opened =
                first.input(cancellation).and_then(|input| open_one(Some(&first.path), &input, options));
            return opened.and_then(|layers| layers.ok_or_else(unknown_format)).map_err(|error| {
                if *error.kind() == ErrorKind::Malformed && is_html(&first.ranges) {
                    html_error()
                } else {
                    error
                }
            });
        };
        let open = |files: &[&RemoteFile]| {
            let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
            open_many_with(Some(title), &paths, true, |index| files[index].input(cancellation), options)
        };
        let mut layers = match files {
            [] => open(&[first]).or_else(|_| open(&self.files.iter().take(FEW_FILES).collect::<Vec<_>>())),
            files => open(files),
        }?;
        layers
            .first_mut()
            .and_then(Arc::get_mut)
            .into_iter()
            .for_each(|layer| layer.warnings.extend(self.warnings.clone()));
        Ok(layers)
    }

    fn open_kept(
        &self,
        files: &[&RemoteFile],
        bbox: Option<Bounds>,
        cancellation: &Cancellation,
    ) -> Result<Dataset> {
        let only = <[_; 1]>::try_from(self.open_files(files, bbox, cancellation)?)
            .ok()
            .and_then(|[layer]| Arc::into_inner(layer));
        let mut layer = only.ok_or_else(|| Error::malformed("its files have more than one layer"))?;
        layer.keep(if files.is_empty() { Kept::Nothing } else { Kept::GroupsInBox });
        Ok(layer)
    }

    fn read_groups(&self, files: &[&RemoteFile], cancellation: &Cancellation) -> Result<()> {
        let options = SourceOptions { bbox: None, layers: Vec::new(), ..self.options.clone() };
        for_each_file(files, |file| file.read_groups(&options, cancellation))
    }

    fn all_groups(&self) -> Vec<RowGroup> {
        self.files.iter().flat_map(RemoteFile::known_groups).collect()
    }
}

/// Whether the boxes that files and catalogues state are those of the geometry that is read.
fn has_usual_geometry(options: &SourceOptions) -> bool {
    options.crs.is_none() && options.x.is_none() && options.geometry.is_none()
}

impl Parts for RemoteFolder {
    fn open(&self) -> Result<Vec<Arc<Dataset>>> {
        let bbox = self.options.bbox;
        if bbox.is_some() {
            self.locate_files()?;
        }
        let files = if bbox.is_some() { self.files_in(bbox) } else { self.files.iter().collect() };
        self.open_files(&files, bbox, &Cancellation::default())
    }

    fn layout(&self, can_be_asked: bool) -> Result<Option<Layout>> {
        let (limit, first, never) = (self.options.view_bytes(), &self.files[0], &Cancellation::default());
        // Pictures of such a file have always shown all its rows, and scripts rely on that.
        let is_promised_whole = self.title.is_none()
            && !first.path.starts_with(Path::new("s3:"))
            && self.options.fetch_limit.is_none();
        let is_small = || {
            self.files
                .iter()
                .map(|file| file.ranges.length())
                .sum::<Option<u64>>()
                .is_some_and(|bytes| bytes <= limit)
        };
        let is_one_layer = self.files.iter().all(|file| file.format() == first.format())
            && !matches!(
                first.format(),
                Some(Format::Zip | Format::GeoPackage | Format::Spreadsheet | Format::TopoJson | Format::Gpx)
            );
        if is_promised_whole && !can_be_asked || !is_one_layer || is_small() {
            return Ok(None);
        }
        self.locate_files()?;
        if self.files.len() <= FEW_FILES || !RowGroup::are_ordered(&self.all_groups()) {
            self.read_groups(&Vec::from_iter(&self.files), never)?;
            if is_small() || self.all_groups().iter().map(|group| group.geometry_bytes).sum::<u64>() <= limit
            {
                return Ok(None);
            }
        }
        let groups = self.all_groups();
        let is_ordered = RowGroup::are_ordered(&groups);
        if !is_ordered && !can_be_asked {
            return Ok(None);
        }
        let boxes: Vec<_> = groups.iter().filter_map(|group| group.bounds.map(Rect::of)).collect();
        Ok(Some(Layout {
            first_view: FirstView::of(&[], &boxes).rect(),
            is_ordered,
            empty: self.open_kept(&[], None, never)?,
        }))
    }

    fn survey(
        &self,
        SurveyRequest { bbox, max_files, cancellation, .. }: SurveyRequest<'_>,
    ) -> Result<Survey> {
        let mut unread = self.files_in(Some(bbox));
        unread.retain(|file| file.groups.get().is_none());
        self.read_groups(&unread[..unread.len().min(max_files)], cancellation)?;
        let (groups, outside): (Vec<_>, Vec<_>) =
            self.all_groups().into_iter().partition(|group| group.meets(Some(bbox)));
        let bytes = groups.iter().map(|group| group.geometry_bytes).sum();
        Ok(Survey { groups, bytes, is_everything: outside.is_empty(), is_final: unread.len() <= max_files })
    }

    fn open_part(&self, bbox: Bounds, cancellation: &Cancellation) -> Result<Dataset> {
        self.open_kept(&self.files_in(Some(bbox)), Some(bbox), cancellation)
    }
}
