//! Analysts' own files: tables with a geometry in each row.

mod attributes;
mod geometries;
mod rows;
mod well_known;
pub mod write;

pub use geometries::{Geometries, Shape, ShapeType};
pub use rows::Rows;
