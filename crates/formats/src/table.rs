//! What the reader of every format provides.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{Field, Fields};
use mapsieve_core::wording::worded;
use mapsieve_core::{Error, ErrorKind, Result, catch_panic};
use mapsieve_geo::edges::{MAX_EDGE_DEGREES, POLAR_LATITUDE};
use mapsieve_geo::{Bounds, Crs};
use mapsieve_io::Edges;
use parking_lot::Mutex;

use crate::geometries::Geometries;
use crate::locate::ColumnChoice;

/// The most rows that are decoded at once.
pub const RUN_ROWS: usize = 1 << 16;

/// The approximate number of bytes that are decoded at once, however large the rows are.
pub const RUN_BYTES: usize = 8 << 20;

/// The approximate size of a piece of a stream.
pub const PIECE_BYTES: usize = 1 << 20;

/// The most bytes that one row may take in a file.
pub const MAX_ROW_BYTES: usize = 256 << 20;

pub const MAX_COLUMNS: usize = 10_000;

pub fn check_column_count(count: usize) -> Result<()> {
    if count > MAX_COLUMNS {
        return Err(Error::malformed(format!("it has more than {MAX_COLUMNS} columns")));
    }
    Ok(())
}

/// Turns a panic into an internal error. Decoders of binary formats may panic on damaged bytes, and that must
/// fail the file, not the program.
pub fn catch_reader_panic<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(read).map_err(|error| match error.kind() {
        ErrorKind::Internal => error.with_advice("the file may be damaged"),
        _ => error,
    })
}

/// One layer of one file.
pub trait Table: Send + Sync {
    /// The fields of the attributes. A format that stores no types is read through to infer them.
    fn fields(&self) -> Result<Vec<Field>>;

    /// Cuts the rows, in order, into pieces that can be decoded side by side.
    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>>;
}

/// A table, and what its file says about it.
pub struct OpenedTable {
    pub table: Box<dyn Table>,
    pub metadata: TableMetadata,
}

#[derive(Default)]
pub struct TableMetadata {
    /// The layer's name, if the format stores one.
    pub name: Option<String>,
    pub rows: Option<u64>,
    pub crs: StatedCrs,
    /// The names of those columns that are known without reading the whole file.
    pub column_names: Vec<String>,
    /// Whether the file has no header, so that `column_names` are made up.
    pub lacks_header: bool,
    pub choice: ColumnChoice,
    pub notes: Vec<String>,
    pub is_sorted: bool,
    pub remarks: Remarks,
    /// Of a remote file, the parts that can be fetched by themselves. Empty if it has none.
    pub groups: Vec<StoredGroup>,
}

/// Consecutive rows of a file, such as a row group of Parquet.
#[derive(Clone, Copy)]
pub struct StoredGroup {
    /// The box around their vertices, in the file's own coordinates.
    pub extent: Option<[f64; 4]>,
    pub has_only_points: bool,
    pub rows: u64,
    /// The bytes of their geometry, and those of all their columns.
    pub geometry_bytes: u64,
    pub bytes: u64,
}

/// The warnings that a reader comes upon after it was opened. Clones share them.
#[derive(Clone, Default)]
pub struct Remarks(Arc<Mutex<BTreeSet<String>>>);

impl Remarks {
    pub fn add(&self, remark: impl Into<String>) {
        self.0.lock().insert(remark.into());
    }

    /// Reads bytes as UTF-8, with a remark if they are not.
    pub fn text_of<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        if let Ok(text) = std::str::from_utf8(bytes) {
            return text.into();
        }
        let advice = worded(
            "name its encoding with --encoding, such as --encoding windows-1252",
            "choose its encoding in the import settings",
        );
        self.add(format!("its text is not UTF-8, so some letters show as \u{fffd}; {advice}"));
        String::from_utf8_lossy(bytes)
    }

    pub fn all(&self) -> BTreeSet<String> {
        self.0.lock().clone()
    }
}

#[derive(Clone, Debug, Default)]
pub enum StatedCrs {
    #[default]
    Unknown,
    /// The format prescribes WGS84, so the values are checked but nothing is said if they fit.
    PresumedWgs84,
    Stated(String),
}

#[derive(Clone, Default)]
pub struct ReadRequest {
    /// Some of the table's fields, in any order. Any that it calls text or dates may be asked for as text.
    pub fields: Fields,
    /// The box outside which rows may be left unread.
    pub window: Option<Window>,
    /// Whether any point may stand in for the geometry of a row. There is then at least one field.
    pub skips_geometry: bool,
}

