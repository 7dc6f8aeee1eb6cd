//! A reader for each format.

pub mod arrow;
mod columnar;
pub mod csv;
mod csv_blocks;
mod csv_dialect;
mod dbf;
pub mod flatgeobuf;
mod geoarrow;
pub mod geojson;
mod geojson_feature;
mod geojson_split;
pub mod geopackage;
pub mod las;
pub mod parquet;
pub mod shapefile;
mod shapefile_geometry;
