//! SQL predicates over a layer's attributes, with SQL's handling of null and exact comparisons.
//!
//! `syntax` parses the text, `bind` checks it against a schema and gives a tree of `node`s, and that tree is
//! evaluated over the `cells` of Arrow columns.

mod bind;
mod cells;
mod coercion;
mod fields;
mod filter;
mod functions;
mod node;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

pub use cells::Cells;
pub use fields::find_field;
pub use filter::Filter;
pub use value::{Moment, Value};
