//! Coordinates, reference systems, tile addresses, the camera and its transform to the screen.
//!
//! There are four spaces. *Degrees* are WGS84 longitude and latitude. *World* coordinates are Web
//! Mercator in `f64`, from the north-west corner, with [`WORLD`] units to a side; x runs on past
//! either edge into the world's copies. A [`Position`] is a world coordinate rounded to `u32`.
//! *Pixels* count from the top left of a [`View`].

mod bounds;
mod camera;
mod crs;
pub mod edges;
mod extent;
mod first_view;
mod flight;
pub mod measure;
mod mercator;
pub mod morton;
mod projection;
mod rect;
mod tile;
mod view;
mod wrap;

pub use bounds::Bounds;
pub use camera::{Camera, MAX_PITCH, MAX_ZOOM};
pub use crs::{Crs, RegisteredCrs};
pub use extent::{Extent, prefers_crossing};
pub use first_view::FirstView;
pub use flight::Flight;
pub use mercator::{EARTH_RADIUS, LonLat, Position, WORLD, position};
pub use projection::{Footprint, MIN_DEPTH, Projection};
pub use rect::Rect;
pub use tile::TileId;
pub use view::{MAX_LEVEL, View};
pub use wrap::{
    copies_meeting, longitude_shifts, shift_to_first_copy, shift_to_nearest_copy, shift_to_nearest_longitude,
};
