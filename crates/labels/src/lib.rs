//! Text and icons on the map: shaping them, finding where a feature can carry them, and choosing labels that do not
//! collide.

mod candidates;
mod collisions;
mod instance;
mod label;
mod label_builder;
mod line_breaks;
mod path;
mod placer;
mod shaped_text;
mod shaper;
mod sites;
mod sprite;
mod symbol;
#[cfg(test)]
mod tests;

pub use candidates::LabelSet;
pub use collisions::Area;
pub use instance::SymbolPaint;
pub use label::Labels;
pub use label_builder::LabelBuilder;
pub use placer::{LabelFrame, LabelPlacer};
pub use shaped_text::{ShapedText, TextOptions};
pub use shaper::{EM_TEXELS, Face, Glyph, SDF_RADIUS_TEXELS};
pub use sprite::{DistanceEdge, Sprite, SpriteShape};
