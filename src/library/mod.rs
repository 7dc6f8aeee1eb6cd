//! The public Rust API. Its types wrap those of the inner crates, whose other members must stay free to change.

mod coordinates;
pub mod error;
pub mod gpu;
pub mod primitives;
pub mod spatial;
