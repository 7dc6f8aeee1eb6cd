//! Runs the rules of a style over a file's rows.

use std::collections::{BTreeMap, BTreeSet};

use arrow_schema::DataType;
use glam::DVec2;
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_filter as filter;
use mapsieve_filter::Cells;
use mapsieve_formats::attributes::{as_text, value_type};
use mapsieve_formats::may_hold_json;
use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::edges::unwrap_path;
use mapsieve_geo::{WORLD, copies_meeting};
use mapsieve_mesh::Kind;
use mapsieve_style::{Classes, Classifier, FeatureContext, Style, Value};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::row_source::RowBatch;
use super::{FeatureIndex, ScanRequest};

/// The columns that fill the fields of a style.
#[derive(Clone, Default)]
pub struct FieldBinding {
    pub columns: Vec<usize>,
    /// For each column, its index among the style's fields.
    pub slots: Vec<usize>,
    /// Those of the slots whose text may be JSON.
    pub json_slots: Vec<usize>,
}

impl FieldBinding {
    /// Calls `visit` for each of `offsets` in a batch, with what a style's expressions read of that row.
    pub(super) fn for_each_row(
        &self,
        batch: &RowBatch<'_>,
        offsets: impl Iterator<Item = usize>,
        (zoom, reads_geometry): (f64, bool),
        mut visit: impl FnMut(usize, &FeatureContext<'_>),
    ) -> Result<()> {
        let cells = |column| match Cells::of(column)? {
            Cells::Times(..) => as_text(column).map(Cells::Texts),
            cells => Ok(cells),
        };
        let columns = batch.columns.iter().map(cells).collect::<Result<Vec<_>>>()?;
        let mut fields = vec![Value::Null; self.slots.iter().max().map_or(0, |last| last + 1)];
        for offset in offsets {
            for ((cells, column), &slot) in columns.iter().zip(batch.columns).zip(&self.slots) {
                fields[slot] = match cells.get(offset) {
                    filter::Value::Bool(truth) => Value::Bool(truth),
                    filter::Value::Text(text) if self.json_slots.contains(&slot) => {
                        match serde_json::from_str(&text) {
                            Ok(serde_json::Value::String(_) | serde_json::Value::Null) | Err(_) => {
                                (*text).into()
                            }
                            Ok(json) => Value::from(&json),
                        }
                    }
                    filter::Value::Text(text) => (*text).into(),
                    // By way of its digits, so that 4.1 is not shown or compared as 4.099999904632568.
                    filter::Value::Float(number) if *value_type(column.data_type()) == DataType::Float32 => {
                        Value::Number((number as f32).to_string().parse().unwrap_or(number))
                    }
                    other => other.number().map_or(Value::Null, Value::Number),
                };
            }
            // Synthetic points come without their geometry.
            let shape = (offset < batch.geometries.len()).then(|| batch.geometries.shape(offset));
            let kind = shape.map_or(Some(Kind::Marker), |shape| shape.and_then(kind_of));
            let paths = shape.flatten().filter(|_| reads_geometry).map(paths_of).unwrap_or_default();
            visit(
                offset,
                &FeatureContext { zoom, fields: &fields, kind, paths: &paths, ..Default::default() },
            );
        }
        Ok(())
    }
}

/// The points, lines or rings of a geometry, in world coordinates.
fn paths_of(shape: Shape<'_>) -> Vec<Vec<DVec2>> {
    match shape.kind() {
        ShapeType::Point => {
            vec![vec![glam::UVec2::from(mapsieve_mesh::place(shape.vertices()[0])).as_dvec2()]]
        }
        // A path across 180° comes once for each side, since a label along it is placed only on the map itself.
        ShapeType::LineString => {
            let path: Vec<_> = unwrap_path(shape.vertices()).iter().map(|at| at.to_world()).collect();
            let (west, east) =
                path.iter().fold((f64::MAX, f64::MIN), |(west, east), at| (west.min(at.x), east.max(at.x)));
            let shifted =
                |copy: i32| path.iter().map(|at| at.with_x(at.x + f64::from(copy) * WORLD)).collect();
            copies_meeting(west..=east, 1.0..=WORLD - 1.0).take(3).map(shifted).collect()
        }
        _ => shape.parts().flat_map(paths_of).collect(),
    }
}

/// The kind of a geometry. `None` for a collection.
fn kind_of(shape: Shape<'_>) -> Option<Kind> {
    match shape.kind() {
        ShapeType::Point | ShapeType::MultiPoint => Some(Kind::Marker),
        ShapeType::LineString | ShapeType::MultiLineString => Some(Kind::Line),
        ShapeType::Polygon | ShapeType::MultiPolygon => Some(Kind::Fill),
        ShapeType::GeometryCollection => None,
    }
}

/// The classes that one rule gives to a layer, by row and by shape.
pub struct RowClasses {
    pub by_row: Classes,
    pub by_shape: Classes,
}

pub struct RuleClasses {
    /// The classes of each rule, by its index in the style.
    pub rules: BTreeMap<usize, RowClasses>,
    pub binding: FieldBinding,
    /// Fields that the rules read, and the layer lacks.
    pub missing: Vec<String>,
}

impl FeatureIndex {
    /// Runs the `rules` of a style, given by their indices, over every row.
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
                    binding
                        .json_slots
                        .extend(may_hold_json(self.row_source.schema()?.field(column)).then_some(slot));
                }
                Err(_) => missing.push(style.fields[slot].clone()),
            }
        }
        let mut classifier = Classifier::new(style, rules, zoom, self.row_source.rows as usize);
        if classifier.reads_features() {
            let batches = Mutex::new(BTreeMap::new());
            let geometry = rules.iter().any(|&rule| style.rules[rule].reads_geometry());
            let request = ScanRequest { columns: &binding.columns, geometry, ..Default::default() };
            self.row_source.scan(request, progress, |batch| {
                let mut part = Classifier::new(style, rules, zoom, batch.len);
                binding.for_each_row(&batch, 0..batch.len, (zoom, geometry), |offset, feature| {
                    part.add(offset, feature);
                })?;
                batches.lock().insert(batch.first_row as usize, part);
                Ok(())
            })?;
            // In the rows' order, so that classes are the same in every run.
            for (first_row, part) in batches.into_inner() {
                classifier.merge(first_row, part);
            }
        }
        let rules = classifier.finish().map(|(rule, by_row)| (rule, self.row_classes(by_row)));
        Ok(RuleClasses { rules: rules.collect(), binding, missing })
    }

    fn row_classes(&self, by_row: Classes) -> RowClasses {
        let number = |shape: usize| by_row.number(self.shapes.get(shape).row);
        let by_shape = |_| Shared::new((0..self.shapes.len()).into_par_iter().map(number).collect());
        let (numbers, classes) = (by_row.numbers.as_ref().map(by_shape), by_row.classes.clone());
        RowClasses { by_row, by_shape: Classes { numbers, classes, sort_keys: Vec::new() } }
    }
}
