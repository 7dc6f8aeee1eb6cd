//! What the user has asked of a layer. Projects store it as it is declared here.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec2;
use mapsieve_core::Shared;
use mapsieve_geo::{LonLat, WORLD, shift_to_first_copy};
use serde::{Deserialize, Serialize};

use crate::cells::CellSettings;
use crate::encoding::Encoding;
use crate::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LayerQuery {
    /// An SQL predicate.
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub filter: String,
    /// The fields that have statistics.
    #[serde(skip_serializing_if = "is_default")]
    pub charts: Vec<String>,
    /// Colours points by the fields `red`, `green` and `blue`, in place of `color_by` and `size_by`.
    #[serde(skip_serializing_if = "is_default")]
    pub true_color: bool,
    pub selection: Option<Shared<Outline>>,
    pub color_by: Option<Encoding>,
    pub size_by: Option<Encoding>,
    pub height_by: Option<Heights>,
    pub label_by: Option<String>,
    pub time: Option<Timeline>,
    pub areas: Option<Areas>,
    #[serde(skip_serializing_if = "is_default")]
    pub cells: CellSettings,
    /// How far a point's heat reaches in a heatmap, in logical pixels.
    pub heat_radius: Option<f64>,
    pub flows: Option<Flows>,
    /// It needs `time`, and gives way to `flows`.
    pub tracks: Option<Tracks>,
    /// What histograms and legends keep of each field, by its name.
    #[serde(skip_serializing_if = "is_default")]
    pub keep: BTreeMap<String, Restriction>,
}

impl LayerQuery {
    pub const HEAT_RADII: std::ops::RangeInclusive<f64> = 4.0..=200.0;

    /// The radius of a heatmap. A stored one that is out of range counts as the usual one.
    pub fn heat_radius(&self) -> f64 {
        self.heat_radius.filter(|radius| Self::HEAT_RADII.contains(radius)).unwrap_or(30.0)
    }

    /// Whether a line runs from each point.
    pub fn has_links(&self) -> bool {
        self.link_field().is_some()
    }

    /// The first field that those lines follow from.
    pub fn link_field(&self) -> Option<&str> {
        self.flows.as_ref().map(|flows| &*flows.to_x).or(self.tracks.as_ref().map(|tracks| &*tracks.by))
    }

    /// The restrictions on single fields, the time window included, each after its field's name.
    pub fn restrictions(&self) -> Vec<(&str, Restriction)> {
        let mut all: Vec<_> =
            self.keep.iter().map(|(field, restriction)| (field.as_str(), restriction.clone())).collect();
        if let Some(Timeline { start, end, window: Some([from, to]) }) = &self.time {
            let within = |from, to| Restriction { range: Some([from, to]), ..Default::default() };
            all.push((start, within(if end.is_some() { f64::NEG_INFINITY } else { *from }, *to)));
            // What has no end is still going on.
            let ended = Restriction { without: vec![[f64::NEG_INFINITY, *from]], ..Default::default() };
            all.extend(end.as_deref().map(|end| (end, ended)));
        }
        all.retain(|(_, restriction)| !is_default(restriction));
        all
    }

    /// The fields that it names, except in the typed filter.
    pub fn fields(&self) -> impl Iterator<Item = &String> {
        let encoded = self.color_by.iter().chain(&self.size_by).map(|by| &by.field);
        let timed = self.time.iter().flat_map(|time| [&time.start].into_iter().chain(&time.end));
        let linked = self.flows.iter().flat_map(|flows| [&flows.to_x, &flows.to_y]);
        let linked = linked.chain(self.tracks.iter().map(|tracks| &tracks.by));
        let encoded = encoded.chain(self.height_by.iter().map(|by| &by.field));
        encoded.chain(timed).chain(linked).chain(&self.label_by).chain(&self.charts).chain(self.keep.keys())
    }

    pub fn is_filtered(&self) -> bool {
        !self.filter.trim().is_empty() || !self.restrictions().is_empty()
    }

    /// Whether a field gives colours, sizes or heights.
    pub fn is_encoded(&self) -> bool {
        self.true_color || self.color_by.is_some() || self.size_by.is_some() || self.height_by.is_some()
    }

    pub fn clear_filters(&mut self) {
        (self.filter, self.keep) = Default::default();
        self.time.iter_mut().for_each(|time| time.window = None);
    }

    /// Removes every use of a field, except in the typed filter.
    pub fn forget(&mut self, field: &str) {
        self.charts.retain(|charted| charted != field);
        self.keep.remove(field);
        self.color_by.take_if(|by| by.field == field);
        self.size_by.take_if(|by| by.field == field);
        self.height_by.take_if(|by| by.field == field);
        self.label_by.take_if(|by| by == field);
        self.flows.take_if(|flows| flows.to_x == field || flows.to_y == field);
        self.tracks.take_if(|tracks| tracks.by == field);
        self.time.take_if(|time| time.start == field || time.end.as_deref() == Some(field));
    }

    /// Takes on the parts of `asked` that the command line can set.
    pub(crate) fn overlay(&mut self, asked: &Self) {
        let Self {
            filter,
            color_by,
            size_by,
            height_by,
            label_by,
            time,
            true_color,
            cells,
            heat_radius,
            flows,
            tracks,
            ..
        } = asked.clone();
        self.filter = if filter.is_empty() { std::mem::take(&mut self.filter) } else { filter };
        self.true_color = true_color || (self.true_color && color_by.is_none());
        self.color_by = color_by.or(self.color_by.take());
        self.size_by = size_by.or(self.size_by.take());
        self.height_by = height_by.or(self.height_by.take());
        self.label_by = label_by.or(self.label_by.take());
        self.time = time.or(self.time.take());
        self.cells = if is_default(&cells) { std::mem::take(&mut self.cells) } else { cells };
        self.heat_radius = heat_radius.or(self.heat_radius);
        if asked.has_links() {
            (self.flows, self.tracks) = (flows, tracks);
        }
    }

