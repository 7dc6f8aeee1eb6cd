//! From a scene to a picture. The window, images, benchmarks and tests all use this one path.

mod atlas;
mod canvas;
mod chain;
mod ink;
mod pipeline;
mod plan;
mod points;
mod quads;
mod renderer;
mod ring;
mod scene;
mod shapes;
mod tables;
mod traffic;
mod verify;

pub use canvas::Image;
pub use renderer::{Detail, Renderer};
pub use ring::FrameStats;
pub use scene::{Content, Frame, LayerId, Patch, PointLayer, Purpose, Scene, ShapeRange, StyleLayer};
pub use tables::Lookup;
