//! GeoJSON, whole or a feature to a line.

use std::borrow::Cow;
use std::collections::HashMap;

use arrow_schema::{DataType, Field, Fields};
use mapsieve_core::{Error, Result};
use rayon::prelude::*;

use super::geojson_feature::Object;
use super::geojson_split::{Block, Splitter};
use crate::cells::{ColumnsBuilder, lossy_text};
use crate::geometries::GeometryBuilder;
use crate::infer::InferredType;
use crate::input::Input;
use crate::table::{
    Emit, MAX_COLUMNS, OpenedTable, Piece, Pieces, ReadRequest, StatedCrs, Table, TableMetadata, pieces_from,
    try_from_fn,
};

/// Python writes these, although JSON has no such values.
const NON_NUMBERS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];

type Properties = HashMap<String, Property>;

#[derive(Clone, Copy)]
struct Property {
    first_seen: Occurrence,
    guess: InferredType,
}

/// Orders properties as the file does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    block: usize,
    index: usize,
}

struct GeoJson(Input);

pub fn open(input: Input) -> Result<OpenedTable> {
    let mut splitter = Splitter::new(input.text()?);
    let mut metadata = TableMetadata { crs: StatedCrs::PresumedWgs84, ..Default::default() };
    if let Some(mut block) = splitter.next_block()? {
        block.features.truncate(200);
        let fault = |json: Cow<'_, str>| match Object::parse(&json) {
            Ok(object) if object.is_geojson() => None,
            Ok(object) if object.kind() == "Topology" => {
                Some(Error::malformed("it is TopoJSON").with_advice("convert it first"))
            }
            Ok(_) => Some(Error::malformed("its JSON holds no features or geometries")),
            Err(cause) => Some(cause),
        };
        if let Some(faults) = features(&block).map(fault).collect::<Option<Vec<_>>>() {
            return Err(faults[0].clone().about("not GeoJSON"));
        }
        metadata.column_names = properties(0, &block).into_keys().collect();
    }
    if let Some(crs) = splitter.crs.as_ref().map(|crs| &crs["properties"]) {
        let name =
            crs["name"].as_str().map(String::from).or(crs["code"].as_u64().map(|code| code.to_string()));
        metadata.crs = name.map_or(metadata.crs, StatedCrs::Stated);
    }
    Ok(OpenedTable { table: Box::new(GeoJson(input)), metadata })
}

fn features(block: &Block) -> impl Iterator<Item = Cow<'_, str>> {
    let has_non_numbers =
        NON_NUMBERS.iter().any(|word| memchr::memmem::find(&block.text, word.as_bytes()).is_some());
    block.features.iter().map(move |feature| {
        let json = lossy_text(&block.text[feature.clone()]);
        if has_non_numbers { with_nulls(&json).into() } else { json }
    })
}

/// Replaces [`NON_NUMBERS`] outside strings.
fn with_nulls(json: &str) -> String {
    let (mut valid, mut is_string) = (String::with_capacity(json.len()), false);
    for segment in json.split_inclusive('"') {
        if is_string {
            valid.push_str(segment);
        } else {
            valid += &NON_NUMBERS.iter().fold(segment.to_string(), |text, word| text.replace(word, "null"));
        }
        let backslashes = segment.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_string ^= backslashes % 2 == 0;
    }
    valid
}

fn properties(number: usize, block: &Block) -> Properties {
    let mut found = Properties::new();
    for json in features(block) {
        let Ok(feature) = Object::parse(&json) else { continue };
        feature.each_attribute(|key, value| {
            if let Some(Property { guess, .. }) = found.get_mut(&*key) {
                *guess = guess.widened(value.guess());
            } else {
                let first_seen = Occurrence { block: number, index: found.len() };
                found.insert(key.into(), Property { first_seen, guess: value.guess() });
            }
        });
    }
    found
}

impl Table for GeoJson {
    fn fields(&self) -> Result<Vec<Field>> {
        let mut splitter = Splitter::new(self.0.text()?);
        let blocks = try_from_fn(|| splitter.next_block());
        let join = |mut all: Properties, more: Properties| {
            for (key, property) in more {
                let known = all.entry(key).or_insert(property);
                known.first_seen = known.first_seen.min(property.first_seen);
                known.guess = known.guess.widened(property.guess);
            }
            let too_many =
                || Error::malformed(format!("it has more than {MAX_COLUMNS} different properties"));
            if all.len() > MAX_COLUMNS { Err(too_many()) } else { Ok(all) }
        };
        let per_block =
            blocks.enumerate().par_bridge().map(|(number, block)| Ok(properties(number, &block?)));
        let mut found: Vec<_> = per_block.try_reduce(Properties::new, join)?.into_iter().collect();
        found.sort_unstable_by_key(|(_, property)| property.first_seen);
        let field = |(name, Property { guess, .. }): (String, _)| {
            if guess == InferredType::Nothing {
                Field::new(name, DataType::Null, true)
            } else {
                guess.field(&name)
            }
        };
        Ok(found.into_iter().map(field).collect())
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        let mut splitter = Splitter::new(self.0.text()?);
        Ok(pieces_from(move || {
            let (block, fields) = (splitter.next_block()?, request.fields.clone());
            let progress = (splitter.text.progress)();
            Ok(block.map(|block| {
                Piece::new(Some(block.features.len() as u64), progress, move |emit| {
                    decode(&block, &fields, emit)
                })
            }))
        }))
    }
}

fn decode(block: &Block, fields: &Fields, emit: Emit<'_>) -> Result<()> {
    let wanted: HashMap<_, _> =
        fields.iter().enumerate().map(|(column, field)| (field.name().as_str(), column)).collect();
    let (mut geometries, mut columns) = (GeometryBuilder::default(), ColumnsBuilder::new(fields));
    for (row, json) in features(block).enumerate() {
        geometries.try_row(|builder| {
            let feature = Object::parse(&json)?;
            if !wanted.is_empty() {
                feature.each_attribute(|key, value| {
                    if let Some(&column) = wanted.get(&*key) {
                        columns.set(row, column, value.cell());
                    }
                });
            }
            feature.add_geometry(builder)
        });
    }
    emit(geometries.finish(), columns.finish(block.features.len())?)
}
