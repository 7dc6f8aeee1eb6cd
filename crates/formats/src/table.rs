//! What the reader of every format provides.

use arrow_array::ArrayRef;
use arrow_schema::{Field, Fields};
use mapsieve_core::Result;
use mapsieve_geo::{Bounds, Crs};

use super::geometries::{Geometries, overlap};
use super::locate::ColumnChoice;

/// The most rows that are decoded at once.
pub const RUN_ROWS: usize = 1 << 16;

/// About as many bytes of a stream make a piece.
pub const PIECE_BYTES: usize = 1 << 20;

/// The most that one row may take in a file.
pub const MAX_ROW_BYTES: usize = 256 << 20;

pub const MAX_COLUMNS: usize = 10_000;

/// One layer of one file.
pub trait Table: Send + Sync {
    /// The attributes. A format without types of its own is read through for them.
    fn fields(&self) -> Result<Vec<Field>>;

    /// Cuts the rows, in order, into pieces that can be decoded side by side.
    fn pieces(&self, request: Request) -> Result<Pieces<'_>>;
}

/// A table, and what its file says about it.
pub struct Opened {
    pub table: Box<dyn Table>,
    pub facts: TableMetadata,
}

#[derive(Default)]
pub struct TableMetadata {
    /// Where the format names its layers.
    pub name: Option<String>,
    pub rows: Option<u64>,
    pub crs: StatedCrs,
    /// As many of the columns as are known without reading on.
    pub column_names: Vec<String>,
    /// The file has no header, so those names are made up.
    pub is_nameless: bool,
    pub choice: ColumnChoice,
    pub notes: Vec<String>,
    pub is_sorted: bool,
}

#[derive(Clone, Debug, Default)]
pub enum StatedCrs {
    #[default]
    Unknown,
    /// The format prescribes it, so the values are checked but nothing is said if they fit.
    PresumedWgs84,
    Stated(String),
}

#[derive(Clone, Default)]
pub struct Request {
    /// Some of the table's fields, in any order. Any that it calls text or dates may be asked for as text.
    pub fields: Fields,
    pub window: Option<(Bounds, Crs)>,
}

impl Request {
    /// Whether rows within a box in the file's own coordinates may be wanted.
    pub fn wants(&self, edges: [f64; 4]) -> bool {
        let meets = |(bbox, crs): &(Bounds, Crs)| crs.enclose(edges).is_none_or(|own| overlap(own, *bbox));
        self.window.as_ref().is_none_or(meets)
    }
}

/// Takes geometry in the file's own coordinates, and the requested columns.
pub type Emit<'a> = &'a mut dyn FnMut(Geometries, Vec<ArrayRef>) -> Result<()>;

pub type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece<'a>>> + Send + 'a>;

pub struct Piece<'a> {
    /// A piece that does not know emits at most once.
    pub rows: Option<u64>,
    /// The share of the table that ends with this piece.
    pub reach: f64,
    pub decode: Box<dyn FnOnce(Emit<'_>) -> Result<()> + Send + 'a>,
}

impl<'a> Piece<'a> {
    pub fn new(
        rows: Option<u64>,
        reach: f64,
        decode: impl FnOnce(Emit<'_>) -> Result<()> + Send + 'a,
    ) -> Self {
        Self { rows, reach, decode: Box::new(decode) }
    }

    /// Rows outside the window, which are only counted.
    pub fn unread(rows: u64, reach: f64) -> Self {
        Self::new(Some(rows), reach, |_| Ok(()))
    }
}

/// Calls `next` until it has no more, or fails.
pub fn pieces_from<'a>(mut next: impl FnMut() -> Result<Option<Piece<'a>>> + Send + 'a) -> Pieces<'a> {
    let mut has_ended = false;
    Box::new(std::iter::from_fn(move || {
        let piece = if has_ended { None } else { next().transpose() };
        has_ended = !matches!(piece, Some(Ok(_)));
        piece
    }))
}
