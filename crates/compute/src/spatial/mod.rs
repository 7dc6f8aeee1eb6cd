//! Structures over points that a sort and a scan build: a linear quadtree, thinning, and binning.
//!
//! A position is two `u32`s of Web Mercator, from the map's north-west corner; see
//! [`LonLat::position`]. Like the [`primitives`](crate::primitives), each structure is prepared for
//! one length and records into your encoder. Queries return to the host, so they block.

mod binning;
mod keys;
mod nearest;
mod quadtree;
pub mod reference;
mod search;
#[cfg(test)]
mod tests;
mod thinning;

pub use binning::{Binning, TileGrid};
pub use keys::KeyBits;
pub use nearest::Neighbour;
pub use quadtree::CPU_WINS_BELOW;
pub use quadtree::{Node, Quadtree};
pub use thinning::Thinning;

pub use mapsieve_geo::{LonLat, Rect};
