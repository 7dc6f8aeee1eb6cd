//! From `sqlparser`'s tree to nodes: fields are looked up, and types checked.

mod binder;
mod casts;
mod forms;
mod names;
mod operators;

pub use binder::Binder;
