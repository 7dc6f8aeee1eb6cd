//! From features to pixels: the [`store`] keeps them on the GPU, the [`passes`] cull them, and [`draw`]
//! records a frame.

pub mod draw;
pub mod passes;
pub mod store;
