//! From a scene to a picture. The window, images, benchmarks and tests all use this one path.

mod atlas;
mod canvas;
mod frame_passes;
mod paint_params;
mod pipeline;
mod plan;
mod points;
mod quad;
mod quads;
mod readback;
mod render_passes;
mod renderer;
mod scene;
mod shapes;
mod stats;
mod tables;
mod variant;
mod verify;

pub use canvas::Image;
pub use renderer::{Detail, Renderer};
pub use scene::{Content, Form, Frame, LayerId, Patch, PointLayer, Purpose, Scene, ShapeRange, StyleLayer};
pub use stats::{Draw, FrameSetup, FrameStats};
pub use tables::Lookup;
