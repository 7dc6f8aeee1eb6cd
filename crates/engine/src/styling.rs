//! Which style draws each source: the user's, a built-in one, or none.

use std::collections::BTreeSet;
use std::time::Duration;

use mapsieve_core::{Error, Result, Revision, Shared};
use mapsieve_document::{Appearance, Role, StyleFile};
use mapsieve_io::{Header, SourceName, text_file};
use mapsieve_sources::{images_of, sheets_of};
use mapsieve_style::{Color, Property, Rule, RuleKind, Schema, Style, Theme};
use mapsieve_tiles::RASTER_LAYER;

use crate::load_event::LoadContext;
use crate::source::Source;
use crate::watch::Watch;

const MAX_MEBIBYTES: u64 = 32;
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// Reads a MapLibre style from a file or a URL, with its sprites. Without those it can still be drawn.
pub fn open_style(name: &SourceName, headers: &[Header]) -> Result<StyleFile> {
    let text = text_file::fetch(name, headers, MAX_MEBIBYTES);
    let with_sprites = |text: String| {
        let mut style = Style::parse(&text)?;
        if !style.sprites.is_empty() {
            match sheets_of(&style, name, headers).and_then(|sheets| images_of(&sheets)) {
                Ok(images) => style = Style::with_images(&text, images)?,
                Err(error) => {
                    _ = style.unsupported.insert(format!("icons and patterns ({})", error.without_advice()));
                }
            }
        }
        Ok(StyleFile::new(name, text, style))
    };
    text.and_then(with_sprites).map_err(|error| error.about(name))
}

/// The document's appearance, with the user's style as it now is on disk.
#[derive(Default)]
pub struct Styling {
    pub appearance: Appearance,
    /// Why the latest change to the style's file was not taken.
    pub failure: Option<Error>,
    pub revision: Revision,
    /// The style as the document has it.
    opened: Option<StyleFile>,
    watch: Option<Watch>,
}

impl Styling {
    pub fn sync(&mut self, appearance: &Appearance, context: &LoadContext) {
        let mut style = self.appearance.style.take();
        if self.opened != appearance.style {
            let name = appearance.style.as_ref().map(|file| file.name.clone()).filter(|_| context.is_live);
            self.watch = name.map(|name| {
                Watch::start(move || mapsieve_sources::files_of(&name), WATCH_INTERVAL, &context.waker)
            });
            (self.opened, style, self.failure) = (appearance.style.clone(), appearance.style.clone(), None);
        }
        self.appearance = Appearance { style, ..*appearance };
    }

    pub fn poll(&mut self) {
        if self.watch.as_ref().is_some_and(Watch::has_changed) {
            self.reload();
        }
    }

    /// Reads the style's file again. One that has become invalid leaves the last good one in use.
    pub fn reload(&mut self) {
        let Some(file) =
            self.appearance.style.as_mut().filter(|file| matches!(file.name, SourceName::Path(_)))
        else {
            return;
        };
        let fresh = open_style(&file.name, &[]);
        self.failure = fresh.as_ref().err().cloned();
        // An equal style would have every tile styled again for nothing.
        if let Some(fresh) = fresh.ok().filter(|fresh| *fresh.text != *file.text) {
            self.revision.set(file, fresh);
        }
    }

    /// The user's style, unless it is switched off.
    pub fn file(&self) -> Option<&StyleFile> {
        self.appearance.style.as_ref().filter(|_| !self.appearance.is_plain)
    }

    pub fn custom(&self) -> Option<&Shared<Style>> {
        self.file().map(|file| &file.style)
    }

    /// The rules at the bottom of the user's style that paint the whole picture in one colour.
    pub fn background_rules(&self) -> &[Rule] {
        let rules = self.custom().map_or(&[][..], |style| &style.rules);
        &rules[..rules
            .iter()
            .take_while(|rule| rule.kind == RuleKind::Background && !rule.has(Property::Pattern))
            .count()]
    }

