//! One layer, from one file or many.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field, SchemaRef};
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_geo::{Bounds, Crs, LonLat};
use mapsieve_io::SourceOptions;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::format::Format;
use super::geometries::Geometries;
use super::guess::Guess;
use super::locate::{ColumnChoice, Location};
use super::merge::Merger;
use super::table::{Request, StatedCrs, Table, TableMetadata};

/// A file that was left out, wholly or from some row on.
#[derive(Clone, Debug)]
pub struct SkippedFile {
    pub name: String,
    pub error: Error,
}

/// One table of a dataset.
pub(super) struct Member {
    pub file: String,
    pub bytes: u64,
    pub format: Format,
    pub table: Box<dyn Table>,
    pub facts: TableMetadata,
    /// The keys and values of the Hive partition that it lies in.
    pub partition: Vec<(String, Option<String>)>,
}

/// How a member's coordinates become degrees.
#[derive(Clone)]
pub(super) struct Placement {
    pub crs: Crs,
    /// The file has latitude first.
    pub is_swapped: bool,
}

impl Placement {
    pub fn apply(&self, geometries: &mut Geometries) {
        let Self { crs, is_swapped } = self;
        geometries.relocate(
            |LonLat { lon: x, lat: y }| if *is_swapped { crs.to_degrees(y, x) } else { crs.to_degrees(x, y) },
            |LonLat { lon: x, lat: y }| format!("{x}, {y} is nowhere on Earth in {}", crs.name()),
        );
    }
}

/// Where a member finds a column of the dataset.
#[derive(Clone)]
pub(super) enum Supply {
    Absent,
    Field(Field),
    /// One value, as text.
    Partition(ArrayRef),
}

pub(super) struct Merged {
    pub schema: SchemaRef,
    /// For each member, one for each column.
    pub supplies: Vec<Result<Vec<Supply>>>,
}

pub struct Dataset {
    name: String,
    pub(super) members: Vec<Member>,
    /// One for each member.
    pub(super) placements: Vec<Result<Placement>>,
    pub(super) bbox: Option<Bounds>,
    /// Those that could not be opened.
    pub(super) skipped_files: Vec<SkippedFile>,
    choice: ColumnChoice,
    notes: Vec<String>,
    is_sorted: bool,
    merged: OnceLock<Merged>,
    /// The rows of each piece that did not know them until it was decoded.
    pub(super) piece_rows: Mutex<HashMap<usize, u64>>,
}

