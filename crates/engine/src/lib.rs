//! All that follows from a document: open sources, caches, attribute pipelines and the scene of each frame.
//!
//! The [`Engine`] reads a document and never changes it. A [`Viewer`] joins it to the document's editor and
//! to a renderer; the window, the commands and the benchmarks all drive one.

mod attributes;
mod backoff;
mod by_view;
mod cover;
mod debug;
mod decorations;
pub mod demos;
mod device;
mod engine;
mod features;
mod file_loader;
mod files;
mod host_memory;
mod import_preview;
mod labels;
mod layer;
mod layer_loader;
mod legends;
mod load_event;
mod motion;
mod notice;
mod overview;
mod paged_points;
mod paging;
mod pick;
mod pipeline;
pub mod places;
mod resolution;
mod row_pager;
mod run;
mod sample;
mod scene;
mod search;
mod source;
mod source_status;
mod status;
mod streamed;
mod style_notices;
mod styling;
#[cfg(test)]
mod tests;
mod tile_cache;
mod tile_indexes;
mod tile_loader;
mod tile_styling;
pub mod tour;
mod update;
mod viewer;
mod watch;

pub use by_view::Coverage;
pub use debug::DebugOptions;
pub use engine::{Engine, LabelFade};
pub use files::FileSet;
pub use import_preview::ImportPreview;
pub use layer::Layer;
pub use legends::{Gradient, LegendBlock, LegendEntry, Mark};
pub use motion::Motion;
pub use notice::{Notice, Severity};
pub use paging::UploadMode;
pub use pick::{CellQuery, Hit, PickQuery};
pub use pipeline::{AttributePipeline, CHANNELS};
pub use resolution::{REST, Resolution};
pub use row_pager::{Page, RowList, RowPager, SortOrder, TreeLine};
pub use search::{FeatureSearch, FoundFeature};
pub use source::Source;
pub use styling::open_style;
pub use tile_cache::TileReport;
pub use viewer::Viewer;
