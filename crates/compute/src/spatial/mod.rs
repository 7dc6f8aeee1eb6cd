//! Structures over points that a sort and a scan build: a linear quadtree, thinning, and binning.
//!
//! The `mapsieve` library wraps these types, and documents their rules and errors.

mod binning;
mod cell_grid;
mod keys;
mod nearest;
mod occupied_cells;
mod quadtree;
mod reference;
mod search;
#[cfg(test)]
mod tests;
mod thinning;

pub use binning::{Binning, TileGrid};
pub use cell_grid::CellGrid;
pub use keys::{KeyBits, Node};
pub use nearest::Neighbour;
pub use occupied_cells::OccupiedCells;
pub use quadtree::{CPU_WINS_BELOW, Quadtree};
pub use thinning::Thinning;
