//! Which style each source wears: the user's, a built-in one, or none.

use std::collections::BTreeSet;
use std::time::Duration;

use mapsieve_core::{Error, Result, Shared};
use mapsieve_geo::View;
use mapsieve_io::{Header, SourceName, text_file};
use mapsieve_style::{Color, Rule, RuleKind, Schema, Style, Theme};
use mapsieve_tiles::RASTER_LAYER;

use super::outfit::Fitting;
use super::source::{Layer, MapSource, Role};
use super::watch::Watch;
use super::{Map, Notice};

const MAX_MEBIBYTES: u64 = 32;
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// A style of the user's.
#[derive(Clone)]
pub struct StyleFile {
    pub name: SourceName,
    pub text: Shared<String>,
    pub style: Shared<Style>,
}

impl StyleFile {
    pub fn open(name: &SourceName, headers: &[Header]) -> Result<Self> {
        let parse = |text: String| {
            Ok(Self { name: name.clone(), style: Shared::new(Style::parse(&text)?), text: Shared::new(text) })
        };
        text_file::fetch(name, headers, MAX_MEBIBYTES).and_then(parse).map_err(|error| error.about(name))
    }
}

#[derive(Default)]
pub struct Styling {
    /// Every layer has its own colour, whatever style there is.
    pub is_plain: bool,
    /// For projectors.
    pub has_high_contrast: bool,
    pub has_large_text: bool,
    file: Option<StyleFile>,
    watch: Option<Watch>,
    /// Why the file's latest change was not taken.
    failure: Option<Error>,
}

impl Styling {
    pub fn file(&self) -> Option<&StyleFile> {
        self.file.as_ref()
    }

    /// The user's, unless it is switched off.
    pub(super) fn custom(&self) -> Option<&Shared<Style>> {
        self.file.as_ref().filter(|_| !self.is_plain).map(|file| &file.style)
    }

    pub(super) fn text_scale(&self) -> f32 {
        if self.has_large_text { 1.45 } else { 1.0 }
    }
}

impl MapSource {
    /// Whether a rule draws one of its layers. `files` are the names of the layers of all files on the map.
    pub(super) fn takes(&self, rule: &Rule, layer: &str, files: &BTreeSet<String>) -> bool {
        let is_named = rule.source_layer.as_deref() == Some(layer);
        match (rule.kind, self.tiles(), &self.options.in_style) {
            (RuleKind::Background, ..) => false,
            (_, _, Some(id)) if *id != rule.source => false,
            (kind, Some(cache), _) if cache.set.raster.is_some() => {
                kind == RuleKind::Raster && layer == RASTER_LAYER
            }
            (RuleKind::Raster, ..) => false,
            (_, Some(_), _) => is_named,
            (_, None, Some(_)) => true,
            _ => {
                is_named
                    || (rule.source_layer.is_none()
                        && (rule.source == layer || !files.contains(&rule.source)))
            }
        }
    }

    fn is_drawn_by(&self, style: &Style, files: &BTreeSet<String>) -> bool {
        self.layers.keys().any(|name| style.rules.iter().any(|rule| self.takes(rule, name, files)))
    }

    /// A built-in style would hide features of a layer that the user has singled out.
    fn schema(&self) -> Option<Schema> {
        let is_studied =
            |layer: &Layer| layer.pipeline.query.is_filtered() || layer.pipeline.query.is_encoded();
        if self.tiles().is_none() || !self.options.layers.is_empty() || self.layers.values().any(is_studied) {
            return None;
        }
        if self.name == SourceName::World {
            Some(Schema::World)
        } else {
            Schema::of(|name| self.layers.contains_key(name))
        }
    }
}

impl Map {
    /// The sources stay as they are.
    pub fn set_style(&mut self, file: Option<StyleFile>) {
        let watched = file.as_ref().map(|file| file.name.clone()).filter(|_| self.streams_files);
        let watch = watched.map(|name| {
            Watch::start(move || mapsieve_sources::files_of(&name), WATCH_INTERVAL, self.waker.clone())
        });
        self.styling = Styling { file, watch, failure: None, is_plain: false, ..self.styling };
    }

    /// Without one, each layer gets its own colour.
    pub fn choose_style(&mut self, file: Option<StyleFile>) {
        let is_plain = file.is_none();
        self.set_style(file);
        self.styling.is_plain = is_plain;
    }

    pub(super) fn reload_style(&mut self) {
        if let Some(file) = self.styling.file.as_mut().filter(|file| matches!(file.name, SourceName::Path(_)))
        {
            match StyleFile::open(&file.name, &[]) {
                // A new style would have every tile dressed again.
                Ok(fresh) if *fresh.text == *file.text => self.styling.failure = None,
                outcome => self.styling.failure = outcome.map(|fresh| *file = fresh).err(),
            }
        }
    }

    pub(super) fn file_layer_names(&self) -> BTreeSet<String> {
        self.sources.iter().flat_map(MapSource::features).map(|(name, _)| name.into()).collect()
    }

