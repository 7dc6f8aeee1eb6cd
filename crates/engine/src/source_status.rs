//! What a source has to tell: its extent, its credit, and what is wrong with it.

use mapsieve_core::wording::worded;
use mapsieve_core::{Error, ErrorKind};
use mapsieve_formats::demo;
use mapsieve_geo::{Bounds, Extent};
use mapsieve_io::SourceName;
use mapsieve_io::http::Traffic;
use mapsieve_style::Schema;

use crate::by_view::{ByView, Coverage};
use crate::notice::{Notice, Severity};
use crate::source::{Content, Source};
use crate::watch::Watch;

impl Source {
    /// What it has asked of servers.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// `None` unless it is loaded by view.
    pub fn coverage(&self) -> Option<Coverage> {
        self.by_view.as_ref().map(ByView::coverage)
    }

    /// The box that shows all of it.
    pub fn bounds(&self) -> Option<Bounds> {
        match &self.content {
            _ if let Some(by_view) = &self.by_view => by_view.layer.first_view.to_bounds(),
            Content::Tiles(tiles) => tiles.cache.set.bounds.filter(|_| self.entry.name != SourceName::World),
            Content::Demo { first_view, .. } => first_view.to_bounds(),
            Content::Files(files) => {
                let ends = self.layers.values().filter_map(|layer| {
                    layer.pipeline.links().filter(|links| links.times.is_none())?.first_view.to_bounds()
                });
                files
                    .bounds()
                    .into_iter()
                    .chain(ends)
                    .map(Extent::of)
                    .reduce(Extent::union)
                    .map(Extent::narrowest)
            }
            Content::Nothing | Content::Failed(_) => None,
        }
    }

    /// Whether it is a file that cannot be placed until the user names its coordinates or their system.
    pub fn needs_options(&self) -> bool {
        let lacks_crs =
            self.files().is_some_and(|files| files.layers.iter().any(|layer| layer.dataset.crs().is_err()));
        lacks_crs || matches!(self.failure().map(Error::kind), Some(ErrorKind::NeedsColumns { .. }))
    }

    /// Whether it cannot be opened, or lacks tiles that the view needs.
    pub fn is_failing(&self) -> bool {
        let is_gap = |notice: &Notice| notice.severity == Severity::Incomplete;
        self.failure().is_some() || self.tiles().is_some_and(|cache| cache.notices().iter().any(is_gap))
    }

    pub(crate) fn shows_tiles(&self) -> bool {
        self.tiles().is_some() && !self.layers.is_empty() && !self.is_failing()
    }

    /// Whether it is a whole map rather than data: images, or vector tiles that a built-in style knows.
    pub fn looks_like_basemap(&self) -> bool {
        self.tiles().is_some_and(|cache| {
            cache.set.raster.is_some() || Schema::of(|name| self.layers.contains_key(name)).is_some()
        })
    }

    /// The last zoom of a tile set. `None` for other sources.
    pub fn max_zoom(&self) -> Option<u8> {
        self.tiles().map(|cache| cache.set.max_zoom)
    }

    pub fn attribution(&self) -> Option<&str> {
        self.entry.options.attribution.as_deref().or(match &self.content {
            Content::Tiles(tiles) => tiles.cache.set.attribution.as_deref(),
            Content::Demo { .. } => Some(demo::ATTRIBUTION),
            Content::Files(_) | Content::Nothing | Content::Failed(_) => None,
        })
    }

    /// Its notices, which do not name it.
    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = match &self.content {
            Content::Tiles(tiles) if self.is_visible() => tiles.cache.notices(),
            Content::Files(files) => files.notices(),
            Content::Failed(error) => vec![Notice::incomplete(error.to_string())],
            _ => Vec::new(),
        };
        notices.extend(self.by_view.as_ref().filter(|_| self.is_visible()).and_then(ByView::notice));
        for notice in notices
            .iter_mut()
            .filter(|notice| notice.severity == Severity::Incomplete && self.next_try().is_some())
        {
            notice.text += ". It will be tried again.";
        }
        if self.watch.as_ref().is_some_and(Watch::is_gone) && self.failure().is_none() {
            notices.push(Notice::incomplete(
                "it has been deleted, emptied or moved; what was read of it is still shown".into(),
            ));
        }
        if self.features().next().is_some() && self.entry.options.layers.is_empty() {
            let stray = self.entry.layers.iter().filter(|(name, settings)| {
                !self.layers.contains_key(*name) && **settings != mapsieve_document::LayerSettings::default()
            });
            notices.extend(stray.map(|(name, _)| {
                Notice::warning(format!("there are settings for a layer '{name}', which it does not have"))
            }));
        }
        if self.features().any(|(_, features)| features.lacks_shapes()) {
            notices.push(Notice::incomplete(
                worded(
                    "the shapes in view do not fit the GPU's budget; raise --gpu-budget",
                    "the shapes in view do not fit the GPU; zoom in",
                )
                .into(),
            ));
        }
        notices.extend(
            self.last_change.iter().map(|change| Notice::warning(format!("{change}, so it was read again"))),
        );
        notices
    }
}
