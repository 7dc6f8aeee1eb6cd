//! How a column's values become colours or sizes. It follows from the whole column, never from what is in view.

use mapsieve_document::{Encoding, Ramp, Restriction, Scale};
use mapsieve_filter::Cells;
use mapsieve_style::Color;

use super::style_code::{CATEGORIES, NO_VALUE};
use super::unit::round_step;
use super::{Axis, Bucket, Column, Unit};

/// Colours that are distinct on a dark map and on a light one. The last is for all other values.
const CATEGORY_COLORS: [u32; CATEGORIES + 1] = [
    0x3d_a5f4, 0xff_9433, 0x4c_c463, 0xf0_4f64, 0xb1_84f5, 0xe6_cb2e, 0x2f_cdc3, 0xf5_8fcd, 0xb0_7a52,
    0xa6_d854, 0x8d_99ab,
];
const NULL_COLOR: Color = Color::hex(0x66_6b73);

#[derive(Clone, Debug, PartialEq)]
enum Mapping {
    Linear([f64; 2]),
    Log([f64; 2]),
    /// The value at which each class but the first starts.
    Classes(Vec<f64>),
    Categories(Vec<String>),
}

/// The values that one entry of a legend stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Class {
    /// From the first up to, but without, the second.
    Between([f64; 2]),
    Named(String),
    Others,
    Null,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub label: String,
    pub class: Class,
    /// Its index in the palette.
    pub index: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Legend {
    pub encoding: Encoding,
    /// The field's name, with the zone of its times.
    pub title: String,
    mapping: Mapping,
    pub entries: Vec<Entry>,
}

impl Legend {
    /// What the `earlier` legend has settled stays, so that colours hold as tiles come and go.
    pub fn new(encoding: &Encoding, column: &Column, earlier: Option<&Self>) -> Self {
        let mapping = match (Mapping::new(encoding, column), earlier.map(|earlier| earlier.mapping.clone())) {
            (Mapping::Categories(fresh), Some(Mapping::Categories(mut names))) => {
                let added: Vec<_> = fresh.into_iter().filter(|name| !names.contains(name)).collect();
                names.extend(added.into_iter().take(CATEGORIES - names.len()));
                Mapping::Categories(names)
            }
            (fresh, None | Some(Mapping::Categories(_))) | (fresh @ Mapping::Categories(_), _) => fresh,
            (fresh, Some(Mapping::Linear([from, to]))) if from >= to => fresh,
            (_, Some(settled)) => settled,
        };
        let title = column.unit.title(&encoding.field);
        let mut legend = Self { encoding: encoding.clone(), title, mapping, entries: Vec::new() };
        legend.entries = match &legend.mapping {
            Mapping::Categories(names) => category_entries(names, column),
            _ => legend.class_entries(column),
        };
        let null = Entry { label: "no value".into(), class: Class::Null, index: NO_VALUE };
        legend.entries.extend((column.buckets[0].count > 0).then_some(null));
        legend
    }

    pub fn has_categories(&self) -> bool {
        matches!(self.mapping, Mapping::Categories(_))
    }

    /// The palette index of each of a column's codes.
    pub fn indices(&self, column: &Column) -> Vec<u8> {
        let index = |bucket: &Bucket| match &self.mapping {
            Mapping::Categories(names) => {
                let category = column.name_of(bucket);
                names.iter().position(|name| Some(name) == category.as_ref()).unwrap_or(CATEGORIES) as u8
            }
            // Unlike the mean, these do not depend on the order in which rows were read.
            mapping => mapping.index(bucket.low.midpoint(bucket.high)),
        };
        [NO_VALUE].into_iter().chain(column.buckets[1..].iter().map(index)).collect()
    }

    /// The palette index of each of some rows.
    pub(super) fn indices_of(&self, cells: &Cells, rows: &[u32]) -> Vec<u8> {
        let rows = rows.iter().map(|&row| row as usize);
        let Mapping::Categories(names) = &self.mapping else {
            let index = |number: Option<f64>| number.map_or(NO_VALUE, |number| self.mapping.index(number));
            return rows.map(|row| index(cells.number(row))).collect();
        };
        let numbers: Vec<_> = names.iter().map(|name| name.parse().ok()).collect();
        let category = |row: usize| match cells.text(row) {
            Some(text) => Some(names.iter().position(|name| name == text)),
            None => cells.number(row).map(|number| numbers.iter().position(|&other| other == Some(number))),
        };
        rows.map(|row| category(row).map_or(NO_VALUE, |found| found.unwrap_or(CATEGORIES) as u8)).collect()
    }