    /// Changes the restriction on a field, and removes it if it ends up empty.
    pub fn restrict(&mut self, field: &str, change: impl FnOnce(&mut Restriction)) {
        change(self.keep.entry(field.into()).or_default());
        self.keep.retain(|_, restriction| !is_default(restriction));
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timeline {
    pub start: String,
    pub end: Option<String>,
    /// The times that are shown, both ends included: in seconds since 1970 or, for a field of numbers, in its own unit.
    pub window: Option<[f64; 2]>,
}

/// Extrudes polygons and cells, and makes points a cloud.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Heights {
    pub field: String,
    /// The metres to a unit of the field. By default that is 1, or for cells what suits their size.
    pub scale: Option<f64>,
}

impl Heights {
    /// The field that stands for the number of points in a cell.
    pub const COUNT: &str = "count";
    pub const SCALES: std::ops::RangeInclusive<f64> = 1e-9..=1e9;

    /// A stored scale that is out of range counts as none.
    pub fn scale(&self) -> Option<f64> {
        self.scale.filter(|scale| Self::SCALES.contains(scale))
    }
}

/// Makes each point the origin of a flow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flows {
    /// The fields with the coordinates of the destination, in the layer's CRS.
    pub to_x: String,
    pub to_y: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub select: Ends,
}

/// The flows that an area selects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Ends {
    /// The flows that leave the area or reach it.
    #[default]
    Both,
    /// The flows that start in the area.
    Leaving,
    /// The flows that end in the area.
    Reaching,
}

/// Joins the points that share an id, in the order of their times.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tracks {
    pub by: String,
    /// A longer time between two fixes breaks a track. It has the unit of a [`Timeline`]'s window.
    pub gap: Option<f64>,
}

/// Gives a layer of polygons a field that sums up what another layer has in each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Areas {
    pub layer: String,
    /// The field to average, or else the one to add up. Without either, features are counted.
    pub mean: Option<String>,
    pub sum: Option<String>,
}

impl Areas {
    pub fn field(&self) -> String {
        match (&self.mean, &self.sum) {
            (Some(field), _) => format!("mean {field} of {}", self.layer),
            (None, Some(field)) => format!("sum {field} of {}", self.layer),
            (None, None) => format!("count of {}", self.layer),
        }
    }
}

/// What a histogram or a legend has left of one field. A category of numbers is named by its digits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Restriction {
    /// The numbers that are kept, both ends included.
    pub range: Option<[f64; 2]>,
    /// Ranges that are left out, each from its first number up to, but without, its second.
    #[serde(skip_serializing_if = "is_default")]
    pub without: Vec<[f64; 2]>,
    pub only: Option<BTreeSet<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub except: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hide_null: bool,
}

impl Restriction {
    /// Keeps only this name or, if some have been picked already, adds it or takes it away.
    pub fn pick(&mut self, name: &str) {
        let only = self.only.get_or_insert_default();
        if !only.remove(name) {
            only.insert(name.into());
        }
        self.except.remove(name);
        self.only.take_if(|only| only.is_empty());
    }

    pub fn keeps_null(&self) -> bool {
        self.range.is_none() && !self.hide_null
    }

    /// Whether a category passes. `None` stands for those that the restriction does not name.
    pub fn keeps_name(&self, name: Option<&str>) -> bool {
        let among = |names: &BTreeSet<String>| name.is_some_and(|name| names.contains(name));
        self.only.as_ref().is_none_or(among) && !among(&self.except)
    }

    pub fn keeps_number(&self, number: f64) -> bool {
        self.range.is_none_or(|[from, to]| from <= number && number <= to)
            && !self.without.iter().any(|&[from, to]| from <= number && (number < to || to == f64::INFINITY))
            && ((self.only.is_none() && self.except.is_empty()) || self.keeps_name(Some(&number.to_string())))
    }
}

/// The polygons of a selection. Each is a list of rings, and each ring a list of longitudes and latitudes.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline(pub Vec<Vec<Vec<[f64; 2]>>>);

impl Outline {
    /// The outline of a ring of world coordinates, which may lie in any copy of the world.
    pub fn drawn(ring: &[DVec2]) -> Self {
        let (west, east) =
            ring.iter().fold((f64::MAX, f64::MIN), |(west, east), at| (west.min(at.x), east.max(at.x)));
        let shift = DVec2::X * shift_to_first_copy(west.midpoint(east));
        // In short steps, which neither go the other way round the world nor bend away from the screen's line.
        let steps = |(&from, &to): (&DVec2, &DVec2)| {
            let count = ((to - from).abs() / DVec2::new(WORLD / 4.0, WORLD))
                .max_element()
                .max((to - from).abs().min_element() * 256.0 / WORLD);
            let count = count.ceil().max(1.0);
            (0..count as u32)
                .map(move |step| LonLat::from_world(from + (to - from) * (f64::from(step) / count) + shift))
        };
        let places = ring.iter().zip(ring.iter().cycle().skip(1)).flat_map(steps);
        Self(vec![vec![places.map(|at| [at.lon, at.lat]).collect()]])
    }

    pub fn rectangle(a: DVec2, b: DVec2) -> Self {
        Self::drawn(&[a, a.with_x(b.x), b, b.with_x(a.x)])
    }
}
