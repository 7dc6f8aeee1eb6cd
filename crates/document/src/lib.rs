//! What the user has made.

mod query;

pub use query::{Areas, Encoding, LayerQuery, Outline, Ramp, Restriction, Scale, Timeline};
