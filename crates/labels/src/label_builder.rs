//! Makes the labels that one rule gives to features.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec2;
use mapsieve_geo::WORLD;
use mapsieve_mesh::{Clip, Kind};
use mapsieve_style::{ClassTable, FeatureContext, Property, Rule};

use super::label::{Entry, FirstOnLine, Label, Labels, Site};
use super::path::Path;
use super::sites::{self, PointSite};
use super::symbol::{Symbol, SymbolReader};
use super::{ShapedText, TextOptions};

/// Lines with the same text and class, which are joined before they are labelled. The first one sets the layout.
struct LineGroup {
    symbol: Arc<Symbol>,
    spacing: f32,
    paths: Vec<Vec<DVec2>>,
}

pub struct LabelBuilder<'a> {
    /// The tiles within which labels are spaced along lines. At first that is the clip alone.
    pub tiles: Vec<Clip>,
    rule: &'a Rule,
    clip: Clip,
    class_table: ClassTable,
    /// Each label, with one more than its class.
    labels: Vec<(Label, u32)>,
    /// Line labels by their key, their class number and, if they are not joined, their row.
    lines: BTreeMap<(u64, u32, Option<u32>), LineGroup>,
}

impl<'a> LabelBuilder<'a> {
    pub fn new(rule: &'a Rule, clip: Clip) -> Self {
        Self {
            tiles: vec![clip],
            rule,
            clip,
            class_table: ClassTable::default(),
            labels: Vec::new(),
            lines: BTreeMap::new(),
        }
    }

    /// Adds a feature. `paths` gives its points, lines or rings in world coordinates.
    pub fn add(&mut self, row: u32, feature: &FeatureContext<'_>, paths: impl FnOnce() -> Vec<Vec<DVec2>>) {
        let has_font_for = |text: &str| !ShapedText::of(text, TextOptions::default()).lacks_font;
        let (rule, feature) = (self.rule, &FeatureContext { has_font_for: Some(has_font_for), ..*feature });
        let number = self.class_table.number(rule, feature);
        if number == 0 {
            return;
        }
        let spacing = match rule.value(Property::Placement, feature).text() {
            Some("line") => {
                Some(rule.value(Property::Spacing, feature).number().unwrap_or(250.0).max(8.0) as f32)
            }
            Some("line-center") => Some(f32::INFINITY),
            _ => None,
        };
        let reader = SymbolReader { rule, feature, is_on_line: spacing.is_some() };
        let Some(symbol) = reader.symbol(row).map(Arc::new) else { return };
        let mut paths = paths();
        if let Some(spacing) = spacing {
            if feature.kind == Some(Kind::Fill) {
                sites::close_clockwise(&mut paths);
            }
            let key = (symbol.key, number, symbol.text.is_none().then_some(row));
            paths.retain(|_| feature.kind != Some(Kind::Marker));
            return self
                .lines
                .entry(key)
                .or_insert(LineGroup { symbol, spacing, paths: Vec::new() })
                .paths
                .extend(paths);
        }
        let is_cut = feature.kind != Some(Kind::Marker) && !paths.iter().all(|path| self.clip.encloses(path));
        for PointSite { at, extent } in self.point_sites(feature.kind, paths, is_cut) {
            if self.clip.contains(at) {
                // A shape across 180° may have its middle in the next copy of the world.
                let site = Site::Point(at.with_x(at.x.rem_euclid(WORLD)));
                self.labels.push((Label { symbol: symbol.clone(), site, extent, is_cut }, number));
            }
        }
    }

    fn point_sites(&self, kind: Option<Kind>, mut paths: Vec<Vec<DVec2>>, is_cut: bool) -> Vec<PointSite> {
        let vertex = |&at: &DVec2| PointSite { at, extent: 0.0 };
        match kind {
            Some(Kind::Fill) => {
                paths.iter_mut().filter(|_| is_cut).for_each(|ring| *ring = self.clip.ring(ring));
                let polygons = if self.rule.is_tidy { vec![&paths[..]] } else { sites::polygons(&paths) };
                polygons.into_iter().filter_map(sites::inner_point).collect()
            }
            Some(Kind::Line) if self.rule.is_tidy => {
                let longest =
                    paths.into_iter().filter_map(Path::new).max_by(|a, b| a.length().total_cmp(&b.length()));
                let middle =
                    |path: Path| PointSite { at: path.point_at(path.length() / 2.0), extent: path.length() };
                longest.map(middle).into_iter().collect()
            }
            Some(Kind::Line) => paths.iter().filter_map(|path| path.first()).map(vertex).collect(),
            _ => paths.iter().flatten().map(vertex).collect(),
        }
    }

    pub fn finish(mut self) -> Labels {
        for ((_, number, _), LineGroup { symbol, spacing, paths }) in self.lines {
            let mut add = |path: Vec<DVec2>, first| {
                let label = |path: Path| Label {
                    symbol: symbol.clone(),
                    extent: path.length(),
                    site: Site::Line { path, spacing, first },
                    is_cut: false,
                };
                self.labels.extend(Path::new(path).map(|path| (label(path), number)));
            };
            for path in sites::joined(paths, !self.rule.is_tidy) {
                if self.rule.is_tidy || spacing.is_infinite() {
                    add(path, FirstOnLine::Middle);
                    continue;
                }
                for tile in &self.tiles {
                    for piece in tile.path(&path) {
                        let first =
                            FirstOnLine::Start { tile_side: tile.side(), is_cut: tile.has_on_edge(piece[0]) };
                        add(piece, first);
                    }
                }
            }
        }
        self.labels.sort_by_key(|(label, _)| label.symbol.row);
        let (labels, numbers): (Vec<_>, _) = self.labels.into_iter().unzip();
        let classes = self.class_table.finish(numbers);
        let all =
            (0..).zip(labels).map(|(index, label)| Entry::new(label, classes.number(index) as usize - 1));
        Labels { all: all.collect(), classes }
    }
}
