//! How layers look.

mod color;
mod palette;

pub use color::Color;
pub use palette::{LayerStyle, Theme};
