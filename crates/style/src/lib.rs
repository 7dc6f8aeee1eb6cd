//! How layers look: by their names alone, or by a MapLibre style.

mod builtin;
mod classes;
mod color;
mod curve;
mod expression;
mod functions;
mod legacy;
mod palette;
mod point_mode;
mod property;
mod rule;
mod sheet;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

pub use builtin::Schema;
pub use classes::{Class, Classes, Classifier};
pub use color::Color;
pub use expression::FeatureContext;
pub use palette::{LayerStyle, Theme};
pub use point_mode::{PointMode, Shade};
pub use property::Property;
pub use rule::{Cap, Paint, Rule, RuleKind, Stroke};
pub use sheet::Style;
pub use value::Value;
