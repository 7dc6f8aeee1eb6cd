//! Analysts' own files: tables with a geometry in each row.
//!
//! Each reader in `read` cuts its file into pieces. A [`Dataset`] joins the tables of one layer, and its
//! scan decodes their pieces on every core into [`Rows`], for `shapes` to draw or `write` to export.

pub mod attributes;
mod cells;
mod dataset;
pub mod demo;
mod field_type;
mod format;
mod geometries;
mod guess;
mod input;
pub mod listing;
mod locate;
mod merge;
mod open;
mod read;
mod rows;
mod scan;
pub mod shapes;
mod sort;
mod table;
pub mod well_known;
pub mod write;

pub use dataset::{Dataset, SkippedFile};
pub use field_type::FieldType;
pub use format::Format;
pub use geometries::{Geometries, GeometryBuilder, Shape, ShapeType};
pub use input::Input;
pub use locate::{ColumnChoice, Location};
pub use open::{open_many, open_one};
pub use rows::Rows;
pub use scan::{Columns, ScanReport};
pub use sort::sort;
