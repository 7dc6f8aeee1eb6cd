//! From features to the labels that one rule offers for them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use glam::{DVec2, Vec2};
use mapsieve_mesh::{Clip, Kind};
use mapsieve_style::{Classes, Classifier, FeatureContext, Property, Rule, Value};

use super::path::Path;
use super::{Face, ShapedText, TextOptions, sites};

#[derive(Debug)]
pub(super) enum Site {
    Point(DVec2),
    /// With the logical pixels from one label to the next.
    Line(Path, f32),
}

/// All that the labels of one feature share.
#[derive(Debug)]
pub(super) struct Wording {
    pub shaped_text: Arc<ShapedText>,
    /// The same for the same words, in every tile and zoom.
    pub key: u64,
    pub row: u32,
    /// The least is placed first.
    pub priority: f32,
    /// The lettering's centre, in ems from the site. The first that is free is taken.
    pub shifts: Vec<Vec2>,
    /// In logical pixels.
    pub padding: f32,
    pub max_turn: f32,
}

#[derive(Debug)]
pub(super) struct Label {
    pub wording: Arc<Wording>,
    pub site: Site,
    /// The length or width of what it names.
    pub extent: f64,
    /// It names a piece of something that goes on in other tiles.
    pub is_cut: bool,
}

/// A label, and at hand what rules most of them out in a frame.
pub(super) struct Entry {
    pub label: Arc<Label>,
    pub key: u64,
    pub class: usize,
    pub bounds: (DVec2, DVec2),
    /// The most world units that an em may take, for the text to fit its line.
    pub largest_em: f64,
}

impl Entry {
    fn new(label: Label, class: usize) -> Self {
        let (bounds, largest_em) = match &label.site {
            Site::Point(at) => ((*at, *at), f64::INFINITY),
            Site::Line(path, _) => (path.bounds, path.length() / f64::from(label.wording.shaped_text.size.x)),
        };
        Self { key: label.wording.key, label: Arc::new(label), class, bounds, largest_em }
    }
}

#[derive(Default)]
pub struct Labels {
    pub(super) all: Vec<Entry>,
    pub classes: Classes,
}

impl Labels {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }
}

/// The wording and the spacing of the first of them, and their paths.
type Namesakes = (Arc<Wording>, f32, Vec<Vec<DVec2>>);

pub struct LabelBuilder<'a> {
    rule: &'a Rule,
    clip: Clip,
    classifier: Classifier,
    labels: Vec<Label>,
    numbers: Vec<u32>,
    /// By key and class.
    lines: BTreeMap<(u64, u32), Namesakes>,
}

impl<'a> LabelBuilder<'a> {
    pub fn new(rule: &'a Rule, clip: Clip) -> Self {
        Self {
            rule,
            clip,
            classifier: Classifier::default(),
            labels: Vec::new(),
            numbers: Vec::new(),
            lines: BTreeMap::new(),
        }
    }

    /// `paths` gives its points, lines or rings in world coordinates.
    pub fn add(&mut self, row: u32, facts: &FeatureContext<'_>, paths: impl FnOnce() -> Vec<Vec<DVec2>>) {
        let text = self.rule.value(Property::Text, facts).to_text();
        let number = if text.trim().is_empty() { 0 } else { self.classifier.number(self.rule, facts) };
        if number == 0 {
            return;
        }
        let (placement, mut paths) = (self.rule.value(Property::Placement, facts), paths());
        let spacing = match placement.text() {
            Some("line") => {
                Some(self.rule.value(Property::Spacing, facts).number().unwrap_or(250.0).max(50.0) as f32)
            }
            Some("line-center") => Some(f32::INFINITY),
            _ => None,
        };
        let wording = Arc::new(self.wording(row, &text, facts, spacing.is_some()));
        if let Some(spacing) = spacing {
            let namesakes = self.lines.entry((wording.key, number)).or_insert((wording, spacing, Vec::new()));
            return namesakes.2.extend(paths);
        }
        let is_cut = facts.kind != Some(Kind::Marker) && !paths.iter().all(|path| self.clip.encloses(path));
        let points: Vec<_> = match facts.kind {
            Some(Kind::Fill) => {
                paths.iter_mut().filter(|_| is_cut).for_each(|ring| *ring = self.clip.ring(ring));
                sites::inner_point(&paths).into_iter().collect()
            }
            Some(Kind::Line) => {
                let longest =
                    paths.into_iter().filter_map(Path::new).max_by(|a, b| a.length().total_cmp(&b.length()));
                longest.map(|path| (path.locate(path.length() / 2.0).0, path.length())).into_iter().collect()
            }
            _ => paths.concat().into_iter().map(|at| (at, 0.0)).collect(),
        };
        for (at, extent) in points.into_iter().filter(|point| self.clip.owns(point.0)) {
            self.labels.push(Label { wording: wording.clone(), site: Site::Point(at), extent, is_cut });
            self.numbers.push(number);
        }
    }

    fn wording(&self, row: u32, text: &str, facts: &FeatureContext<'_>, follows_line: bool) -> Wording {
        let value = |property| self.rule.value(property, facts);
        let number = |property, default: f32| {
            value(property).number().map(|own| own as f32).filter(|own| own.is_finite()).unwrap_or(default)
        };
        let mut text = match value(Property::Transform).text() {
            Some("uppercase") => text.to_uppercase(),
            Some("lowercase") => text.to_lowercase(),
            _ => text.into(),
        };
        let mut setting = TextOptions {
            face: face_of(&value(Property::Font)),
            line_height: number(Property::LineHeight, 1.2).clamp(0.5, 4.0),
            letter_spacing: number(Property::LetterSpacing, 0.0).clamp(-0.2, 4.0),
            ..Default::default()
        };
        if follows_line {
            text = text.replace('\n', " ");
        } else {
            setting.max_width = number(Property::MaxWidth, 10.0).max(1.0);
        }
        let shaped_text = ShapedText::of(&text, setting);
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
        Wording {
            key: BuildHasherDefault::<DefaultHasher>::new().hash_one((&text, follows_line)),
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
        for ((_, number), (wording, spacing, paths)) in self.lines {
            for path in sites::joined(paths).into_iter().filter_map(Path::new) {
                let (wording, extent) = (wording.clone(), path.length());
                self.labels.push(Label { wording, extent, site: Site::Line(path, spacing), is_cut: false });
                self.numbers.push(number);
            }
        }
        let classes = self.classifier.finish(self.numbers);
        let all = (0..)
            .zip(self.labels)
            .map(|(index, label)| Entry::new(label, classes.number(index) as usize - 1));
        Labels { all: all.collect(), classes }
    }
}

/// Of the first font's name only its weight and slant count.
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
