//! A stop of a tour: a camera, a caption, and what the data's layers show there. Projects store it as it is declared here.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use glam::DVec2;
use mapsieve_geo::{Camera, LonLat};
use mapsieve_style::PointMode;
use serde::{Deserialize, Serialize};

use crate::encoding::Encoding;
use crate::is_default;
use crate::layer::LayerSettings;
use crate::note::Note;
use crate::query::{Heights, LayerQuery, Restriction, Timeline};

const HOLD_SECONDS: f64 = 3.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub caption: String,
    pub center: [f64; 2],
    pub zoom: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bearing: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pitch: f64,
    /// The logical pixels of the picture that `zoom` is meant for. Any other picture shows at least as much ground.
    pub size: Option<[NonZeroU32; 2]>,
    /// How long the flight to the stop takes. By default that follows from its length.
    pub fly: Option<Seconds>,
    /// How long the camera stays at the stop.
    #[serde(default = "usual_hold")]
    pub hold: Seconds,
    #[serde(default, rename = "note", skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    /// What the stop shows of some layers, by their names. The others are as the project has them.
    #[serde(default, rename = "layer", skip_serializing_if = "BTreeMap::is_empty")]
    pub layers: BTreeMap<String, StopLayer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub f64);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        (0.0..=86_400.0).contains(&seconds).then_some(Self(seconds)).ok_or("expected 0 to 86,400 seconds")
    }
}

fn usual_hold() -> Seconds {
    Seconds(HOLD_SECONDS)
}

/// One layer at one stop. Its filters take the place of the project's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StopLayer {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
    #[serde(rename = "where", skip_serializing_if = "String::is_empty")]
    filter: String,
    /// Draws the layer in one colour, even if the project colours it by a field.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    one_color: bool,
    color_by: Option<Encoding>,
    /// Draws the layer without heights, even if the project gives it some.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    flat: bool,
    height_by: Option<Heights>,
    mode: Option<PointMode>,
    time: Option<Timeline>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    keep: BTreeMap<String, Restriction>,
}

impl StopLayer {
    fn of(LayerSettings { hidden, query, mode, .. }: LayerSettings) -> Self {
        let (one_color, time) =
            (query.color_by.is_none(), query.time.clone().filter(|time| time.window.is_some()));
        let LayerQuery { filter, color_by, height_by, keep, .. } = query;
        Self { hidden, filter, one_color, color_by, flat: height_by.is_none(), height_by, mode, time, keep }
    }

    fn over(&self, mut settings: LayerSettings) -> LayerSettings {
        let (Self { hidden, filter, one_color, color_by, flat, height_by, mode, time, keep }, query) =
            (self.clone(), &mut settings.query);
        query.clear_filters();
        (settings.hidden, query.filter, query.keep) = (hidden, filter, keep);
        query.color_by = color_by.or(query.color_by.take().filter(|_| !one_color));
        query.height_by = height_by.or(query.height_by.take().filter(|_| !flat));
        query.time = time.or(query.time.take());
        settings.mode = mode.or(settings.mode);
        settings
    }
}

impl Stop {
    /// A stop at `camera`, on `size` logical pixels, that shows these layers as their settings have them.
    pub fn new(
        camera: Camera,
        size: DVec2,
        layers: impl IntoIterator<Item = (String, LayerSettings)>,
    ) -> Self {
        let LonLat { lon, lat } = LonLat::from_world(camera.center);
        let layers = layers.into_iter().map(|(name, settings)| (name, StopLayer::of(settings))).collect();
        Self {
            caption: String::new(),
            center: [lon, lat],
            zoom: camera.zoom,
            bearing: camera.bearing,
            pitch: camera.pitch,
            size: Some(
                size.to_array().map(|side| NonZeroU32::new(side.round() as u32).unwrap_or(NonZeroU32::MIN)),
            ),
            notes: Vec::new(),
            fly: None,
            hold: usual_hold(),
            layers,
        }
    }

    /// Its camera for a picture of `size` logical pixels.
    pub fn camera(&self, size: DVec2) -> Camera {
        let [lon, lat] = self.center;
        let own_size = self.size.map_or(size, |sides| sides.map(|side| f64::from(side.get())).into());
        Camera::new(LonLat { lon, lat }.to_world(), self.zoom + (size / own_size).min_element().log2())
            .turned(self.bearing, self.pitch)
    }

    /// The settings of a layer at this stop, given those that the project has.
    pub fn settings_of(&self, layer: &str, project: LayerSettings) -> LayerSettings {
        match self.layers.get(layer) {
            Some(shown) => shown.over(project),
            None => project,
        }
    }

    /// Appends the stop. Earlier stops go on showing what they did of any layer that it is the first to name:
    /// a layer of tiles unchanged, and nothing of a layer that has been added since.
    pub(crate) fn append_to(self, stops: &mut Vec<Self>, tile_layers: &BTreeSet<String>) {
        for name in self.layers.keys() {
            if stops.iter().all(|stop| !stop.layers.contains_key(name)) {
                let earlier = StopLayer {
                    hidden: !tile_layers.contains(name),
                    ..StopLayer::of(LayerSettings::default())
                };
                for stop in &mut *stops {
                    stop.layers.insert(name.clone(), earlier.clone());
                }
            }
        }
        stops.push(self);
    }
}
