//! The window's panels, in egui. They edit the map's settings, and leave dialogs and the GPU to `app`.

mod card;
mod coordinates;
mod explore;
mod files;
mod go_to;
mod histogram;
mod history;
mod hover;
mod layers;
mod legend;
mod modes;
mod navigation;
mod overlays;
mod panels;
mod presenter;
mod profiler;
mod screen;
mod scroller;
mod select;
mod shortcuts;
mod snapshot;
mod style_menu;
mod table;
#[cfg(test)]
mod tests;
mod theme;
mod timeline;
mod toolbar;
mod tour;
mod widgets;

pub use files::{Dialog, Files};
pub use panels::Panels;
