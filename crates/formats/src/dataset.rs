//! One layer, from one file or many.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use arrow_schema::SchemaRef;
use mapsieve_core::wording::worded;
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_geo::{Bounds, Crs, LonLat};
use mapsieve_io::ranges::Ranges;
use mapsieve_io::{Edges, SourceOptions};
use parking_lot::Mutex;

use crate::derived::{DerivedField, schema_with};
use crate::format::Format;
use crate::infer::Guess;
use crate::listing::PartitionKey;
use crate::locate::{ColumnChoice, Location};
use crate::member::Member;
use crate::merge::MergedSchema;
use crate::report::{ScanReport, SkippedFile};
use crate::stamp::FileStamp;
use crate::table::StatedCrs;
use crate::transform::{CrsTransform, infer_transform, sample};

const DEGREES_NOTE: &str = "it names no CRS, and its values were taken as degrees";
const SWAP_NOTE: &str = "its first coordinate was taken as the latitude, since its second exceeds 90";

/// Which rows of its files a dataset has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    All,
    /// Those of the groups that meet its box.
    GroupsInBox,
    Nothing,
}

/// An index that was written with a dataset's files.
#[derive(Clone, Default)]
pub struct OwnIndex {
    /// Empty if there is none.
    pub segments: Vec<Arc<dyn Ranges>>,
    /// Only the chunks that meet this box are needed.
    pub window: Option<Bounds>,
}

/// One layer: the tables of one or more files, read as one.
pub struct Dataset {
    name: String,
    pub index: OwnIndex,
    pub(super) kept: Kept,
    /// The warnings that every scan repeats.
    pub warnings: Vec<String>,
    pub(super) members: Vec<Member>,
    /// How each member's coordinates become degrees.
    pub(super) transforms: Vec<Result<CrsTransform>>,
    pub(super) bbox: Option<Bounds>,
    pub(super) edges: Edges,
    /// The files that could not be opened.
    pub(super) skipped_files: Vec<SkippedFile>,
    choice: ColumnChoice,
    notes: Vec<String>,
    is_sorted: bool,
    merged: OnceLock<MergedSchema>,
    /// The fields that follow the stored ones.
    pub(super) derived: Vec<DerivedField>,
    /// The row counts that scans have found for pieces whose format does not state them, by member and piece.
    pub(super) piece_rows: Mutex<HashMap<(usize, usize), u64>>,
    /// Whether each member is known to have the rows that it states.
    pub(super) has_stated_rows: AtomicBool,
    /// The options that decide which geometry a row has.
    geometry_options: String,
}

