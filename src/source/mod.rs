//! Where features come from. A source is opened from what the user typed, and yields batches.

pub mod demo;
pub mod draft;
pub mod files;
mod http;
mod open;
mod ranges;
pub mod summary;
pub mod tiles;

pub use http::Header;
pub use open::{Source, SourceName, SourceOptions, group, open};
