//! Text on the map: shaping it, finding where a feature can carry it, and choosing labels that do not collide.

mod collisions;
mod instance;
mod label;
mod label_builder;
mod path;
mod placer;
mod shaped_text;
mod sites;
mod sprite;
#[cfg(test)]
mod tests;

pub use collisions::Area;
pub use label::Labels;
pub use label_builder::LabelBuilder;
pub use placer::{LabelFrame, LabelPlacer, LabelSet};
pub use shaped_text::{EM_TEXELS, Face, Glyph, SDF_RADIUS_TEXELS, ShapedText, TextOptions};
pub use sprite::{Sprite, SpriteShape};
