//! A bookmark: a camera, a caption, and what the data's layers show there. Projects store it as it is declared here.

use std::collections::BTreeMap;

use mapsieve_document::{Encoding, Restriction, Timeline};
use mapsieve_geo::{Camera, LonLat};
use serde::{Deserialize, Serialize};

use crate::{LayerSettings, Map};

const HOLD_SECONDS: f64 = 3.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub caption: String,
    pub center: [f64; 2],
    pub zoom: f64,
    /// Seconds that the flight to it takes. By default they follow from its length.
    pub fly: Option<Seconds>,
    /// Seconds that it stays.
    #[serde(default = "usual_hold")]
    pub hold: Seconds,
    /// By name. Others are as the project has them.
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
    /// In the layer's own colour, even if the project colours it by a field.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    one_color: bool,
    color_by: Option<Encoding>,
    time: Option<Timeline>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    keep: BTreeMap<String, Restriction>,
}

impl StopLayer {
    fn of(LayerSettings { hidden, explore, .. }: LayerSettings) -> Self {
        let (one_color, time) =
            (explore.color_by.is_none(), explore.time.filter(|time| time.window.is_some()));
        Self {
            hidden,
            filter: explore.filter,
            one_color,
            color_by: explore.color_by,
            time,
            keep: explore.keep,
        }
    }

    pub(super) fn over(&self, mut settings: LayerSettings) -> LayerSettings {
        let (Self { hidden, filter, one_color, color_by, time, keep }, asked) =
            (self.clone(), &mut settings.explore);
        asked.clear_filters();
        (settings.hidden, asked.filter, asked.keep) = (hidden, filter, keep);
        asked.color_by = color_by.or(asked.color_by.take().filter(|_| !one_color));
        asked.time = time.or(asked.time.take());
        settings
    }
}

impl Stop {
    /// The map as it is. Of a tile set's many layers it names only those that have been changed.
    pub fn here(map: &Map) -> Self {
        let center = LonLat::from_world(map.camera.center);
        let layers = map.data().flat_map(|source| {
            let all = source.layers.iter().map(|(name, layer)| (name.clone(), layer.settings()));
            all.filter(|(_, settings)| source.max_zoom().is_none() || *settings != LayerSettings::default())
        });
        let layers = layers.map(|(name, settings)| (name, StopLayer::of(settings))).collect();
        let center = [center.lon, center.lat];
        Self { caption: String::new(), center, zoom: map.camera.zoom, fly: None, hold: usual_hold(), layers }
    }

    pub fn camera(&self) -> Camera {
        Camera::new(LonLat { lon: self.center[0], lat: self.center[1] }.to_world(), self.zoom)
    }
}

impl Map {
    /// Earlier stops keep their look of any layer that this one is the first to name.
    pub fn add_stop(&mut self, stop: Stop) {
        let is_new = |name: &&String| self.stops.iter().all(|earlier| !earlier.layers.contains_key(*name));
        for name in stop.layers.keys().filter(is_new).collect::<Vec<_>>() {
            let is_tiled =
                self.data().any(|source| source.max_zoom().is_some() && source.layers.contains_key(name));
            let earlier = StopLayer { hidden: !is_tiled, ..StopLayer::of(LayerSettings::default()) };
            self.stops.iter_mut().for_each(|stop| _ = stop.layers.insert(name.clone(), earlier.clone()));
        }
        self.stops.push(stop);
    }
}
