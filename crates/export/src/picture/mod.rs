//! Pictures and videos of a map, of any size and length.

mod poster;
mod video;

pub use poster::Poster;
pub use video::{VideoOptions, record_video};
