//! The model: sources, layers and the camera. It joins sources to the store and the renderer.
//! The window and the commands both drive a [`Viewer`].

mod cloud;
mod cover;
mod features;
mod file_loader;
mod files;
mod first_view;
mod framing;
mod model;
mod motion;
mod notice;
mod paging;
mod resolution;
mod room;
mod scene;
pub mod scenes;
mod source;
#[cfg(test)]
mod tests;
mod tiles;
mod viewer;

pub use framing::Framing;
pub use model::{Map, Pace};
pub use motion::Motion;
pub use notice::{Notice, Severity};
pub use resolution::{REST, Resolution};
pub use source::{Layer, MapSource, Role};
pub use viewer::Viewer;
