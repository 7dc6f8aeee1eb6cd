//! From a scene to a picture. The window, images, benchmarks and tests all use this one path.

mod canvas;
mod chain;
mod pipeline;
mod plan;
mod points;
mod renderer;
mod ring;
mod scene;
mod shapes;
mod traffic;
mod verify;

pub use canvas::Image;
pub use renderer::{Detail, Renderer};
pub use ring::FrameStats;
pub use scene::{Cloud, Content, Frame, LayerId, Piece, Scene, StyleLayer};
