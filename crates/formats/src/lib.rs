//! Reads and writes tables that have a geometry in each row, and makes the synthetic `demo` scenes.
//!
//! Each reader in `read` cuts its file into pieces. A [`Dataset`] joins the tables of one layer, and its
//! scan decodes their pieces on every core into runs of [`Rows`], for `shapes` to draw or `write` to export.

mod archive;
pub mod attributes;
mod cells;
mod curves;
mod dataset;
mod dates;
pub mod demo;
mod derived;
mod extension;
mod field_type;
mod foreign;
mod format;
mod from_geo;
mod geometries;
mod groups;
pub mod h3;
mod infer;
mod input;
pub mod listing;
mod locate;
mod long_edges;
mod member;
pub mod members;
mod merge;
mod numbers;
mod open;
pub mod piped;
mod read;
mod report;
mod rings;
mod row_sorter;
mod rows;
mod scan;
pub mod shapes;
mod sort;
mod stamp;
mod table;
mod transform;
pub mod well_known;
mod well_known_binary;
pub mod write;

pub use dataset::{Dataset, Kept, OwnIndex};
pub use derived::DerivedField;
pub use field_type::FieldType;
pub use foreign::refusal;
pub use format::Format;
pub use geometries::{Geometries, NOWHERE, Shape, ShapeType};
pub use groups::RowGroup;
pub use infer::may_hold_json;
pub use input::Input;
pub use locate::{ColumnChoice, Location, pairs as coordinate_pairs};
pub use open::{open_joined, open_many, open_many_with, open_one};
pub use read::parquet_box;
pub use report::{ScanReport, SkippedFile};
pub use row_sorter::{RowSorter, SortedRows};
pub use rows::{Rows, rows_within};
pub use scan::Columns;
pub use sort::{SORTING_SHARE, sort};
pub use stamp::FileStamp;