impl Dataset {
    /// Joins `members`, which must not be empty, and settles their CRS.
    pub(super) fn new(
        name: String,
        members: Vec<Member>,
        skipped_files: Vec<SkippedFile>,
        options: &SourceOptions,
    ) -> Self {
        let first = &members[0].metadata;
        let mut choice = first.choice.clone();
        let mut notes = Vec::new();
        let unstated = OnceLock::new();
        // Many files state the same system, and it keeps a cache of its own.
        let mut stated = HashMap::new();
        let transform_of = |member: &Member| {
            let crs = match (&options.crs, &member.metadata.crs) {
                (Some(crs), _) => crs.clone(),
                (None, StatedCrs::Stated(text)) => stated
                    .entry(text.clone())
                    .or_insert_with(|| text.parse::<Crs>())
                    .clone()
                    .map_err(|cause| {
                        let error = Error::new(ErrorKind::NeedsCrs, "its CRS is not usable");
                        error
                            .caused_by(cause)
                            .with_advice(worded("name one with --crs", "choose one in the import settings"))
                    })?,
                (None, _) => return unstated.get_or_init(|| infer_transform(&members, options)).clone(),
            };
            Ok(CrsTransform { crs, is_swapped: false })
        };
        let transforms: Vec<_> = members.iter().map(transform_of).collect();
        if let Some(Ok(transform)) = unstated.get() {
            if members.iter().any(|member| matches!(member.metadata.crs, StatedCrs::Unknown)) {
                notes.push(format!("{DEGREES_NOTE}{}", worded("; --crs sets another", "")));
            }
            if transform.is_swapped {
                notes.push(SWAP_NOTE.into());
                if let Some(Location::Pair { x, y }) = &mut choice.chosen {
                    std::mem::swap(x, y);
                }
            }
        }
        if let Some(chosen) = choice.chosen.as_ref().filter(|_| choice.is_guess || choice.offered.len() > 1) {
            let others = choice.offered.iter().filter(|other| Some(*other) != first.choice.chosen.as_ref());
            let others: Vec<_> = others.map(|other| format!("; also on offer: {other}")).collect();
            notes.insert(0, format!("{chosen}{}", others.concat()));
        }
        let caveat =
            |CrsTransform { crs, .. }: &CrsTransform| Some(format!("{}: {}", crs.name(), crs.caveat()?));
        let caveats = transforms.iter().flatten().filter_map(caveat);
        for note in members.iter().flat_map(|member| member.metadata.notes.iter().cloned()).chain(caveats) {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        let is_as_written = options.crs.is_none()
            && options.x.is_none()
            && options.geometry.is_none()
            && options.edges.is_none();
        let is_sorted = members.len() == 1 && first.is_sorted && is_as_written;
        let (bbox, merged, piece_rows) = (options.bbox, OnceLock::new(), Mutex::default());
        tracing::debug!(layer = name, files = members.len(), format = members[0].format.name(), "opened");
        // A style expects its own data to be drawn as MapLibre draws it.
        let edges = options.edges.or(options.in_style.as_ref().map(|_| Edges::Straight)).unwrap_or_default();
        Self {
            name,
            index: OwnIndex::default(),
            kept: Kept::All,
            warnings: Vec::new(),
            members,
            transforms,
            bbox,
            edges,
            skipped_files,
            choice,
            notes,
            is_sorted,
            merged,
            derived: Vec::new(),
            piece_rows,
            has_stated_rows: AtomicBool::new(false),
            geometry_options: format!(
                "{:?}",
                (&options.x, &options.y, &options.geometry, options.encoding, edges)
            ),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it has only some of its files' rows.
    pub fn is_part(&self) -> bool {
        self.kept != Kept::All || self.index.window.is_some()
    }

    pub fn format(&self) -> &'static str {
        self.members[0].format.name()
    }

    /// The number of rows, whatever the box and including any that are marked as deleted, if the format states it.
    pub fn rows(&self) -> Option<u64> {
        self.members.iter().try_fold(0u64, |sum, member| sum.checked_add(member.metadata.rows?))
    }

    /// Takes the number of rows that a whole scan has found. If the files state the same, later scans for a few rows
    /// leave the other files unopened.
    pub fn confirm_rows(&self, rows: u64) {
        self.has_stated_rows.store(self.rows() == Some(rows), Relaxed);
    }

    /// The number of its tables, of which most files hold one.
    pub fn files(&self) -> usize {
        self.members.len()
    }

    /// The paths of its files, if all are Parquet files on disk and hold all of its fields.
    pub fn parquet_files(&self) -> Option<Vec<&Path>> {
        self.members
            .iter()
            .map(|member| {
                member.path.as_deref().filter(|_| member.format == Format::Parquet && self.derived.is_empty())
            })
            .collect()
    }

    /// A stamp for each of its files. `None` unless all have one, and a CRS.
    pub fn stamps(&self) -> Option<Vec<FileStamp>> {
        let stamp = |(member, transform): (&Member, &Result<CrsTransform>)| {
            let (stamp, CrsTransform { crs, is_swapped }) = (member.stamp.clone()?, transform.as_ref().ok()?);
            let how = format!("{:?}", (&self.geometry_options, crs.text(), crs.caveat(), is_swapped));
            Some(FileStamp { identity: stamp.identity + &how, ..stamp })
        };
        self.members.iter().zip(&self.transforms).map(stamp).collect()
    }

    /// Adds what is known of the whole layer to the report of a scan of some files.
    pub fn with_unopened(&self, mut report: ScanReport) -> ScanReport {
        report.skipped_files.splice(..0, self.skipped_files.iter().cloned());
        report.remarks.extend(self.warnings.clone());
        report
    }

    pub fn bytes(&self) -> u64 {
        self.members.iter().map(|member| member.bytes).sum()
    }

    /// Sentences that tell the user what was guessed or approximated.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What the readers have noticed so far.
    pub(super) fn remarks(&self) -> Vec<String> {
        let all: BTreeSet<_> = self.members.iter().flat_map(|member| member.metadata.remarks.all()).collect();
        let fields = self.merged.get().into_iter().flat_map(|merged| merged.schema.fields());
        all.into_iter()
            .chain(fields.filter_map(|field| Guess::stored_in(field)?.remark(field.name())))
            .collect()
    }

    pub fn columns(&self) -> &ColumnChoice {
        &self.choice
    }

    /// A vertex of each of its first rows, as the file has it.
    pub fn first_coordinates(&self) -> Vec<LonLat> {
        sample(&self.members[0], None)
    }

    /// Whether its rows are in the order of the Morton keys of their centres' positions.
    pub fn is_morton_ordered(&self) -> bool {
        self.is_sorted
    }

    /// The CRS that it is read in. Fails with [`ErrorKind::NeedsCrs`], as a scan would, if there is none.
    pub fn crs(&self) -> Result<&Crs> {
        let transform =
            self.transforms.iter().find(|transform| transform.is_ok()).unwrap_or(&self.transforms[0]);
        transform.as_ref().map(|transform| &transform.crs).map_err(Clone::clone)
    }

    /// Where its rows at 0,0 lie, which in a projected CRS is not at 0° and 0°.
    pub fn origin(&self) -> LonLat {
        self.crs().ok().and_then(|crs| crs.to_degrees(0.0, 0.0)).unwrap_or(LonLat { lon: 0.0, lat: 0.0 })
    }

    /// The schema of the attributes. For CSV and GeoJSON the first call reads the files through.
    pub fn schema(&self) -> Result<SchemaRef> {
        let merged = self.merged();
        match &merged.sources[..] {
            [Err(error)] => Err(error.clone()),
            _ => Ok(schema_with(&merged.schema, &self.derived)),
        }
    }

    pub fn add_field(&mut self, field: DerivedField) {
        self.derived.push(field);
    }

    /// Adds a field with the name of each row's file, from the folder that holds them all. It comes before any other is added.
    pub fn add_file_names(&mut self, field: &str) {
        let first = PathBuf::from(&self.members[0].file);
        let holds_all =
            |folder: &&Path| self.members.iter().all(|member| Path::new(&member.file).starts_with(folder));
        let folder = first.ancestors().skip(1).find(holds_all).unwrap_or(Path::new(""));
        for member in &mut self.members {
            let name = Path::new(&member.file).strip_prefix(folder).unwrap_or(member.file.as_ref());
            // A project's filters on it must hold on every system.
            let name = name.display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
            member.partition.push(PartitionKey { name: field.into(), value: Some(name) });
        }
        self.merged = OnceLock::new();
    }

    /// Tells its added fields from any others of the same names. Empty if it has none.
    pub fn definitions(&self) -> String {
        self.derived
            .iter()
            .map(|derived| format!("{:?}", (derived.field.name(), &derived.definition)))
            .collect::<Vec<_>>()
            .concat()
    }

    pub(super) fn merged(&self) -> &MergedSchema {
        // The merge stays outside `get_or_init`: a thread that waits for rayon may take up work that asks again.
        self.merged.get().unwrap_or_else(|| {
            let merged = MergedSchema::of(&self.members);
            self.merged.get_or_init(|| merged)
        })
    }
}
