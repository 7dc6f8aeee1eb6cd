//! The built program, run as users run it.
#![expect(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod added_fields;
mod analysis;
mod antimeridian;
mod bench;
mod cells;
mod commands;
mod debug_options;
mod expressions;
mod faults;
mod files;
mod growth;
mod http;
mod index;
mod index_folder;
mod links;
mod presenting;
mod projects;
mod queries;
mod released;
mod remote_folders;
mod safe_output;
mod sprites;
mod streamed;
mod support;
mod tile_samples;
mod tilt;
mod window;
