//! The window: winit's event loop, the surface, and the frame that joins panels and map.

mod display;
mod events;
mod messages;
mod stage;
mod window;

pub use events::run;
pub use window::Launch;
