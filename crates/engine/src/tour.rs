//! Flying from stop to stop. What the map shows follows from the time alone, so a video is the same in every run.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec2;
use mapsieve_document::{Caption, Edit, LayerSettings, SourceId, Stop};
use mapsieve_geo::{Camera, Flight};

use crate::engine::Engine;
use crate::layer::Layer;

/// Lengths of a [`Flight`] that pass in a second, unless its stop says how long it takes.
const SPEED: f64 = 1.1;
const MIN_FLIGHT_SECONDS: f64 = 1.5;
const MAX_FLIGHT_SECONDS: f64 = 9.0;

/// A caption fades out at the start of a flight, and the next fades in at its end.
const CAPTION_SECONDS: f64 = 0.4;

/// A stop that shows the map as it is on `size` logical pixels. Of a tile set's many layers it names only those that have been changed.
pub fn stop_here(engine: &Engine, size: DVec2) -> Stop {
    let layers = engine.data().flat_map(|source| {
        source
            .layers
            .values()
            .filter(|layer| source.tiles().is_none() || layer.settings != LayerSettings::default())
    });
    Stop::new(engine.camera(), size, layers.map(|layer| (layer.name.clone(), layer.settings.clone())))
}

/// The edit that appends [`stop_here`] to the tour.
pub fn add_stop_here(engine: &Engine, size: DVec2) -> Edit {
    let tile_layers = engine
        .data()
        .filter(|source| source.tiles().is_some())
        .flat_map(|source| source.layers.keys().cloned());
    Edit::AddStop { stop: stop_here(engine, size), tile_layers: tile_layers.collect() }
}

/// The way to a stop.
#[derive(Clone, Copy)]
pub struct Leg {
    from: usize,
    pub to: usize,
    flight: Flight,
    pub seconds: f64,
}

pub struct Tour {
    pub stops: Vec<Stop>,
    /// The logical pixels of its pictures.
    pub size: DVec2,
    /// The settings that the layers had before the tour, by their source and name.
    before: BTreeMap<(SourceId, String), LayerSettings>,
}

impl Tour {
    /// `None` without stops.
    pub fn new(stops: Vec<Stop>, size: DVec2) -> Option<Self> {
        (!stops.is_empty()).then(|| Self { stops, size, before: BTreeMap::new() })
    }

    /// The camera at each stop.
    pub fn cameras(&self) -> impl Iterator<Item = Camera> {
        self.stops.iter().map(|stop| stop.camera(self.size))
    }

    /// The flight from `camera`, which may have been moved since the stop `from`.
    pub fn leg(&self, camera: Camera, from: usize, to: usize) -> Leg {
        // A stop without a size keeps its zoom in any picture, so the path to it must not depend on the picture either.
        let width = self.stops[to].size.map_or(1280.0, |_| self.size.max_element());
        let flight = Flight::new(camera, self.stops[to].camera(self.size), width);
        let given = self.stops[from.max(to)].fly.filter(|_| from.abs_diff(to) == 1);
        let seconds = given
            .map_or((flight.length() / SPEED).clamp(MIN_FLIGHT_SECONDS, MAX_FLIGHT_SECONDS), |seconds| {
                seconds.0
            });
        Leg { from, to, flight, seconds }
    }

    /// A leg that takes no time.
    pub fn jump(&self, to: usize) -> Leg {
        Leg { seconds: 0.0, ..self.leg(self.stops[to].camera(self.size), to, to) }
    }

    /// For each frame of a video, its leg and the seconds since that started.
    pub fn frames(&self, per_second: u32) -> impl Iterator<Item = (Leg, f64)> + Clone + use<> {
        let (mut spans, mut start, rate) = (Vec::new(), 0.0, f64::from(per_second));
        let flown =
            (1..self.stops.len()).map(|to| self.leg(self.stops[to - 1].camera(self.size), to - 1, to));
        for leg in [self.jump(0)].into_iter().chain(flown) {
            let first = (start * rate).round() as u64;
            start += leg.seconds + self.stops[leg.to].hold.0;
            spans.push((leg, ((start * rate).round() as u64).max(1).saturating_sub(first)));
        }
        spans
            .into_iter()
            .flat_map(move |(leg, frames)| (0..frames).map(move |frame| (leg, frame as f64 / rate)))
    }

