//! What the engine has to tell: what it is waiting for, and what is wrong with the picture.

use std::time::Instant;

use mapsieve_core::Error;
use mapsieve_core::text::grouped;
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::passes::Strategy;
use mapsieve_render::store::{Paging, PointSet};
use mapsieve_style::PointMode;

use crate::attributes;
use crate::engine::Engine;
use crate::layer::Layer;
use crate::notice::Notice;
use crate::source::Source;
use crate::tile_cache::{TileCache, TileReport};

impl Engine {
    /// The number of the data's features that are loaded.
    pub fn resident(&self) -> u64 {
        self.data_layers().map(|layer| layer.resident).sum()
    }

    /// The number of tiles that the view still lacks.
    pub fn pending_tiles(&self) -> usize {
        self.sources.iter().filter_map(Source::tiles).map(|cache| cache.cover.pending.len()).sum()
    }

    /// The share of the files that has been read or, once they are in, of the tiles in view.
    pub fn progress(&self) -> f32 {
        let files = self
            .sources
            .iter()
            .filter_map(|source| {
                let files = source.files()?;
                files.progress().or(files.stream_progress()).or_else(|| source.by_view.as_ref()?.progress())
            })
            .reduce(f32::min);
        let used: usize =
            self.sources.iter().filter_map(Source::tiles).map(|cache| cache.cover.used.len()).sum();
        files.unwrap_or((used - self.pending_tiles()) as f32 / used.max(1) as f32)
    }

    /// Whether sources are being read.
    pub fn is_fetching(&self) -> bool {
        self.sources.iter().any(Source::is_opening) || self.pending_tiles() > 0
    }

    /// Whether the picture is going to change without any further edit.
    pub fn is_loading(&self) -> bool {
        self.is_fetching()
            || self.sources.iter().filter_map(Source::files).any(|files| files.stream_progress().is_some())
            || attributes::is_busy(&self.sources)
            || self.features().any(|features| features.has_paging(Paging::InProgress))
    }

    /// When an update will next ask for something that could not be fetched.
    pub fn next_try(&self) -> Option<Instant> {
        self.sources.iter().filter_map(Source::next_try).min()
    }

    /// Whether the picture changes with the clock alone.
    pub fn is_animated(&self) -> bool {
        let mut shown = self.sources.iter().filter(|source| source.is_visible()).flat_map(Source::features);
        self.labels.is_fading() || shown.any(|(_, features)| features.points.set.is_moving())
    }

    /// Whether the CPU counts points for which the GPU has no room.
    pub fn counts_on_cpu(&self) -> bool {
        self.features()
            .any(|features| features.points.is_counted_on_cpu() || features.dots.is_counted_on_cpu())
    }

    /// Whether there are points, whose shades may follow from the whole picture.
    pub fn has_points(&self) -> bool {
        self.point_sets().next().is_some()
    }

    fn point_sets(&self) -> impl Iterator<Item = &PointSet> {
        self.features()
            .flat_map(|features| [&features.points.set, &features.dots.set])
            .filter(|set| !set.chunks().is_empty())
    }

    /// Whether the device and the data allow a strategy.
    pub fn can_run(&self, strategy: Strategy) -> bool {
        let fits = |set: &PointSet| {
            let flag_bytes = 4 * strategy.flag_words(set.slots.len() as u64 * u64::from(CHUNK_POINTS));
            (set.is_whole || !strategy.reads_all())
                && flag_bytes <= self.gpu.caps.binding_bytes.min(self.gpu.budget() / 4)
        };
        strategy.runs_on(&self.gpu) && self.point_sets().all(fits)
    }

    /// The states of the data's tiles that the view uses.
    pub fn tile_reports(&self) -> Vec<TileReport> {
        self.data().filter_map(Source::tiles).flat_map(TileCache::reports).collect()
    }

    /// The attributions of the sources that are shown, top first.
    pub fn credits(&self) -> String {
        let mut credits = Vec::new();
        for credit in self
            .sources
            .iter()
            .rev()
            .filter(|source| self.styling.shows(source))
            .filter_map(Source::attribution)
        {
            credits.extend((!credits.contains(&credit)).then_some(credit));
        }
        credits.join(" · ")
    }

