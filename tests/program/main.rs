//! The built program, run as users run it.
#![expect(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod analysis;
mod bench;
mod commands;
mod debug_options;
mod faults;
mod files;
mod presenting;
mod projects;
mod queries;
mod released;
mod support;
mod tile_samples;
mod window;