    /// The palette indices of nulls and of other categories, as far as it has no entries for those.
    pub(super) fn unlisted(&self) -> impl Iterator<Item = u8> {
        let others = self.has_categories().then_some((Class::Others, CATEGORIES as u8));
        let is_unlisted = |(class, _): &(Class, u8)| self.entries.iter().all(|entry| entry.class != *class);
        others.into_iter().chain([(Class::Null, NO_VALUE)]).filter(is_unlisted).map(|(_, index)| index)
    }

    pub fn color(&self, index: u8) -> Color {
        if index == NO_VALUE {
            return NULL_COLOR;
        } else if self.has_categories() {
            return Color::hex(CATEGORY_COLORS[usize::from(index).min(CATEGORIES)]);
        }
        // The ends that would vanish in the background are left out.
        let (gradient, from, to) = match self.encoding.ramp {
            Ramp::Plasma => (colorous::PLASMA, 0.14, 0.96),
            Ramp::Viridis => (colorous::VIRIDIS, 0.15, 1.0),
            Ramp::Inferno => (colorous::INFERNO, 0.25, 0.94),
            Ramp::Cividis => (colorous::CIVIDIS, 0.15, 1.0),
            Ramp::Turbo => (colorous::TURBO, 0.08, 0.94),
            Ramp::Diverging => (colorous::RED_YELLOW_BLUE, 0.95, 0.05),
        };
        let color = gradient.eval_continuous(from + (to - from) * f64::from(index) / f64::from(NO_VALUE - 1));
        Color([color.r, color.g, color.b, 255])
    }

    fn class_entries(&self, column: &Column) -> Vec<Entry> {
        let (edges, [from, to]): (Vec<_>, _) = match self.mapping {
            Mapping::Linear(range) => {
                let axis = Axis::new(column.unit, range, 8);
                ((1..axis.bins).map(|edge| axis.edge(edge)).collect(), range)
            }
            Mapping::Log([from, to]) => {
                let mut edges: Vec<_> =
                    (0..7).map(|step| round_step(from * (to / from).powf(f64::from(step) / 7.0))).collect();
                edges.dedup();
                (edges.into_iter().filter(|&edge| from < edge && edge <= to).collect(), [from, to])
            }
            Mapping::Classes(ref edges) => (edges.clone(), [f64::MIN, f64::MAX]),
            Mapping::Categories(_) => return Vec::new(),
        };
        let least_gap = edges.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min);
        let gap = least_gap.unwrap_or(column.range[1] - column.range[0]);
        let label = |edge: f64| {
            column.unit.label(edge, if matches!(column.unit, Unit::Time { .. }) { gap } else { gap / 100.0 })
        };
        let edges = [&[f64::NEG_INFINITY], &edges[..], &[f64::INFINITY]].concat();
        let entry = |pair: &[f64]| Entry {
            label: match (pair[0].is_finite(), pair[1].is_finite()) {
                (false, false) => "any value".into(),
                (false, true) => format!("under {}", label(pair[1])),
                (true, false) => format!("{} and over", label(pair[0])),
                (true, true) => format!("{} to {}", label(pair[0]), label(pair[1])),
            },
            class: Class::Between([pair[0], pair[1]]),
            index: self.mapping.index(pair[0].max(from).midpoint(pair[1].min(to))),
        };
        edges.windows(2).rev().map(entry).collect()
    }

    /// Shows a class that is hidden, or hides one that is shown.
    pub fn toggle(&self, class: &Class, restriction: &mut Restriction) {
        let show = !class.is_shown(restriction);
        match (class, &self.mapping) {
            (Class::Null, _) => restriction.hide_null = !show,
            (Class::Between(_), _) if show => {
                restriction.without.retain(|range| Class::Between(*range) != *class);
            }
            (Class::Between(range), _) => restriction.without.push(*range),
            (_, Mapping::Categories(names)) => {
                let is_shown = |other: Class| other.is_shown(restriction) != (other == *class);
                let (shown, hidden) =
                    names.iter().cloned().partition(|name| is_shown(Class::Named(name.clone())));
                (restriction.only, restriction.except) =
                    if is_shown(Class::Others) { (None, hidden) } else { (Some(shown), [].into()) };
            }
            _ => {}
        }
    }
}

