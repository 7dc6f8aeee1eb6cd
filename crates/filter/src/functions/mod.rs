//! The functions that a filter can call, by name.

mod calendar;
mod choice;
mod formats;
mod json;
mod lists;
mod nested;
mod number;
mod pattern;
mod registry;
mod table;
mod text;
mod time;

pub use choice::case;
pub use lists::{List, list_of};
pub use nested::{member, slice};
pub use pattern::like;
pub use registry::call_named;
#[cfg(test)]
pub use registry::function_names;
pub use time::interval_in;
