//! The window's panels, in egui. They edit the map's settings, and leave files and the GPU to `app`.

mod coordinates;
mod history;
mod layers;
mod modes;
mod navigation;
mod overlays;
mod panels;
mod profiler;
#[cfg(test)]
mod tests;

pub use panels::{Panels, Request, apply_theme};
