//! Opens what the user named with the reader of its format, and sums up what it holds.

mod of_style;
mod open;
pub mod summary;
#[cfg(test)]
mod tests;

pub use of_style::sources_of;
pub use open::{SIDECARS, Source, download, files_of, group, is_style, open};
