//! How a column's values become colours or sizes. It follows from the whole column, never from what is in view.

use super::{FeatureIndex, FilterSet};
use mapsieve_core::Shared;
use mapsieve_document::{Encoding, Restriction, Scale};
use mapsieve_filter::Cells;
use mapsieve_style::Color;
use rayon::prelude::*;

use super::ramp::{CATEGORY_COLORS, ramp_color};
use super::style_code::{CATEGORIES, MAX_CATEGORIES, NO_VALUE};
use super::unit::round_step;
use super::{Axis, Bucket, Column, Unit, class_breaks};

/// The number of classes, unless the user asks for another.
pub const CLASSES: usize = 7;
const MAX_CLASSES: usize = MAX_CATEGORIES;

const OTHERS_COLOR: Color = Color::hex(0x8d_99ab);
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
    pub(super) unit: Unit,
    /// The least distance between two edges of its classes.
    pub(super) gap: f64,
    /// Whether its numbers could be years, whose digits are not grouped.
    pub(super) has_years: bool,
}

fn categories_of(encoding: &Encoding) -> usize {
    encoding.classes.map_or(CATEGORIES, |count| usize::from(count).clamp(1, MAX_CATEGORIES))
}

impl Legend {
    /// What the `earlier` legend has settled stays, so that colours hold as tiles come and go.
    pub fn new(encoding: &Encoding, column: &Column, earlier: Option<&Self>) -> Self {
        let mapping = match (Mapping::new(encoding, column), earlier.map(|earlier| earlier.mapping.clone())) {
            (Mapping::Categories(fresh), Some(Mapping::Categories(mut names))) => {
                let added: Vec<_> = fresh.into_iter().filter(|name| !names.contains(name)).collect();
                names.extend(added.into_iter().take(categories_of(encoding).saturating_sub(names.len())));
                Mapping::Categories(names)
            }
            (fresh, None | Some(Mapping::Categories(_))) | (fresh @ Mapping::Categories(_), _) => fresh,
            (fresh, Some(Mapping::Linear([from, to]))) if from >= to => fresh,
            (_, Some(settled)) => settled,
        };
        Self::with_mapping(encoding, column, mapping)
    }

    /// A linear scale from the least value to the greatest, for fields whose outliers matter most.
    pub fn with_outliers(encoding: &Encoding, column: &Column) -> Self {
        let ends = column.percentiles.first().zip(column.percentiles.last());
        Self::with_mapping(
            encoding,
            column,
            Mapping::Linear(ends.map_or(column.range, |(&least, &most)| [least, most])),
        )
    }

