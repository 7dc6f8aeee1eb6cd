//! The window's panels, in egui. They read a viewer and return edits, and leave the system's dialogs and
//! drawing to the window.

mod cache;
mod card;
mod coordinates;
mod edits;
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

pub use edits::Edits;
pub use files::{Dialog, Files};
pub use panels::Panels;
