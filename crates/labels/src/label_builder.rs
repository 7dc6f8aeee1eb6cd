//! Makes the labels that one rule gives to features.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use glam::{DVec2, Vec2};
use mapsieve_geo::WORLD;
use mapsieve_mesh::{Clip, Kind};
use mapsieve_style::{ClassTable, FeatureContext, Property, Rule, Value};

use super::label::{Entry, Label, LabelText, Labels, Site};
use super::path::Path;
use super::sites::{self, PointSite};
use super::{Face, ShapedText, TextOptions};

/// Lines with the same text and class, which are joined before they are labelled. The first one sets the layout.
struct LineGroup {
    text: Arc<LabelText>,
    spacing: f32,
    paths: Vec<Vec<DVec2>>,
}

pub struct LabelBuilder<'a> {
    rule: &'a Rule,
    clip: Clip,
    class_table: ClassTable,
    labels: Vec<Label>,
    /// For each label, one more than its class.
    numbers: Vec<u32>,
    /// Line labels by their text's key and their class number.
    lines: BTreeMap<(u64, u32), LineGroup>,
}

impl<'a> LabelBuilder<'a> {
    pub fn new(rule: &'a Rule, clip: Clip) -> Self {
        let (labels, numbers) = (Vec::new(), Vec::new());
        Self { rule, clip, class_table: ClassTable::default(), labels, numbers, lines: BTreeMap::new() }
    }

    /// Adds a feature. `paths` gives its points, lines or rings in world coordinates.
    pub fn add(&mut self, row: u32, feature: &FeatureContext<'_>, paths: impl FnOnce() -> Vec<Vec<DVec2>>) {
        let words = self.rule.value(Property::Text, feature).to_text();
        let number = if words.trim().is_empty() { 0 } else { self.class_table.number(self.rule, feature) };
        if number == 0 {
            return;
        }
        let (placement, mut paths) = (self.rule.value(Property::Placement, feature), paths());
        let spacing = match placement.text() {
            Some("line") => {
                Some(self.rule.value(Property::Spacing, feature).number().unwrap_or(250.0).max(50.0) as f32)
            }
            Some("line-center") => Some(f32::INFINITY),
            _ => None,
        };
        let text = Arc::new(self.label_text(row, &words, feature, spacing.is_some()));
        if let Some(spacing) = spacing {
            let group = LineGroup { text, spacing, paths: Vec::new() };
            return self.lines.entry((group.text.key, number)).or_insert(group).paths.extend(paths);
        }
        let is_cut = feature.kind != Some(Kind::Marker) && !paths.iter().all(|path| self.clip.encloses(path));
        let points: Vec<_> = match feature.kind {
            Some(Kind::Fill) => {
                paths.iter_mut().filter(|_| is_cut).for_each(|ring| *ring = self.clip.ring(ring));
                sites::inner_point(&paths).into_iter().collect()
            }
            Some(Kind::Line) => {
                let longest =
                    paths.into_iter().filter_map(Path::new).max_by(|a, b| a.length().total_cmp(&b.length()));
                let middle =
                    |path: Path| PointSite { at: path.point_at(path.length() / 2.0), extent: path.length() };
                longest.map(middle).into_iter().collect()
            }
            _ => paths.concat().into_iter().map(|at| PointSite { at, extent: 0.0 }).collect(),
        };
        for PointSite { at, extent } in points.into_iter().filter(|point| self.clip.contains(point.at)) {
            // A shape across 180° may have its middle in the next copy of the world.
            let at = at.with_x(at.x.rem_euclid(WORLD));
            self.labels.push(Label { text: text.clone(), site: Site::Point(at), extent, is_cut });
            self.numbers.push(number);
        }
    }

    fn label_text(
        &self,
        row: u32,
        words: &str,
        feature: &FeatureContext<'_>,
        follows_line: bool,
    ) -> LabelText {
        let value = |property| self.rule.value(property, feature);
        let number = |property, default: f32| {
            let number = value(property).number().map(|number| number as f32);
            number.filter(|number| number.is_finite()).unwrap_or(default)
        };
        let mut words = match value(Property::Transform).text() {
            Some("uppercase") => words.to_uppercase(),
            Some("lowercase") => words.to_lowercase(),
            _ => words.into(),
        };
        let mut options = TextOptions {
            face: face_of(&value(Property::Font)),
            line_height: number(Property::LineHeight, 1.2).clamp(0.5, 4.0),
            letter_spacing: number(Property::LetterSpacing, 0.0).clamp(-0.2, 4.0),
            ..Default::default()
        };
        if follows_line {
            words = words.replace('\n', " ");
        } else {
            options.max_width = number(Property::MaxWidth, 10.0).max(1.0);
        }
        let shaped_text = ShapedText::of(&words, options);
        let offset = match value(Property::Offset).list() {
            Some(&[Value::Number(x), Value::Number(y)]) => DVec2::new(x, y).as_vec2().clamp_length_max(100.0),
            _ => Vec2::ZERO,
        };
        let (anchors, radial) =
            (value(Property::Anchors), number(Property::RadialOffset, 0.0).clamp(0.0, 100.0));
        let shift = |anchor: &Value| {
            let has = |side| f32::from(anchor.text().is_some_and(|anchor| anchor.contains(side)));
            let away = Vec2::new(has("left") - has("right"), has("top") - has("bottom"));
            let gap = if anchors.list().is_some() { away * offset.abs() } else { offset };
            away * shaped_text.size / 2.0 + if radial > 0.0 { away.normalize_or_zero() * radial } else { gap }
        };
        LabelText {
            key: BuildHasherDefault::<DefaultHasher>::new().hash_one((&words, follows_line)),
            row,
            priority: number(Property::SortKey, 0.0),
            shifts: match anchors.list().filter(|all| !all.is_empty()) {
                _ if follows_line => vec![offset],
                Some(anchors) => anchors.iter().map(shift).collect(),
                None => vec![shift(&value(Property::Anchor))],
            },
            padding: number(Property::Padding, 2.0).clamp(0.0, 200.0),
            max_turn: number(Property::MaxAngle, 45.0).to_radians(),
            shaped_text,
        }
    }

    pub fn finish(mut self) -> Labels {
        for ((_, number), LineGroup { text, spacing, paths }) in self.lines {
            for path in sites::joined(paths).into_iter().filter_map(Path::new) {
                let (text, extent) = (text.clone(), path.length());
                self.labels.push(Label { text, extent, site: Site::Line { path, spacing }, is_cut: false });
                self.numbers.push(number);
            }
        }
        let classes = self.class_table.finish(self.numbers);
        let all = (0..)
            .zip(self.labels)
            .map(|(index, label)| Entry::new(label, classes.number(index) as usize - 1));
        Labels { all: all.collect(), classes }
    }
}

/// Chooses a face by the weight and slant in the first font's name.
fn face_of(fonts: &Value) -> Face {
    let name = fonts.list().and_then(|all| all.first()?.text()).unwrap_or_default().to_lowercase();
    if ["italic", "oblique"].iter().any(|word| name.contains(word)) {
        Face::Italic
    } else if ["bold", "black", "heavy"].iter().any(|word| name.contains(word)) {
        Face::Bold
    } else {
        Face::Regular
    }
}
