//! Opens what the user named with the reader of its format, and summarizes what it holds.

mod added_fields;
mod by_view;
mod documents;
mod index_folder;
mod index_manifest;
mod index_writer;
mod join;
mod local_files;
mod open;
mod parts;
mod remote;
mod remote_folder;
mod remote_listing;
mod source;
mod sprites;
mod stac;
mod style_sources;
pub mod summary;
#[cfg(test)]
mod tests;

pub use by_view::{LayerByView, cost_of};
pub use documents::is_style;
pub use index_writer::{WrittenIndex, write_index};
pub use local_files::{SIDECARS, files_of, group, with_sidecars};
pub use open::{MapSource, Source, open, open_for_map};
pub use parts::{Survey, SurveyRequest};
pub use remote::download;
pub use sprites::{Sheet, images_of, sheets_of};
pub use style_sources::sources_of;
