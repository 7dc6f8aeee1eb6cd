//! Analysts' own files: tables with a geometry in each row.
//!
//! Each reader in `read` cuts its file into pieces. A [`Dataset`] joins the tables of one layer, and its
//! scan decodes their pieces on every core into [`Rows`], for `shapes` to draw or `write` to export.

pub mod attributes;
mod cells;
mod dataset;
mod format;
mod geometries;
mod guess;
mod input;
pub(super) mod listing;
mod locate;
mod merge;
mod open;
mod read;
mod rows;
mod scan;
pub mod shapes;
mod sort;
mod table;
#[cfg(test)]
mod tests;
mod well_known;
pub mod write;

pub use dataset::{Dataset, SkippedFile};
pub(super) use format::Format;
pub use geometries::{Geometries, Shape, ShapeType};
pub(super) use input::Input;
pub use locate::{ColumnChoice, Location};
pub(super) use open::{open_many, open_one};
pub use rows::Rows;
pub use scan::{Columns, Progress, ScanReport};
pub use sort::sort;