impl Class {
    pub fn is_shown(&self, restriction: &Restriction) -> bool {
        match self {
            Self::Between(range) => !restriction.without.contains(range),
            Self::Named(name) => restriction.keeps_name(Some(name)),
            Self::Others => restriction.keeps_name(None),
            Self::Null => !restriction.hide_null,
        }
    }
}

fn category_entries(names: &[String], column: &Column) -> Vec<Entry> {
    let label = |name: &String| match name.parse() {
        Ok(number) if matches!(column.unit, Unit::Time { .. }) => column.unit.label(number, 1.0),
        _ => name.clone(),
    };
    let mut entries: Vec<_> = (0..)
        .zip(names)
        .map(|(index, name)| Entry { label: label(name), class: Class::Named(name.clone()), index })
        .collect();
    let is_other = |bucket| column.name_of(bucket).is_none_or(|name| !names.contains(&name));
    let others = Entry { label: "others".into(), class: Class::Others, index: CATEGORIES as u8 };
    entries.extend(column.filled().any(is_other).then_some(others));
    entries
}

/// The edges of quantile classes. Each class takes an even share of what those before it have left, so that one
/// very common value takes only one class.
fn quantile_edges(buckets: &[&Bucket]) -> Vec<f64> {
    const CLASSES: u64 = 7;
    let (mut edges, mut taken, mut left) =
        (Vec::new(), 0, buckets.iter().map(|bucket| bucket.count).sum::<u64>());
    for bucket in buckets {
        if taken > 0 && taken * (CLASSES - edges.len() as u64) >= left {
            edges.push(bucket.low);
            left -= std::mem::take(&mut taken);
        }
        taken += bucket.count;
    }
    edges
}

impl Mapping {
    fn new(encoding: &Encoding, column: &Column) -> Self {
        let mut filled: Vec<_> = column.filled().collect();
        let is_few =
            column.unit == Unit::Whole && filled.len() <= CATEGORIES && encoding.scale == Scale::Auto;
        let least_positive =
            filled.iter().map(|bucket| bucket.low).find(|&low| low > 0.0).unwrap_or(f64::INFINITY);
        let classes = |edges: &mut dyn Iterator<Item = f64>| {
            let mut edges: Vec<_> = edges.filter(|edge| edge.is_finite()).collect();
            edges.sort_by(f64::total_cmp);
            edges.dedup();
            Self::Classes(edges)
        };
        match encoding.scale {
            _ if column.unit != Unit::Text && !encoding.breaks.is_empty() => {
                classes(&mut encoding.breaks.iter().copied())
            }
            scale
                if column.unit == Unit::Text || (column.is_exact && (is_few || scale == Scale::Category)) =>
            {
                filled.sort_by_key(|bucket| !bucket.count);
                filled.retain(|bucket| column.unit != Unit::Text || bucket.name.is_some());
                filled.truncate(CATEGORIES);
                // Numbers in their order, and text by its count.
                filled.sort_by(|a, b| a.low.total_cmp(&b.low));
                Self::Categories(filled.into_iter().filter_map(|bucket| column.name_of(bucket)).collect())
            }
            // Long tails are what a logarithm is for, so they are no outliers here.
            Scale::Log if least_positive < column.percentiles[100] => {
                Self::Log([least_positive, column.percentiles[100]])
            }
            Scale::Quantile | Scale::Category => classes(&mut quantile_edges(&filled).into_iter()),
            _ => Self::Linear(column.range),
        }
    }

    #[inline]
    fn index(&self, value: f64) -> u8 {
        let share = match *self {
            Self::Linear([from, to]) => (value - from) / (to - from),
            Self::Log([from, to]) => (value.max(from) / from).ln() / (to / from).ln(),
            Self::Classes(ref edges) => {
                edges.partition_point(|&edge| edge <= value) as f64 / edges.len() as f64
            }
            Self::Categories(_) => 0.0,
        };
        (if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) } * f64::from(NO_VALUE - 1) + 0.5) as u8
    }
}
