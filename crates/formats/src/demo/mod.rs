//! Seeded synthetic scenes.

mod cities;
mod scene;
mod table;
mod towns;

pub use self::scene::{ATTRIBUTION, Demo, Pattern};
pub use self::table::DemoTable;
pub use self::towns::Towns;