    /// The caption so many `seconds` into a leg.
    pub fn caption(&self, leg: Leg, seconds: f64) -> Caption {
        let (share, [from, to]) = (leg.share(seconds), [leg.from, leg.to].map(|index| &self.stops[index]));
        let (near, seconds_away) = if share < 0.5 { (from, seconds) } else { (to, leg.seconds - seconds) };
        let fade = CAPTION_SECONDS.min(leg.seconds / 2.0);
        let opacity = if (&from.caption, &from.notes) == (&to.caption, &to.notes) || share >= 1.0 {
            1.0
        } else {
            (1.0 - seconds_away / fade).max(0.0)
        };
        Caption { text: near.caption.clone(), notes: near.notes.clone(), opacity: opacity as f32 }
    }

    /// The edits that give the layers their settings so many `seconds` into a leg.
    pub fn layer_edits(&mut self, engine: &Engine, leg: Leg, seconds: f64) -> Vec<Edit> {
        let named = engine
            .data_layers()
            .filter(|layer| self.stops.iter().any(|stop| stop.layers.contains_key(&layer.name)));
        let edit = |layer: &Layer| {
            let before = self
                .before
                .entry((layer.source, layer.name.clone()))
                .or_insert_with(|| layer.settings.clone());
            let [from, to] =
                [leg.from, leg.to].map(|stop| self.stops[stop].settings_of(&layer.name, before.clone()));
            layer.edit(between(&from, &to, leg.share(seconds), layer))
        };
        named.map(edit).collect()
    }

    /// The edits that give the layers the settings back that they had before the tour.
    pub fn end(self) -> impl Iterator<Item = Edit> {
        self.before.into_iter().map(|((source, layer), settings)| Edit::SetLayer {
            source,
            layer,
            settings: settings.into(),
        })
    }

    /// The names that the stops use, and no layer of the data has.
    pub fn stray_layers(&self, engine: &Engine) -> BTreeSet<&String> {
        let named = self.stops.iter().flat_map(|stop| stop.layers.keys());
        named.filter(|&name| engine.data_layers().all(|layer| layer.name != *name)).collect()
    }
}

impl Leg {
    /// The share of its time that has passed, up to 1.
    fn share(self, seconds: f64) -> f64 {
        if seconds < self.seconds { seconds / self.seconds } else { 1.0 }
    }

    pub fn camera(self, seconds: f64) -> Camera {
        let share = self.share(seconds);
        self.flight.at(share * share * (3.0 - 2.0 * share))
    }
}

/// Ranges that both ends have slide evenly from one to the other. All else changes half way.
fn between(from: &LayerSettings, to: &LayerSettings, share: f64, layer: &Layer) -> LayerSettings {
    let mut now = if share < 0.5 { from.clone() } else { to.clone() };
    let slid = |field: &str, [from, to]: [Option<[f64; 2]>; 2]| {
        let (from, to) = (from?, to?);
        let range = [0, 1].map(|side| {
            Some(from[side] + (to[side] - from[side]) * share)
                .filter(|end| end.is_finite())
                .unwrap_or(to[side])
        });
        // A bound inside one of the column's buckets would have the column read again in every frame.
        (0.0 < share && share < 1.0 && Some(from) != Some(to))
            .then(|| layer.pipeline.column(field).map_or(range, |column| column.snap(range)))
    };
    for (field, restriction) in &mut now.query.keep {
        let ranges = [from, to].map(|settings| settings.query.keep.get(field)?.range);
        restriction.range = slid(field, ranges).or(restriction.range);
    }
    if let Some(time) = &mut now.query.time {
        let windows = [from, to]
            .map(|settings| settings.query.time.as_ref().filter(|other| other.start == time.start)?.window);
        time.window = slid(&time.start, windows).or(time.window);
    }
    now
}
