//! The whole of a map as the user has made it.

use std::path::PathBuf;

use mapsieve_core::Revision;

use crate::appearance::{Appearance, Decorations};
use crate::camera::CameraSetting;
use crate::source::{Role, SourceEntry, SourceId};
use crate::stop::Stop;

#[derive(Clone, Default, PartialEq)]
pub struct Document {
    /// In paint order, with the basemaps first.
    pub sources: Vec<SourceEntry>,
    pub appearance: Appearance,
    pub stops: Vec<Stop>,
    /// The project file that it was last opened from or saved to.
    pub path: Option<PathBuf>,
    /// When it was opened as a project. That tells its states in the history from those of the one it replaced.
    pub opened: Revision,
    pub camera: CameraSetting,
    pub decorations: Decorations,
}

impl Document {
    /// Puts data on top, and a basemap at the bottom.
    pub fn add_source(&mut self, source: SourceEntry) {
        let place = if source.role == Role::Data { self.sources.len() } else { 0 };
        self.sources.insert(place, source);
    }

    pub(crate) fn source_mut(&mut self, id: SourceId) -> Option<&mut SourceEntry> {
        self.sources.iter_mut().find(|source| source.id == id)
    }
}
