//! The window's panels, in egui. They read a viewer and return edits, and leave the system's dialogs and
//! drawing to the window.

mod cache;
mod charts;
mod color_picker;
mod commands;
mod compass;
mod dialogs;
mod edits;
mod feature_list;
mod files;
mod histogram;
mod history;
mod hover;
mod icons;
mod layers;
mod legend;
mod map_area;
mod measure;
mod navigation;
mod overlays;
mod panels;
mod presenter;
mod profiler;
mod saving;
mod screen;
mod scroller;
mod select;
mod start;
mod status;
mod table;
#[cfg(test)]
mod tests;
mod theme;
mod timeline;
mod toolbar;
mod tour;
mod widgets;

pub use edits::Edits;
pub use files::{Files, SystemDialog};
pub use panels::Panels;
