//! What is made of a whole map: project files, offline packs, posters and videos.

pub mod picture;
pub mod project;
