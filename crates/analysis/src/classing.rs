//! What the rules of a style make of a file's rows.

use std::collections::{BTreeMap, BTreeSet};

use arrow_schema::DataType;
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_filter as filter;
use mapsieve_filter::Cells;
use mapsieve_formats::attributes::{as_text, value_type};
use mapsieve_formats::{Shape, ShapeType};
use mapsieve_mesh::Kind;
use mapsieve_style::{Classes, Classifier, FeatureContext, Property, Rule, Style, Value};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::row_source::RowBatch;
use super::{FeatureIndex, ScanRequest};

/// The columns that fill the fields of a style.
#[derive(Clone, Default)]
pub struct FieldBinding {
    pub columns: Vec<usize>,
    /// For each column, its place among the style's fields.
    pub slots: Vec<usize>,
}

impl FieldBinding {
    /// Calls `visit` for each of `places` in the stretch.
    pub(super) fn each_row(
        &self,
        batch: &RowBatch<'_>,
        places: impl Iterator<Item = usize>,
        zoom: f64,
        mut visit: impl FnMut(usize, &FeatureContext<'_>),
    ) -> Result<()> {
        let cells = |column| match Cells::of(column)? {
            Cells::Times(..) => as_text(column).map(Cells::Texts),
            cells => Ok(cells),
        };
        let columns = batch.columns.iter().map(cells).collect::<Result<Vec<_>>>()?;
        let mut fields = vec![Value::Null; self.slots.iter().max().map_or(0, |last| last + 1)];
        for place in places {
            for ((cells, column), &slot) in columns.iter().zip(batch.columns).zip(&self.slots) {
                fields[slot] = match cells.get(place) {
                    filter::Value::Bool(truth) => Value::Bool(truth),
                    filter::Value::Text(text) => (*text).into(),
                    // By way of its digits, so that 4.1 is not shown or compared as 4.099999904632568.
                    filter::Value::Float(number) if *value_type(column.data_type()) == DataType::Float32 => {
                        Value::Number((number as f32).to_string().parse().unwrap_or(number))
                    }
                    other => other.number().map_or(Value::Null, Value::Number),
                };
            }
            // Synthetic points come without their geometry.
            let kind = if place < batch.geometries.len() {
                batch.geometries.shape(place).and_then(kind_of)
            } else {
                Some(Kind::Marker)
            };
            visit(place, &FeatureContext { zoom, fields: &fields, kind, id: None });
        }
        Ok(())
    }
}

/// `None` for a collection.
fn kind_of(shape: Shape<'_>) -> Option<Kind> {
    match shape.kind() {
        ShapeType::Point | ShapeType::MultiPoint => Some(Kind::Marker),
        ShapeType::LineString | ShapeType::MultiLineString => Some(Kind::Line),
        ShapeType::Polygon | ShapeType::MultiPolygon => Some(Kind::Fill),
        ShapeType::GeometryCollection => None,
    }
}

pub struct RowClasses {
    pub by_row: Classes,
    pub by_shape: Classes,
    /// By row, if the rule has a sort key.
    pub priorities: Vec<f32>,
}

pub struct RuleClasses {
    /// By the rule's place in its style.
    pub rules: BTreeMap<usize, RowClasses>,
    pub binding: FieldBinding,
    /// Fields that the rules read, and the layer lacks.
    pub missing: Vec<String>,
}

/// One rule over one stretch of rows.
#[derive(Default)]
struct Sorted {
    classifier: Classifier,
    numbers: Vec<u32>,
    priorities: Vec<f32>,
}

impl Sorted {
    fn add(&mut self, rule: &Rule, facts: &FeatureContext<'_>) {
        self.numbers.push(self.classifier.number(rule, facts));
        if rule.has(Property::SortKey) {
            self.priorities.push(rule.value(Property::SortKey, facts).number().unwrap_or(0.0) as f32);
        }
    }

    fn append(&mut self, first_row: usize, mut other: Self) {
        self.classifier.absorb(other.classifier, &mut other.numbers);
        self.numbers.resize(first_row, 0);
        self.numbers.extend(other.numbers);
        if !other.priorities.is_empty() {
            self.priorities.resize(first_row, 0.0);
            self.priorities.extend(other.priorities);
        }
    }
}

impl FeatureIndex {
    pub fn classify(
        &self,
        style: &Style,
        rules: &[usize],
        zoom: f64,
        progress: &Progress,
    ) -> Result<RuleClasses> {
        let (mut binding, mut missing) = (FieldBinding::default(), Vec::new());
        for slot in rules.iter().flat_map(|&rule| style.rules[rule].fields()).collect::<BTreeSet<_>>() {
            match self.row_source.schema()?.index_of(&style.fields[slot]) {
                Ok(column) => {
                    binding.columns.push(column);
                    binding.slots.push(slot);
                }
                Err(_) => missing.push(style.fields[slot].clone()),
            }
        }
        let is_uniform =
            |&rule: &usize| style.rules[rule].is_uniform() && !style.rules[rule].has(Property::SortKey);
        let (uniform, varying): (Vec<_>, Vec<_>) = rules.iter().copied().partition(is_uniform);
        let alike = |rule: usize| {
            let classes = Classes::uniform(&style.rules[rule], zoom);
            (rule, RowClasses { by_row: classes.clone(), by_shape: classes, priorities: Vec::new() })
        };
        let mut all: BTreeMap<_, _> = uniform.into_iter().map(alike).collect();
        if !varying.is_empty() {
            let rules: Vec<_> = varying.iter().map(|&rule| &style.rules[rule]).collect();
            let sorted = self.sort_rows(&rules, &binding, zoom, progress)?;
            all.extend(varying.into_iter().zip(sorted.into_iter().map(|own| self.rule_rows(own))));
        }
        Ok(RuleClasses { rules: all, binding, missing })
    }

    fn sort_rows(
        &self,
        rules: &[&Rule],
        binding: &FieldBinding,
        zoom: f64,
        progress: &Progress,
    ) -> Result<Vec<Sorted>> {
        let blank = || rules.iter().map(|_| Sorted::default()).collect::<Vec<_>>();
        let batches = Mutex::new(BTreeMap::new());
        self.row_source.scan(
            ScanRequest { columns: &binding.columns, ..Default::default() },
            progress,
            |batch| {
                let mut sorted = blank();
                binding.each_row(&batch, 0..batch.len, zoom, |_, facts| {
                    sorted.iter_mut().zip(rules).for_each(|(own, rule)| own.add(rule, facts));
                })?;
                batches.lock().insert(batch.first_row as usize, sorted);
                Ok(())
            },
        )?;
        // In the rows' order, so that classes are the same in every run.
        let mut whole = blank();
        for (first_row, sorted) in batches.into_inner() {
            whole.iter_mut().zip(sorted).for_each(|(whole, own)| whole.append(first_row, own));
        }
        Ok(whole)
    }

    fn rule_rows(&self, Sorted { classifier, mut numbers, priorities }: Sorted) -> RowClasses {
        numbers.resize(self.row_source.rows as usize, 0);
        let by_row = classifier.finish(numbers);
        let of_shapes = |_| Shared::new(self.shapes.par_iter().map(|shape| by_row.number(shape.1)).collect());
        let by_shape =
            Classes { numbers: by_row.numbers.as_ref().map(of_shapes), classes: by_row.classes.clone() };
        RowClasses { by_row, by_shape, priorities }
    }
}