    fn with_mapping(encoding: &Encoding, column: &Column, mapping: Mapping) -> Self {
        let title = column.unit.title(&encoding.field);
        let mut legend = Self {
            encoding: encoding.clone(),
            title,
            mapping,
            entries: Vec::new(),
            unit: column.unit,
            gap: 0.0,
            has_years: column.range[0] >= 1000.0 && column.range[1] <= 2200.0,
        };
        let least_gap = legend.edges().windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min);
        legend.gap = least_gap.unwrap_or(column.range[1] - column.range[0]);
        legend.entries = match &legend.mapping {
            Mapping::Categories(names) => category_entries(names, column, legend.categories()),
            _ => legend.class_entries(),
        };
        legend
            .entries
            .extend((column.buckets[0].count > 0).then_some(Entry { class: Class::Null, index: NO_VALUE }));
        legend
    }

    /// How many categories may have a colour of their own. That is also the index of all others.
    pub fn categories(&self) -> usize {
        categories_of(&self.encoding)
    }

    pub fn has_categories(&self) -> bool {
        matches!(self.mapping, Mapping::Categories(_))
    }

    /// The palette index of each of a column's codes.
    pub fn indices(&self, column: &Column) -> Vec<u8> {
        let index = |bucket: &Bucket| match &self.mapping {
            Mapping::Categories(names) => {
                let category = column.name_of(bucket);
                names.iter().position(|name| Some(name) == category.as_ref()).unwrap_or(self.categories())
                    as u8
            }
            // Unlike the mean, these do not depend on the order in which rows were read.
            mapping => mapping.index(bucket.low.midpoint(bucket.high)),
        };
        [NO_VALUE].into_iter().chain(column.buckets[1..].iter().map(index)).collect()
    }

    /// For each of its entries, whether any feature of that class passes some filters.
    pub fn classes_left(
        &self,
        index: &FeatureIndex,
        column: &Shared<Column>,
        filters: &FilterSet,
    ) -> Vec<bool> {
        let all = index.everything();
        let counts = filters.chart(column, (0..index.items()).into_par_iter().filter(|&item| all.get(item)));
        let codes = column.buckets.iter().zip(self.indices(column)).zip(counts);
        let left: Vec<_> = codes.filter_map(|(code, count)| (count > 0).then_some(code)).collect();
        let holds = |entry: &Entry, &(bucket, index): &(&Bucket, u8)| match entry.class {
            // On a continuous scale, an entry has the colour of only one of its values.
            Class::Between([from, to]) => index != NO_VALUE && bucket.high >= from && bucket.low < to,
            _ => index == entry.index,
        };
        self.entries.iter().map(|entry| left.iter().any(|code| holds(entry, code))).collect()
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
        rows.map(|row| category(row).map_or(NO_VALUE, |found| found.unwrap_or(self.categories()) as u8))
            .collect()
    }

    /// The palette indices of nulls and of other categories, as far as it has no entries for those.
    pub(super) fn unlisted(&self) -> impl Iterator<Item = u8> {
        let others = self.has_categories().then_some((Class::Others, self.categories() as u8));
        let is_unlisted = |(class, _): &(Class, u8)| self.entries.iter().all(|entry| entry.class != *class);
        others.into_iter().chain([(Class::Null, NO_VALUE)]).filter(is_unlisted).map(|(_, index)| index)
    }

    pub fn color(&self, index: u8) -> Color {
        if index == NO_VALUE {
            return NULL_COLOR;
        }
        if let Mapping::Categories(names) = &self.mapping {
            let index = usize::from(index);
            let chosen = names.get(index).and_then(|name| self.encoding.colors.get(name)).copied();
            return chosen.unwrap_or(if index < self.categories() {
                Color::hex(CATEGORY_COLORS[index])
            } else {
                OTHERS_COLOR
            });
        }
        let share = f64::from(index) / f64::from(NO_VALUE - 1);
        ramp_color(self.encoding.ramp, if self.encoding.reversed { 1.0 - share } else { share })
    }

    /// The values at which one entry gives way to the next. Those of a continuous scale are round.
    pub fn edges(&self) -> Vec<f64> {
        match self.mapping {
            Mapping::Linear(range) => {
                let axis = Axis::new(self.unit, range, 8);
                (1..axis.bins).map(|edge| axis.edge(edge)).collect()
            }
            Mapping::Log([from, to]) => {
                let mut edges: Vec<_> =
                    (0..7).map(|step| round_step(from * (to / from).powf(f64::from(step) / 7.0))).collect();
                edges.dedup();
                edges.into_iter().filter(|&edge| from < edge && edge <= to).collect()
            }
            Mapping::Classes(ref edges) => edges.clone(),
            Mapping::Categories(_) => Vec::new(),
        }
    }

    /// For a continuous scale: its ends and some round values, each after its share of the way.
    pub fn ticks(&self) -> Option<Vec<(f32, f64)>> {
        let (Mapping::Linear([from, to]) | Mapping::Log([from, to])) = self.mapping else { return None };
        let mut ticks = vec![(0.0, from)];
        for edge in self.edges() {
            let share = f32::from(self.mapping.index(edge)) / f32::from(NO_VALUE - 1);
            // Labels must not crowd each other.
            ticks.extend((ticks[ticks.len() - 1].0 + 0.17..=0.83).contains(&share).then_some((share, edge)));
        }
        ticks.push((1.0, to));
        (from < to).then_some(ticks)
    }

    fn class_entries(&self) -> Vec<Entry> {
        let [from, to] = match self.mapping {
            Mapping::Linear(range) | Mapping::Log(range) => range,
            _ => [f64::MIN, f64::MAX],
        };
        let edges = [&[f64::NEG_INFINITY], &self.edges()[..], &[f64::INFINITY]].concat();
        let entry = |pair: &[f64]| Entry {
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

fn category_entries(names: &[String], column: &Column, others: usize) -> Vec<Entry> {
    let mut entries: Vec<_> =
        (0..).zip(names).map(|(index, name)| Entry { class: Class::Named(name.clone()), index }).collect();
    let is_other = |bucket| column.name_of(bucket).is_none_or(|name| !names.contains(&name));
    entries
        .extend(column.filled().any(is_other).then_some(Entry { class: Class::Others, index: others as u8 }));
    entries
}

impl Mapping {
    fn new(encoding: &Encoding, column: &Column) -> Self {
        let mut filled: Vec<_> = column.filled().collect();
        let is_few = column.unit == Unit::Whole
            && filled.len() <= categories_of(encoding).max(CATEGORIES)
            && encoding.scale == Scale::Auto;
        let least_positive =
            filled.iter().map(|bucket| bucket.low).find(|&low| low > 0.0).unwrap_or(f64::INFINITY);
        let classes = |edges: &mut dyn Iterator<Item = f64>| {
            let mut edges: Vec<_> = edges.filter(|edge| edge.is_finite()).collect();
            edges.sort_by(f64::total_cmp);
            edges.dedup();
            Self::Classes(edges)
        };
        let count = encoding.classes.map_or(CLASSES, |count| usize::from(count).clamp(1, MAX_CLASSES));
        match encoding.scale {
            _ if column.unit != Unit::Text && !encoding.breaks.is_empty() => {
                classes(&mut encoding.breaks.iter().copied())
            }
            scale
                if column.unit == Unit::Text || (column.is_exact && (is_few || scale == Scale::Category)) =>
            {
                filled.sort_by_key(|bucket| !bucket.count);
                filled.retain(|bucket| column.unit != Unit::Text || bucket.name.is_some());
                filled.truncate(categories_of(encoding));
                // Numbers in their order, and text by its count.
                filled.sort_by(|a, b| a.low.total_cmp(&b.low));
                Self::Categories(filled.into_iter().filter_map(|bucket| column.name_of(bucket)).collect())
            }
            // Long tails are what a logarithm is for, so they are no outliers here.
            Scale::Log if least_positive < column.percentiles[100] => {
                Self::Log([least_positive, column.percentiles[100]])
            }
            Scale::Quantile | Scale::Category => {
                classes(&mut class_breaks::quantiles(&filled, count).into_iter())
            }
            Scale::Natural => classes(&mut class_breaks::natural(&filled, count).into_iter()),
            Scale::Equal => classes(&mut class_breaks::equal(column.range, count).into_iter()),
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
