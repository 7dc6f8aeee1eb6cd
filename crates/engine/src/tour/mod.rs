//! Flying from stop to stop. What the map shows follows from the time alone, so a film is the same in every run.

mod stop;

use std::collections::BTreeMap;

pub use self::stop::{Seconds, Stop};
use mapsieve_geo::{Camera, Flight};

use super::{Layer, LayerSettings, Map, Role};

/// Lengths of a [`Flight`] that pass in a second, unless its stop says how long it takes.
const PACE: f64 = 1.1;
const FLIGHT_SECONDS: [f64; 2] = [1.5, 9.0];

/// A caption fades out at the start of a flight, and the next fades in at its end.
const CAPTION_SECONDS: f64 = 0.4;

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
    /// The settings that the layers had before it, by the names of the source and the layer.
    before: BTreeMap<(String, String), LayerSettings>,
}

impl Tour {
    /// `None` without stops.
    pub fn new(stops: Vec<Stop>) -> Option<Self> {
        (!stops.is_empty()).then(|| Self { stops, before: BTreeMap::new() })
    }

    /// The camera may have been moved since the stop `from`.
    pub fn leg(&self, camera: Camera, from: usize, to: usize) -> Leg {
        let flight = Flight::new(camera, self.stops[to].camera());
        let given = self.stops[from.max(to)].fly.filter(|_| from.abs_diff(to) == 1);
        let seconds =
            given.map_or((flight.length() / PACE).clamp(FLIGHT_SECONDS[0], FLIGHT_SECONDS[1]), |own| own.0);
        Leg { from, to, flight, seconds }
    }

    /// One that takes no time.
    pub fn jump(&self, to: usize) -> Leg {
        Leg { seconds: 0.0, ..self.leg(self.stops[to].camera(), to, to) }
    }

    /// Each with the seconds of its flight and its stay.
    fn legs(&self) -> impl Iterator<Item = (Leg, f64)> {
        let flown = (1..self.stops.len()).map(|to| self.leg(self.stops[to - 1].camera(), to - 1, to));
        [self.jump(0)].into_iter().chain(flown).map(|leg| (leg, leg.seconds + self.stops[leg.to].hold.0))
    }

    /// For each frame of a film, its leg and the seconds since that started.
    pub fn frames(&self, per_second: u32) -> impl Iterator<Item = (Leg, f64)> + Clone + use<> {
        let (mut spans, mut start, rate) = (Vec::new(), 0.0, f64::from(per_second));
        for (leg, seconds) in self.legs() {
            let first = (start * rate).round() as u64;
            start += seconds;
            spans.push((leg, ((start * rate).round() as u64).max(1).saturating_sub(first)));
        }
        spans
            .into_iter()
            .flat_map(move |(leg, frames)| (0..frames).map(move |frame| (leg, frame as f64 / rate)))
    }

    /// Sets the camera, the filters and the caption for so many `seconds` into a leg.
    pub fn pose(&mut self, map: &mut Map, leg: Leg, seconds: f64) {
        let share = leg.share(seconds);
        (map.camera, map.framing) = (leg.camera(seconds), None);
        let [from, to] = [leg.from, leg.to].map(|index| &self.stops[index]);
        let (near, edge) = if share < 0.5 { (from, seconds) } else { (to, leg.seconds - seconds) };
        let fade = CAPTION_SECONDS.min(leg.seconds / 2.0);
        let opacity =
            if from.caption == to.caption || share >= 1.0 { 1.0 } else { (1.0 - edge / fade).max(0.0) };
        map.decorations.caption = (near.caption.clone(), opacity as f32);
        for source in map.sources.iter_mut().filter(|source| source.role == Role::Data) {
            let named = source
                .layers
                .iter_mut()
                .filter(|own| self.stops.iter().any(|stop| stop.layers.contains_key(own.0)));
            for (name, layer) in named {
                let before = self
                    .before
                    .entry((source.name.to_string(), name.clone()))
                    .or_insert_with(|| layer.settings());
                let at = |stop: &Stop| {
                    stop.layers.get(name).map_or(before.clone(), |own| own.over(before.clone()))
                };
                layer.apply(between([at(from), at(to)], share, layer));
            }
        }
    }

    /// Gives the layers their own settings back.
    pub fn end(self, map: &mut Map) {
        for ((title, name), settings) in self.before {
            let source = map.sources.iter_mut().find(|source| source.name.to_string() == title);
            if let Some(layer) = source.and_then(|source| source.layers.get_mut(&name)) {
                layer.apply(settings);
            }
        }
        map.decorations.caption = Default::default();
    }

    /// Names that its stops use, and no layer of the data has.
    pub fn stray_layers(&self, map: &Map) -> std::collections::BTreeSet<&String> {
        let named = self.stops.iter().flat_map(|stop| stop.layers.keys());
        named.filter(|name| map.data_layers().all(|own| own.0 != *name)).collect()
    }
}

impl Leg {
    /// Of its time, up to 1.
    fn share(self, seconds: f64) -> f64 {
        if seconds < self.seconds { seconds / self.seconds } else { 1.0 }
    }

    pub fn camera(self, seconds: f64) -> Camera {
        let share = self.share(seconds);
        self.flight.at(share * share * (3.0 - 2.0 * share))
    }
}

/// Ranges that both ends have slide evenly from one to the other. All else changes half way.
fn between([from, to]: [LayerSettings; 2], share: f64, layer: &Layer) -> LayerSettings {
    let mut now = if share < 0.5 { from.clone() } else { to.clone() };
    let slid = |field: &str, ranges: [Option<[f64; 2]>; 2]| {
        let [from, to] = [ranges[0]?, ranges[1]?];
        let end =
            |side: usize| Some(from[side] + (to[side] - from[side]) * share).filter(|own| own.is_finite());
        let range = [end(0).unwrap_or(to[0]), end(1).unwrap_or(to[1])];
        // A range that parts one of the column's codes would have it read again in every frame.
        (0.0 < share && share < 1.0 && ranges[0] != ranges[1])
            .then(|| layer.pipeline.column(field).map_or(range, |own| own.snap(range)))
    };
    for (field, restriction) in &mut now.explore.keep {
        let ranges = [&from, &to].map(|own| own.explore.keep.get(field)?.range);
        restriction.range = slid(field, ranges).or(restriction.range);
    }
    if let Some(time) = &mut now.explore.time {
        let windows =
            [&from, &to].map(|own| own.explore.time.as_ref().filter(|own| own.start == time.start)?.window);
        time.window = slid(&time.start, windows).or(time.window);
    }
    now
}
