//! The model: sources, layers and the camera. It joins sources to the store and the renderer.
//! The window and the commands both drive a [`Viewer`].

mod cloud;
mod cover;
mod debug;
mod decorations;
mod dressing;
mod features;
mod file_loader;
mod files;
mod first_view;
mod framing;
mod heap;
mod labelling;
mod listing;
mod model;
mod motion;
mod notice;
mod outfit;
mod paging;
mod pipeline;
mod pipelines;
pub mod places;
mod probe;
mod recovery;
mod resolution;
mod room;
mod scene;
pub mod scenes;
mod settings;
mod source;
mod styling;
#[cfg(test)]
mod tests;
mod tile_loader;
mod tiles;
pub mod tour;
mod viewer;
mod watch;

pub use debug::{DebugOptions, TileReport};
pub use decorations::Decorations;
pub use framing::Framing;
pub use labelling::LabelFade;
pub use listing::{Order, Page, RowList, RowPager};
pub use model::{Map, UploadMode};
pub use motion::Motion;
pub use notice::{Notice, Severity};
pub use pipeline::{AttributePipeline, CHANNELS};
pub use probe::{Hit, PickQuery};
pub use resolution::{REST, Resolution};
pub use settings::{LayerSettings, Undo};
pub use source::{Layer, MapSource, Role};
pub use styling::StyleFile;
pub use viewer::Viewer;