impl Dataset {
    /// There is at least one member.
    pub(super) fn new(
        name: String,
        members: Vec<Member>,
        skipped: Vec<SkippedFile>,
        options: &SourceOptions,
    ) -> Self {
        let first = &members[0].facts;
        let mut choice = first.choice.clone();
        let mut notes = Vec::new();
        let unstated = OnceLock::new();
        let place = |member: &Member| {
            let crs = match (&options.crs, &member.facts.crs) {
                (Some(crs), _) => crs.clone(),
                (None, StatedCrs::Stated(text)) => text.parse().map_err(|cause| {
                    Error::new(
                        ErrorKind::NeedsCrs,
                        format!("its CRS is not usable ({cause}); name one with --crs"),
                    )
                })?,
                (None, _) => return unstated.get_or_init(|| place_by_values(&members, options)).clone(),
            };
            Ok(Placement { crs, is_swapped: false })
        };
        let placements: Vec<_> = members.iter().map(place).collect();
        if let Some(Ok(placement)) = unstated.get() {
            if members.iter().any(|member| matches!(member.facts.crs, StatedCrs::Unknown)) {
                notes
                    .push("it names no CRS, and its values were taken as degrees; --crs sets another".into());
            }
            if placement.is_swapped {
                notes.push(
                    "its first coordinate was taken as the latitude, since its second exceeds 90".into(),
                );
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
        let caveats = placements
            .iter()
            .flatten()
            .filter_map(|at| Some(format!("{}: {}", at.crs.name(), at.crs.caveat()?)));
        for note in members.iter().flat_map(|member| member.facts.notes.iter().cloned()).chain(caveats) {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        let is_as_written = options.crs.is_none() && options.x.is_none() && options.geometry.is_none();
        let is_sorted = members.len() == 1 && first.is_sorted && is_as_written;
        let (bbox, merged) = (options.bbox, OnceLock::new());
        Self {
            name,
            members,
            placements,
            bbox,
            skipped_files: skipped,
            choice,
            notes,
            is_sorted,
            merged,
            piece_rows: Mutex::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn format(&self) -> &'static str {
        self.members[0].format.name()
    }

    /// All of them, whatever the box, if the format tells without being read.
    pub fn rows(&self) -> Option<u64> {
        self.members.iter().try_fold(0u64, |sum, member| sum.checked_add(member.facts.rows?))
    }

    pub fn bytes(&self) -> u64 {
        self.members.iter().map(|member| member.bytes).sum()
    }

    /// What was guessed or approximated, for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn columns(&self) -> &ColumnChoice {
        &self.choice
    }

    /// Whether its rows are in the order of the Morton keys of their centres' positions.
    pub fn is_morton_ordered(&self) -> bool {
        self.is_sorted
    }

    /// The CRS that it is read in. Fails with [`ErrorKind::NeedsCrs`], as a scan would, if there is none.
    pub fn crs(&self) -> Result<&Crs> {
        let placement =
            self.placements.iter().find(|placement| placement.is_ok()).unwrap_or(&self.placements[0]);
        placement.as_ref().map(|placement| &placement.crs).map_err(Clone::clone)
    }

    /// The attributes. For CSV and GeoJSON the first call reads the files through.
    pub fn schema(&self) -> Result<SchemaRef> {
        let merged = self.merged();
        match &merged.supplies[..] {
            [Err(error)] => Err(error.clone()),
            _ => Ok(merged.schema.clone()),
        }
    }

    pub(super) fn merged(&self) -> &Merged {
        // Not within `get_or_init`: a thread that waits for rayon may take up work that asks again.
        self.merged.get().unwrap_or_else(|| {
            let merged = self.merge();
            self.merged.get_or_init(|| merged)
        })
    }

    fn merge(&self) -> Merged {
        let own: Vec<_> =
            self.members.par_iter().map(|member| super::scan::guarded(|| member.table.fields())).collect();
        let mut merger = Merger::default();
        let mut add = |(member, fields): (&Member, Result<Vec<Field>>)| {
            let mut fields = fields?;
            let mut supplies: Vec<_> = fields.iter().cloned().map(Supply::Field).collect();
            for (key, value) in &member.partition {
                if !fields.iter().any(|field| field.name().eq_ignore_ascii_case(key)) {
                    let guess = value.as_ref().map(|value| Guess::of(value, '.'));
                    fields
                        .push(guess.map_or(Field::new(key, DataType::Null, true), |guess| guess.field(key)));
                    supplies.push(Supply::Partition(Arc::new(StringArray::from(vec![value.clone()]))));
                }
            }
            Ok(merger.add(&fields).into_iter().zip(supplies).collect::<Vec<_>>())
        };
        let placed: Vec<Result<_>> = self.members.iter().zip(own).map(&mut add).collect();
        let schema = Arc::new(merger.finish());
        let spread = |placed: Vec<(usize, Supply)>| {
            let mut supplies = vec![Supply::Absent; schema.fields().len()];
            for (column, supply) in placed {
                if !matches!(&supply, Supply::Field(field) if field.data_type().is_null()) {
                    supplies[column] = supply;
                }
            }
            supplies
        };
        Merged { supplies: placed.into_iter().map(|placed| placed.map(spread)).collect(), schema }
    }
}

/// Judges the files that name no CRS by the first rows that any of them has.
fn place_by_values(members: &[Member], options: &SourceOptions) -> Result<Placement> {
    let unstated = members.iter().filter(|member| !matches!(member.facts.crs, StatedCrs::Stated(_)));
    let sample = unstated
        .take(16)
        .map(|member| sample(member, options.bbox))
        .find(|sample| !sample.is_empty())
        .unwrap_or_default();
    let crs = Crs::wgs84();
    let fitting = |swap: bool| {
        let fits = |at: &&LonLat| {
            if swap { crs.to_degrees(at.lat, at.lon) } else { crs.to_degrees(at.lon, at.lat) }.is_some()
        };
        sample.iter().filter(fits).count()
    };
    let (straight, swapped) = (fitting(false), fitting(true));
    // Stray values do not turn the map over, least of all against the names of the columns.
    let tolerated = sample.len() / if members[0].facts.is_nameless { 20 } else { 3 };
    let is_swapped = options.x.is_none() && swapped > straight + tolerated;
    match sample.iter().find(|at| crs.to_degrees(at.lon, at.lat).is_none()) {
        Some(LonLat { lon, lat }) if 2 * if is_swapped { swapped } else { straight } < sample.len() => {
            let swap = if swapped > straight { ", or swap --x and --y" } else { "" };
            Err(Error::new(
                ErrorKind::NeedsCrs,
                format!(
                    "it names no CRS, and values such as {lon}, {lat} are not degrees; \
                 a CRS is needed: pass one such as --crs EPSG:27700{swap}"
                ),
            ))
        }
        _ => Ok(Placement { crs, is_swapped }),
    }
}

/// A vertex from each of a member's first rows. Errors are left for the scan to report.
fn sample(member: &Member, bbox: Option<Bounds>) -> Vec<LonLat> {
    let mut sample = Vec::new();
    let mut take = |geometries: Geometries, _| {
        let firsts = (0..geometries.len()).filter_map(|row| Some(geometries.shape(row)?.vertices()[0]));
        sample.extend(firsts.filter(|at| at.lat.is_finite() && (at.lon, at.lat) != (0.0, 0.0)));
        if sample.is_empty() { Ok(()) } else { Err(Error::cancelled()) }
    };
    // What statistics place outside the box is in degrees, and need not be read.
    let request = Request { window: bbox.map(|bbox| (bbox, Crs::wgs84())), ..Default::default() };
    _ = super::scan::guarded(|| {
        member.table.pieces(request)?.take(4).try_for_each(|piece| (piece?.decode)(&mut take))
    });
    sample
}
