//! A document as a project file, and as a folder that plays offline.

mod file;
mod pack;

pub use file::{BUILT_IN_TOUR, open, path_of, save, style_sources};
pub use pack::pack;
