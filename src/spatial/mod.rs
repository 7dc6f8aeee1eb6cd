//! Structures over points that a sort and a scan build: a linear quadtree, thinning, and binning.
//!
//! A position is two `u32`s of Web Mercator, from the map's north-west corner; see
//! [`LonLat::position`]. Like the [`primitives`](crate::primitives), each structure is prepared for
//! one length and records into your encoder. Queries return to the host, so they block.
//!
//! ```
//! use mapsieve::spatial::{KeyBits, LonLat, Quadtree};
//! use mapsieve::{Gpu, GpuOptions};
//!
//! let places = [(178.4, -18.1), (-175.2, -21.1), (151.2, -33.9)].map(|(lon, lat)| LonLat { lon, lat });
//! let gpu = Gpu::new(&GpuOptions::default())?;
//! let tree = Quadtree::build(&gpu, &places.map(LonLat::position), KeyBits::Wide, 8)?;
//!
//! let found = tree.nearest(&[LonLat { lon: -179.0, lat: -18.0 }], 2, |row| places[row as usize])?;
//! assert_eq!(found[0].iter().map(|neighbour| neighbour.row).collect::<Vec<_>>(), [0, 1]);
//! # Ok::<(), mapsieve::Error>(())
//! ```

mod binning;
mod keys;
mod nearest;
mod quadtree;
pub(crate) mod reference;
mod search;
#[cfg(test)]
mod tests;
mod thinning;

pub use binning::{Binning, TileGrid};
pub use keys::KeyBits;
pub use nearest::Neighbour;
pub(crate) use quadtree::CPU_WINS_BELOW;
pub use quadtree::{Node, Quadtree};
pub use thinning::Thinning;

pub use crate::geo::{LonLat, Rect};
