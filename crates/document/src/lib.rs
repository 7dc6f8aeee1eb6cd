//! What the user has made: sources, layer settings, appearance, camera and tour.
//!
//! A [`Document`] is plain data, and touches no GPU, thread or file. Once an [`Editor`] holds it, only an
//! [`Edit`] changes it. A project file and each step of undo are copies of it.

mod appearance;
mod camera;
mod cells;
mod document;
mod edit;
mod editor;
mod encoding;
mod follow;
mod layer;
mod note;
mod query;
mod source;
mod stop;

pub use appearance::{Appearance, Caption, Decorations, Figure, StyleFile};
pub use camera::{CameraSetting, Framing};
pub use cells::{CellSettings, CellSize};
pub use document::Document;
pub use edit::Edit;
pub use editor::Editor;
pub use encoding::{Encoding, LegendSettings, NumberFormat, Ramp, Scale};
pub use layer::LayerSettings;
pub use note::Note;
pub use query::{Areas, Ends, Flows, Heights, LayerQuery, Outline, Restriction, Timeline, Tracks};
pub use source::{Role, SourceEntry, SourceId};
pub use stop::{Seconds, Stop};

/// Projects leave out the settings of which this is true.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