    /// The rules at the bottom of the user's style that paint the whole picture.
    pub(super) fn ground_rules(&self) -> &[Rule] {
        let rules = self.styling.custom().map_or(&[][..], |style| &style.rules);
        &rules[..rules.iter().take_while(|rule| rule.kind == RuleKind::Background).count()]
    }

    pub(super) fn background_color(&self) -> Color {
        let plain = self.theme.background(self.styling.has_high_contrast);
        let paints = self.ground_rules().iter().filter_map(|rule| rule.plain_paint(self.camera.zoom));
        self.background.unwrap_or_else(|| paints.fold(plain, |under, paint| under.covered(paint.color)))
    }

    /// That which suits the style's background.
    pub(super) fn theme_of_picture(&self) -> Theme {
        if self.ground_rules().is_empty() || self.background.is_some() {
            self.theme
        } else {
            Theme::over(self.background_color())
        }
    }

    /// The world map would cover a style's background.
    pub(super) fn shows(&self, source: &MapSource) -> bool {
        source.visible && (source.role != Role::DefaultBasemap || self.ground_rules().is_empty())
    }

    /// Returns whether the style's file has changed.
    pub(super) fn choose_styles(&mut self) -> bool {
        let is_edited = self.styling.watch.as_ref().is_some_and(Watch::has_changed);
        if is_edited {
            self.reload_style();
        }
        let (custom, files) = (self.styling.custom().cloned(), self.file_layer_names());
        let is_drawn = |source: &MapSource| {
            source.role != Role::DefaultBasemap
                && custom.as_ref().is_some_and(|style| source.is_drawn_by(style, &files))
        };
        // Its layers may lie in tiles that have not come yet.
        let awaits_tiles = custom.as_ref().is_some_and(|style| !style.named.is_empty())
            && !self.sources.iter().any(is_drawn);
        for source in &mut self.sources {
            let are_vectors = source.tiles().is_some_and(|cache| cache.set.raster.is_none());
            source.wears = if is_drawn(source) || (awaits_tiles && are_vectors && source.role == Role::Data) {
                custom.clone()
            } else {
                let schema = source.schema().filter(|_| !self.styling.is_plain);
                schema.map(|schema| schema.style(self.theme, self.styling.has_high_contrast))
            };
        }
        is_edited
    }

    /// Returns whether the picture changes.
    pub(super) fn update_outfits(&mut self, view: View) -> bool {
        let (files, mut changed) = (self.file_layer_names(), false);
        for source in &mut self.sources {
            let fitting = |(name, features): (&str, &super::features::Features)| {
                let style = source.wears.clone()?;
                let rules: Vec<_> = (0..style.rules.len())
                    .filter(|&rule| source.takes(&style.rules[rule], name, &files))
                    .collect();
                let feature_index = features.feature_index.clone().filter(|_| !rules.is_empty())?;
                Some((name.to_owned(), Fitting { feature_index, style, rules }))
            };
            let mut fittings: std::collections::BTreeMap<_, _> =
                source.features().filter_map(fitting).collect();
            for (name, layer, features) in source.named_features_mut() {
                changed |=
                    layer.outfit.update(fittings.remove(name), &layer.pipeline, view, &self.gpu, &self.waker);
                let point_attributes = if layer.outfit.worn().is_some() {
                    &layer.outfit.point_attributes
                } else {
                    &layer.pipeline.point_attributes
                };
                [features.points.point_attributes, features.dots.point_attributes] = point_attributes.clone();
            }
        }
        changed
    }

    pub(super) fn style_notices(&self) -> Vec<Notice> {
        let mut notices =
            Vec::from_iter(self.styling.failure.as_ref().map(|error| Notice::incomplete(error.to_string())));
        if self.labels.lacks_font() {
            notices
                .push(Notice::warning("some labels are in a script for which no font is installed".into()));
        }
        let Some(StyleFile { name, style, .. }) = self.styling.file().filter(|_| !self.styling.is_plain)
        else {
            return notices;
        };
        let mut warn = |text: String| notices.push(Notice::warning(format!("{name}: {text}")));
        if !style.unsupported.is_empty() {
            warn(format!("not drawn: {}", style.unsupported.iter().cloned().collect::<Vec<_>>().join(", ")));
        }
        let (files, layers) =
            (self.file_layer_names(), self.sources.iter().flat_map(|source| &source.layers));
        let is_idle = !self
            .sources
            .iter()
            .any(|source| source.wears.as_ref() == Some(style) && source.is_drawn_by(style, &files));
        if is_idle && !self.is_fetching() && self.data_layers().next().is_some() {
            warn("it names none of the layers in view; 'mapsieve info' lists a source's layers".into());
        }
        // A rule may be meant for one file among several.
        let missing =
            layers.clone().filter_map(|(_, layer)| Some(BTreeSet::from_iter(&layer.outfit.worn()?.missing)));
        for field in missing.reduce(|a, b| &a & &b).unwrap_or_default() {
            warn(format!("the data has no field '{field}'"));
        }
        let failed = layers.filter_map(|(name, layer)| Some(format!("{name}: {}", layer.outfit.error()?)));
        notices.extend(failed.map(Notice::incomplete));
        notices
    }
}
