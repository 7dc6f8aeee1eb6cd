//! The built program, run as users run it.
#![expect(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod analysis;
mod commands;
mod faults;
mod files;
mod lab;
mod presenting;
mod projects;
mod queries;
mod released;
mod support;
mod tile_samples;
mod window;
