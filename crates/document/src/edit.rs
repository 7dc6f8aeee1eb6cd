//! Every way in which a document changes.

use std::collections::BTreeSet;

use mapsieve_core::Revision;
use mapsieve_geo::Camera;
use mapsieve_io::SourceOptions;

use crate::appearance::{Appearance, Decorations, Figure};
use crate::camera::{CameraSetting, Framing};
use crate::document::Document;
use crate::layer::LayerSettings;
use crate::note::Note;
use crate::source::{Role, SourceEntry, SourceId};
use crate::stop::Stop;

/// One change to a document. An edit of a source or a stop that is gone does nothing.
#[derive(Clone)]
pub enum Edit {
    AddSource(Box<SourceEntry>),
    RemoveSource(SourceId),
    /// Gives a source a role, and puts it directly under another, or else on top of those in that role.
    MoveSource {
        source: SourceId,
        role: Role,
        under: Option<SourceId>,
    },
    ShowSource {
        source: SourceId,
        visible: bool,
    },
    /// Has the source read again in another way.
    SetSourceOptions {
        source: SourceId,
        options: Box<SourceOptions>,
    },
    SetLayer {
        source: SourceId,
        layer: String,
        settings: Box<LayerSettings>,
    },
    SetAppearance(Appearance),
    SetFigure(Figure),
    SetNotes(Vec<Note>),
    /// Appends a stop to the tour. `tile_layers` are the names of the data's layers that come from tiles.
    AddStop {
        stop: Stop,
        tile_layers: BTreeSet<String>,
    },
    SetStop {
        index: usize,
        stop: Stop,
    },
    /// Swaps the stop at this index with the one before it.
    MoveStopUp(usize),
    RemoveStop(usize),
    /// Replaces all that a project file holds.
    OpenProject(Box<Document>),
    SetCamera(Camera),
    Fit(Framing),
    SetDecorations(Decorations),
}

fn replace<T: PartialEq>(place: &mut T, value: T) -> bool {
    let differs = *place != value;
    *place = value;
    differs
}

impl Edit {
    /// Whether undo takes it back. The camera and the decorations are only how the map is being looked at.
    pub(crate) fn is_undoable(&self) -> bool {
        !matches!(self, Self::SetCamera(_) | Self::Fit(_) | Self::SetDecorations(_))
    }

    /// Carries the edit out. Returns whether it changed anything.
    pub(crate) fn apply(self, document: &mut Document) -> bool {
        match self {
            Self::AddSource(source) => {
                document.add_source(*source);
                true
            }
            Self::RemoveSource(id) => document.remove_source(id),
            Self::MoveSource { source, role, under } => document.move_source(source, role, under),
            Self::SetFigure(figure) => replace(&mut document.figure, Some(figure)),
            Self::SetNotes(notes) => replace(&mut document.notes, notes),
            Self::ShowSource { source, visible } => {
                document.source_mut(source).is_some_and(|source| replace(&mut source.visible, Some(visible)))
            }
            Self::SetSourceOptions { source, options } => {
                document.source_mut(source).is_some_and(|source| replace(&mut source.options, *options))
            }
            Self::SetLayer { source, layer, settings } => {
                document.source_mut(source).is_some_and(|source| source.set_layer(&layer, *settings))
            }
            Self::SetAppearance(appearance) => replace(&mut document.appearance, appearance),
            Self::AddStop { stop, tile_layers } => {
                stop.append_to(&mut document.stops, &tile_layers);
                true
            }
            Self::SetStop { index, stop } => {
                document.stops.get_mut(index).is_some_and(|old| replace(old, stop))
            }
            Self::MoveStopUp(index) => (1..document.stops.len())
                .contains(&index)
                .then(|| document.stops.swap(index - 1, index))
                .is_some(),
            Self::RemoveStop(index) => {
                (index < document.stops.len()).then(|| document.stops.remove(index)).is_some()
            }
            Self::OpenProject(project) => {
                let Appearance { has_high_contrast, has_large_text, .. } = document.appearance;
                *document = Document {
                    appearance: Appearance {
                        has_high_contrast: has_high_contrast || project.appearance.has_high_contrast,
                        has_large_text: has_large_text || project.appearance.has_large_text,
                        ..project.appearance
                    },
                    decorations: std::mem::take(&mut document.decorations),
                    opened: Revision::next(),
                    ..*project
                };
                true
            }
            Self::SetCamera(camera) => replace(&mut document.camera, CameraSetting::Fixed(camera)),
            Self::Fit(framing) => replace(&mut document.camera, CameraSetting::fit(framing)),
            Self::SetDecorations(decorations) => replace(&mut document.decorations, decorations),
        }
    }
}