    pub fn background(&self, zoom: f64) -> Color {
        let Appearance { theme, has_high_contrast, background, .. } = self.appearance;
        let paints = self.background_rules().iter().filter_map(|rule| rule.plain_paint(zoom));
        background.unwrap_or_else(|| {
            paints.fold(theme.background(has_high_contrast), |under, paint| under.covered(paint.color))
        })
    }

    /// The theme that suits the picture's background.
    pub fn theme(&self, zoom: f64) -> Theme {
        if self.background_rules().is_empty() || self.appearance.background.is_some() {
            self.appearance.theme
        } else {
            Theme::over(self.background(zoom))
        }
    }

    /// Whether a source is drawn. The default basemap is not, where it would cover a style's background.
    pub fn shows(&self, source: &Source) -> bool {
        source.is_visible()
            && (source.entry.role != Role::DefaultBasemap || self.background_rules().is_empty())
    }

    /// The group of sprites that the labels of a rule of a source's style form. Sources in the user's style share theirs.
    pub fn label_group(&self, source: &Source, rule: usize) -> u64 {
        let owner = if source.style.as_ref() == self.custom() { 0 } else { source.serial + 1 };
        owner << 16 | rule as u64
    }

    /// Gives each source its style.
    pub fn assign(&self, sources: &mut [Source]) {
        let (custom, matcher) = (self.custom(), RuleMatcher::new(sources));
        let is_drawn = |source: &Source| {
            source.entry.role != Role::DefaultBasemap
                && custom.is_some_and(|style| matcher.draws_any(style, source))
        };
        // The style's layers may lie in tiles that have not come yet.
        let awaits_tiles =
            custom.is_some_and(|style| !style.source_layers.is_empty()) && !sources.iter().any(is_drawn);
        let Appearance { theme, has_high_contrast, is_plain, .. } = self.appearance;
        for source in sources {
            let has_vector_tiles = source.tiles().is_some_and(|cache| cache.set.raster.is_none());
            let style = if is_drawn(source) || (awaits_tiles && has_vector_tiles && source.is_data()) {
                custom.cloned()
            } else {
                schema_of(source).filter(|_| !is_plain).map(|schema| schema.style(theme, has_high_contrast))
            };
            source.tiles().inspect(|cache| cache.loader.set_style(style.clone()));
            source.revision.set(&mut source.style, style);
        }
    }
}

/// The schema whose built-in style suits a tile set. There is none where that would hide features of a
/// layer that the user has singled out.
fn schema_of(source: &Source) -> Option<Schema> {
    let is_analysed = source
        .layers
        .values()
        .any(|layer| layer.settings.query.is_filtered() || layer.settings.query.is_encoded());
    if source.tiles().is_none() || !source.entry.options.layers.is_empty() || is_analysed {
        None
    } else if source.entry.name == SourceName::World {
        Some(Schema::World)
    } else {
        Schema::of(|name| source.layers.contains_key(name))
    }
}

/// Decides which of a style's rules draw which layers.
pub struct RuleMatcher {
    /// The names of the layers of all files on the map.
    file_layers: BTreeSet<String>,
}

impl RuleMatcher {
    pub fn new(sources: &[Source]) -> Self {
        Self { file_layers: sources.iter().flat_map(Source::features).map(|(name, _)| name.into()).collect() }
    }

    pub fn draws(&self, rule: &Rule, source: &Source, layer: &str) -> bool {
        let is_named = rule.source_layer.as_deref() == Some(layer);
        match (rule.kind, source.tiles(), &source.entry.options.in_style) {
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
                        && (rule.source == layer || !self.file_layers.contains(&rule.source)))
            }
        }
    }

    pub fn draws_any(&self, style: &Style, source: &Source) -> bool {
        source.layers.keys().any(|layer| style.rules.iter().any(|rule| self.draws(rule, source, layer)))
    }
}
