//! What the user has set on a layer, and taking changes to it back.

use std::collections::BTreeMap;

use mapsieve_document::LayerQuery;
use mapsieve_style::{Color, PointMode, Shade};
use serde::{Deserialize, Serialize};

use super::{Layer, Map, MapSource};

const UNDO_STEPS: usize = 200;

/// Projects store it as it is declared here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LayerSettings {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    pub color: Option<Color>,
    pub opacity: Option<f64>,
    /// Absent unless it differs from how a layer over no points starts, or has been chosen.
    pub filled: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hide_origin: bool,
    #[serde(skip_serializing_if = "is_blank")]
    pub explore: LayerQuery,
}

fn is_blank(query: &LayerQuery) -> bool {
    *query == LayerQuery::default()
}

impl Layer {
    pub fn settings(&self) -> LayerSettings {
        LayerSettings {
            hidden: !self.style.visible,
            color: self.style.custom_color,
            // By way of its digits, so that 0.3 is not written as 0.30000001192092896.
            opacity: self.style.opacity.to_string().parse().ok().filter(|_| self.style.opacity < 1.0),
            filled: (self.is_fill_settled || !self.style.filled).then_some(self.style.filled),
            hide_origin: self.hides_origin,
            explore: self.pipeline.query.clone(),
        }
    }

    pub(super) fn apply(&mut self, settings: LayerSettings) {
        (self.style.visible, self.style.custom_color) = (!settings.hidden, settings.color);
        self.style.opacity =
            settings.opacity.filter(|opacity| (0.0..1.0).contains(opacity)).unwrap_or(1.0) as f32;
        (self.style.filled, self.is_fill_settled) =
            (settings.filled.unwrap_or(true), settings.filled.is_some());
        (self.hides_origin, self.pipeline.query) = (settings.hide_origin, settings.explore);
    }
}

impl MapSource {
    /// Those that differ from the defaults, also of layers that have not been seen since they were saved.
    pub fn layer_settings(&self) -> BTreeMap<String, LayerSettings> {
        let mut all = self.saved.clone();
        all.extend(self.layers.iter().map(|(name, layer)| (name.clone(), layer.settings())));
        all.retain(|_, settings| *settings != LayerSettings::default());
        all
    }
}

#[derive(Clone, PartialEq)]
struct Snapshot {
    modes: (PointMode, Shade),
    /// By the source's serial number and the layer's name.
    layers: BTreeMap<(u64, String), LayerSettings>,
}

impl Snapshot {
    fn of(map: &Map) -> Self {
        let layers = map.sources.iter().flat_map(|source| {
            source.layers.iter().map(|(name, layer)| ((source.serial, name.clone()), layer.settings()))
        });
        Self { modes: (map.point_mode, map.shade), layers: layers.collect() }
    }

    fn restore(&self, map: &mut Map) {
        (map.point_mode, map.shade) = self.modes;
        for source in &mut map.sources {
            for (name, layer) in &mut source.layers {
                self.layers
                    .get(&(source.serial, name.clone()))
                    .inspect(|&settings| layer.apply(settings.clone()));
            }
        }
    }

    /// Layers that have come or gone are no change of the user's.
    fn differs_from(&self, other: &Self) -> bool {
        self.modes != other.modes
            || self.layers.iter().any(|(key, own)| other.layers.get(key).is_some_and(|theirs| own != theirs))
    }
}

/// Styles, filters and selections, step by step.
#[derive(Default)]
pub struct Undo {
    past: Vec<Snapshot>,
    present: Option<Snapshot>,
    future: Vec<Snapshot>,
}

impl Undo {
    /// Ends a step, if anything has changed since the last. What changes as sources load is none.
    pub fn commit(&mut self, map: &Map, is_by_user: bool) {
        let now = Snapshot::of(map);
        if let Some(before) = self.present.take().filter(|before| is_by_user && before.differs_from(&now)) {
            self.past.drain(..self.past.len().saturating_sub(UNDO_STEPS));
            self.past.push(before);
            self.future.clear();
        }
        self.present = Some(now);
    }

    pub fn can_step(&self, back: bool) -> bool {
        !if back { &self.past } else { &self.future }.is_empty()
    }

    pub fn step(&mut self, back: bool, map: &mut Map) {
        let (from, to) =
            if back { (&mut self.past, &mut self.future) } else { (&mut self.future, &mut self.past) };
        if let Some(snapshot) = from.pop() {
            to.push(Snapshot::of(map));
            snapshot.restore(map);
            self.present = Some(Snapshot::of(map));
        }
    }
}
