//! How layers are painted: MapLibre styles with their expressions and rules, the built-in styles, the classes that
//! rules give to features, and the default colours that a layer gets from its name.

mod builtin;
mod classes;
mod color;
mod curve;
mod expression;
mod functions;
mod images;
mod legacy;
mod paint;
mod palette;
mod parser;
mod point_mode;
mod property;
mod rule;
mod sheet;
#[cfg(test)]
mod tests;
mod value;
mod within;

pub use builtin::Schema;
pub use classes::{ClassTable, Classes, Classifier};
pub use color::Color;
pub use expression::FeatureContext;
pub use images::{Bitmap, Image, Images, SpriteAddress};
pub use paint::{Cap, Class, Finish, Paint, RAMP_COLORS, Stroke};
pub use palette::{LayerStyle, Theme};
pub use point_mode::{PointMode, Shade};
pub use property::{Property, SymbolProperty};
pub use rule::{Rule, RuleKind};
pub use sheet::Style;
pub use value::{Section, Value};
