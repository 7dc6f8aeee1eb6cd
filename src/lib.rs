//! A map viewer that culls and compacts its features on the GPU.
//!
//! The library offers the viewer's [`primitives`] (scan, compaction, sort, gather) and its [`spatial`]
//! structures (quadtree, queries, thinning, binning), all on a [`Gpu`], and the program itself as [`run`].

#![warn(
    missing_docs,
    clippy::missing_errors_doc,
    clippy::missing_panics_doc,
    clippy::must_use_candidate,
    clippy::return_self_not_must_use
)]

mod app;
mod cli;
mod library;

pub use cli::run;
pub use library::error::{Error, Result};
pub use library::gpu::{Gpu, GpuOptions};
pub use library::{primitives, spatial};
