//! The whole of a map as the user has made it.

use std::path::PathBuf;

use mapsieve_core::Revision;

use crate::appearance::{Appearance, Decorations, Figure};
use crate::camera::CameraSetting;
use crate::note::Note;
use crate::source::{Role, SourceEntry, SourceId};
use crate::stop::Stop;

#[derive(Clone, Default, PartialEq)]
pub struct Document {
    /// In paint order, with the basemaps first.
    pub sources: Vec<SourceEntry>,
    pub appearance: Appearance,
    /// Absent until the user has made a picture.
    pub figure: Option<Figure>,
    pub notes: Vec<Note>,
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

    /// Gives a source a role, and puts it directly under another, or else on top of those in that role.
    /// Returns whether that changes anything.
    pub(crate) fn move_source(&mut self, id: SourceId, role: Role, under: Option<SourceId>) -> bool {
        let before = self.sources.clone();
        let Some(source) = self.sources.extract_if(.., |source| source.id == id).next() else { return false };
        let place =
            self.sources.iter().position(|other| Some(other.id) == under).unwrap_or(self.sources.len());
        self.sources.insert(place, SourceEntry::with_role(source, role));
        self.sources.sort_by_key(|source| source.role == Role::Data);
        self.keep_accents(&before);
        self.sources != before
    }

    pub(crate) fn remove_source(&mut self, id: SourceId) -> bool {
        let before = self.sources.clone();
        self.sources.retain(|source| source.id != id);
        self.keep_accents(&before);
        self.sources.len() < before.len()
    }

    /// Has the data keep the default colours that went with their places `before`.
    fn keep_accents(&mut self, before: &[SourceEntry]) {
        let is_data = |source: &SourceEntry| source.role == Role::Data;
        for (place, source) in self.sources.iter_mut().filter(|source| is_data(source)).enumerate() {
            let old_place = before.iter().filter(|old| is_data(old)).position(|old| old.id == source.id);
            source.accent = source.accent.or(old_place).filter(|&accent| accent != place);
        }
    }

    pub(crate) fn source_mut(&mut self, id: SourceId) -> Option<&mut SourceEntry> {
        self.sources.iter_mut().find(|source| source.id == id)
    }
}
