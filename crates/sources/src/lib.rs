//! Opens what the user named with the reader of its format, and summarizes what it holds.

mod local_files;
mod open;
mod style_sources;
pub mod summary;
#[cfg(test)]
mod tests;

pub use local_files::{SIDECARS, files_of, group};
pub use open::{Source, download, is_style, open};
pub use style_sources::sources_of;