#[derive(Clone)]
pub struct Window {
    pub bbox: Bounds,
    /// The CRS of the file's coordinates. `bbox` is in degrees.
    pub crs: Crs,
    pub edges: Edges,
}

/// The box in degrees that rows stay within, if their vertices lie within `sides` in the coordinates of `crs`.
pub fn reach(sides: [f64; 4], has_only_points: bool, crs: &Crs, edges: Edges) -> Option<Bounds> {
    let area = crs.enclose(sides)?;
    let longest = match edges {
        _ if has_only_points => f64::INFINITY,
        Edges::Auto if area.north.max(-area.south) < POLAR_LATITUDE => MAX_EDGE_DEGREES,
        Edges::Auto | Edges::Short => 180.0,
        Edges::Straight => f64::INFINITY,
    };
    // A wide box may hold an edge that leaves it across 180°, or a ring round a pole.
    let south = if area.south < 0.0 { -90.0 } else { area.south };
    let north = if area.north > 0.0 { 90.0 } else { area.north };
    Some(if area.width() > longest { Bounds { south, north, ..Bounds::WORLD } } else { area })
}

impl ReadRequest {
    /// Whether rows may be wanted whose vertices lie within a box in the file's own coordinates.
    pub fn wants(&self, sides: [f64; 4], are_points: bool) -> bool {
        let meets = |Window { bbox, crs, edges }: &Window| {
            reach(sides, are_points, crs, *edges).is_none_or(|area| area.overlaps(*bbox))
        };
        self.window.as_ref().is_none_or(meets)
    }

    pub fn wants_group(&self, group: &StoredGroup) -> bool {
        group.extent.is_none_or(|extent| self.wants(extent, group.has_only_points))
    }
}

/// Receives decoded rows: their geometry in the file's coordinates, and the requested columns.
pub type Emit<'a> = &'a mut dyn FnMut(Geometries, Vec<ArrayRef>) -> Result<()>;

pub type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece<'a>>> + Send + 'a>;

/// Consecutive rows of a table, which one thread decodes.
pub struct Piece<'a> {
    /// The number of rows, if it is known before decoding. Otherwise `decode` emits at most once.
    pub rows: Option<u64>,
    /// The share of the table, from 0 to 1, that lies before the end of this piece.
    pub progress: f64,
    pub decode: Box<dyn FnOnce(Emit<'_>) -> Result<()> + Send + 'a>,
    /// Decodes only some of its rows, if the format can skip the others.
    pub decode_part: Option<DecodePart<'a>>,
    pub is_unread: bool,
}

pub type DecodePart<'a> = Box<dyn Fn(Range<u64>, Emit<'_>) -> Result<()> + Send + 'a>;

impl<'a> Piece<'a> {
    pub fn new(
        rows: Option<u64>,
        progress: f64,
        decode: impl FnOnce(Emit<'_>) -> Result<()> + Send + 'a,
    ) -> Self {
        Self { rows, progress, decode: Box::new(decode), decode_part: None, is_unread: false }
    }

    /// Makes a piece of rows outside the window, which are only counted.
    pub fn unread(rows: u64, progress: f64) -> Self {
        Self { is_unread: true, ..Self::new(Some(rows), progress, |_| Ok(())) }
    }

    /// Makes this the only piece of its table.
    pub fn alone(self) -> Pieces<'a> {
        Box::new(std::iter::once(Ok(self)))
    }
}

/// Yields what `next` returns, and ends at the first `None` or after the first error.
pub fn try_from_fn<T>(mut next: impl FnMut() -> Result<Option<T>>) -> impl Iterator<Item = Result<T>> {
    let mut has_ended = false;
    std::iter::from_fn(move || {
        let item = if has_ended { None } else { next().transpose() };
        has_ended = !matches!(item, Some(Ok(_)));
        item
    })
}

pub fn pieces_from<'a>(next: impl FnMut() -> Result<Option<Piece<'a>>> + Send + 'a) -> Pieces<'a> {
    Box::new(try_from_fn(next))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_reader_is_an_internal_error_that_keeps_its_message() {
        let error = catch_reader_panic::<()>(|| panic!("bad offset")).unwrap_err();
        assert_eq!(*error.kind(), ErrorKind::Internal);
        assert_eq!(error.to_string(), "internal error (bad offset); the file may be damaged");
    }
}
