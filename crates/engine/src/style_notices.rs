//! What is not drawn as a style or a tile set would have it.

use std::collections::BTreeSet;

use mapsieve_core::wording::worded;
use mapsieve_style::{Property, Rule, RuleKind, Style};

use crate::engine::Engine;
use crate::notice::Notice;
use crate::source::Source;
use crate::styling::RuleMatcher;

/// What the points of a file that is drawn as data lack of a rule. They are counted, not painted one by one.
fn lacking_on_points(rule: &Rule) -> Option<String> {
    let own =
        [Property::Opacity, Property::EdgeColor, Property::EdgeWidth, Property::EdgeOpacity, Property::Blur];
    let what = match rule.kind {
        RuleKind::Heatmap => "the colours and weights",
        _ if own.into_iter().any(|property| rule.varies(property)) => {
            "the opacity, stroke or blur by feature"
        }
        _ if rule.has(Property::Translate) => "the translation",
        _ => return None,
    };
    Some(format!("{what} of '{}' on a file's points", rule.name))
}

/// The features of a style that it uses on these sources, and that are left out.
fn not_drawn(style: &Style, sources: &[&Source]) -> BTreeSet<String> {
    let mut all = style.unsupported.clone();
    all.extend(
        style.images.missing().iter().map(|name| format!("the image '{name}', which its sprite lacks")),
    );
    for source in sources {
        if let Some(id) = &source.entry.options.in_style {
            all.extend(
                style.ignored_options(id).iter().map(|option| format!("'{option}' of the source '{id}'")),
            );
        }
        for layer in source.layers.values() {
            all.extend(
                layer
                    .pipeline
                    .rules
                    .output
                    .circles
                    .keys()
                    .filter_map(|&rule| lacking_on_points(style.rules.get(rule)?)),
            );
            all.extend(
                layer
                    .settings
                    .query
                    .height_by
                    .as_ref()
                    .map(|by| format!("the heights by '{}' under a style", by.field)),
            );
        }
    }
    all
}

impl Engine {
    pub(crate) fn style_notices(&self) -> Vec<Notice> {
        let mut notices =
            Vec::from_iter(self.styling.failure.as_ref().map(|error| Notice::incomplete(error.to_string())));
        if self.labels.lacks_font() {
            notices
                .push(Notice::warning("some labels are in a script for which no font is installed".into()));
        }
        for source in self.sources.iter().filter(|source| self.styling.shows(source)) {
            let first_zoom =
                source.tiles().filter(|cache| cache.set.raster.is_some()).map(|cache| cache.set.min_zoom);
            let too_far = first_zoom.filter(|&first| self.camera.zoom + 3.0 < f64::from(first));
            notices.extend(too_far.map(|first| {
                Notice::warning(format!("{}: its images start at zoom {first}; zoom in", source.entry.name))
            }));
        }
        let Some(file) = self.styling.file() else { return notices };
        let (style, matcher) = (&file.style, RuleMatcher::new(&self.sources));
        let mut warn = |text: String| notices.push(Notice::warning(format!("{}: {text}", file.name)));
        let styled: Vec<_> =
            self.sources.iter().filter(|source| source.style.as_ref() == Some(style)).collect();
        let left_out = Vec::from_iter(not_drawn(style, &styled));
        if !left_out.is_empty() {
            warn(format!("not drawn: {}", left_out.join(", ")));
        }
        for source in styled.iter().filter(|source| source.tiles().is_some() && !self.is_fetching()) {
            let named = source.layers.keys().filter(|&name| style.source_layers.contains(name)).count();
            if named > 0 && 2 * named < source.layers.len() && 2 * named < style.source_layers.len() {
                let (all, name) = (source.layers.len(), &source.entry.name);
                warn(format!(
                    "it names only {named} of the {all} layers of {name}, so it may be meant for other tiles"
                ));
            }
        }
        let is_used = self
            .sources
            .iter()
            .any(|source| source.style.as_ref() == Some(style) && matcher.draws_any(style, source));
        if !is_used && !self.is_fetching() && self.data_layers().next().is_some() {
            warn(
                worded(
                    "it names none of the layers in view; 'mapsieve info' lists a source's layers",
                    "it names none of the layers in view",
                )
                .into(),
            );
        }
        // A rule may be meant for one file among several, so only fields that all of them lack are reported.
        let layers = self.sources.iter().flat_map(|source| source.layers.values());
        let missing = layers
            .clone()
            .filter_map(|layer| Some(BTreeSet::from_iter(&layer.pipeline.rules.classes()?.missing)));
        for field in missing.reduce(|a, b| &a & &b).unwrap_or_default() {
            warn(format!("the data has no field '{field}'"));
        }
        let failed =
            layers.filter_map(|layer| Some(format!("{}: {}", layer.name, layer.pipeline.rules.error()?)));
        notices.extend(failed.map(Notice::incomplete));
        notices
    }
}