    /// What was asked of a layer, and could not be done.
    pub fn problems(&self) -> Vec<Error> {
        attributes::problems(&self.sources, self.is_fetching())
    }

    pub fn notices(&self) -> Vec<Notice> {
        let named = |source: &Source| {
            let name = source.entry.name.to_string();
            source.notices().into_iter().map(move |notice| notice.about(&name))
        };
        self.sources.iter().flat_map(named).chain(self.map_notices()).collect()
    }

    /// Says what is left out, if a layer has settings that do not go with its heights.
    fn conflict_with_heights(&self, layer: &Layer) -> Option<&'static str> {
        let query = Some(&layer.settings.query).filter(|query| query.height_by.is_some())?;
        let features = self
            .data()
            .find_map(|source| source.features_of(&layer.name).filter(|_| source.entry.id == layer.source));
        let has_only_lines = features.is_some_and(|features| {
            features.index.is_some() && features.points.is_empty() && !features.blocks.has_fills
        });
        match (self.drawn_mode(layer), self.mode_of(layer)) {
            (drawn, _) if drawn == PointMode::Links || has_only_lines => Some("lines take no heights"),
            (PointMode::Cloud, PointMode::Grid | PointMode::Heatmap) => {
                Some("points with heights are drawn as a cloud; only the mode 'hex' has cells that rise")
            }
            (PointMode::Cloud, _) if query.size_by.is_some() => {
                Some("the points of a cloud all have one size")
            }
            _ => None,
        }
    }

    /// The notices that concern no source as a whole.
    pub fn map_notices(&self) -> Vec<Notice> {
        let mut notices: Vec<_> =
            self.problems().iter().map(|error| Notice::incomplete(error.to_string())).collect();
        for layer in self.data_layers() {
            let estimate = || Notice::note(format!("{}: an estimate, until the filter rests", layer.name));
            notices.extend(layer.pipeline.is_estimated().then(estimate));
            let is_rough = layer.pipeline.cells().is_some_and(|painted| !painted.cells.request.is_exact);
            notices.extend(is_rough.then(|| {
                Notice::note(format!("{}: the cells are an estimate, until the map rests", layer.name))
            }));
            if let Some(links) = layer.pipeline.links().filter(|links| links.unlinked > 0) {
                let lack =
                    if links.times.is_some() { "an id, a time or a position" } else { "a destination" };
                let points = mapsieve_core::text::counted(links.unlinked, "point");
                notices.push(Notice::warning(format!(
                    "{}: no line starts at {points} without {lack}",
                    layer.name
                )));
            }
            notices.extend(
                self.conflict_with_heights(layer)
                    .map(|text| Notice::warning(format!("{}: {text}", layer.name))),
            );
            notices.extend(layer.notes.iter().map(|note| Notice::note(format!("{}: {note}", layer.name))));
        }
        notices.extend(self.style_notices());
        let shader_failure =
            self.shaders.iter().filter_map(|folder| folder.failure.as_ref().map(Error::to_string));
        notices.extend(shader_failure.chain(self.gpu.shader_problems()).map(Notice::incomplete));
        if self.debug.strategy.reads_all()
            && !self.is_fetching()
            && self.point_sets().any(|set| !set.is_whole)
        {
            notices.push(Notice::warning(
                "points that are not all on the GPU are culled by their chunks as usual".into(),
            ));
        }
        notices
    }

    /// A warning for each layer that `stats` shows with fewer markers than points.
    pub fn thinning_notices(&self, stats: &FrameStats) -> Vec<Notice> {
        let notice = |layer: &Layer| {
            // The last of a layer's counts are those of its points.
            let (_, counts) = stats.layers.iter().rfind(|(id, _)| *id == layer.id)?;
            let [drawn, all] = [counts.drawn, counts.survivors].map(|count| grouped(count.into()));
            (counts.plotted == 0 && (1..counts.survivors).contains(&counts.drawn)).then(|| {
                Notice::warning(format!("{}: thinned to {drawn} markers for {all} points", layer.name))
            })
        };
        let layers = self
            .sources
            .iter()
            .filter(|source| source.has_data_points())
            .flat_map(|source| source.layers.values());
        layers.filter(|layer| self.drawn_mode(layer) == PointMode::Markers).filter_map(notice).collect()
    }
}
