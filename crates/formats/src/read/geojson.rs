//! GeoJSON, whole or a feature to a line.

use std::borrow::Cow;
use std::collections::HashMap;

use arrow_schema::{DataType, Field, Fields};
use mapsieve_core::{Error, Result};
use rayon::prelude::*;

use super::geojson_feature::Object;
use super::geojson_split::{Block, Splitter};
use crate::cells::ColumnsBuilder;
use crate::geometries::GeometryBuilder;
use crate::guess::Guess;
use crate::input::Input;
use crate::table::{
    Emit, MAX_COLUMNS, Opened, Piece, Pieces, Request, StatedCrs, Table, TableMetadata, pieces_from,
};

/// Python writes these, although JSON has no such values.
const NON_NUMBERS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];

/// For each property: the block and place at which it first occurs, and its type.
type Properties = HashMap<String, ((usize, usize), Guess)>;

struct GeoJson(Input);

pub fn open(input: Input) -> Result<Opened> {
    let mut splitter = Splitter::new(input.text()?);
    let mut facts = TableMetadata { crs: StatedCrs::PresumedWgs84, ..Default::default() };
    if let Some(mut block) = splitter.next_block()? {
        block.features.truncate(200);
        let fault = |json: Cow<'_, str>| match Object::parse(&json) {
            Ok(object) if object.is_geojson() => None,
            Ok(object) if object.kind() == "Topology" => Some("it is TopoJSON; convert it first".into()),
            Ok(_) => Some("its JSON holds no features or geometries".into()),
            Err(cause) => Some(cause),
        };
        if let Some(faults) = features(&block).map(fault).collect::<Option<Vec<String>>>() {
            return Err(Error::malformed(format!("not GeoJSON: {}", faults[0])));
        }
        facts.column_names = properties(0, &block).into_keys().collect();
    }
    if let Some(about) = splitter.crs.as_ref().map(|crs| &crs["properties"]) {
        let name =
            about["name"].as_str().map(String::from).or(about["code"].as_u64().map(|code| code.to_string()));
        facts.crs = name.map_or(facts.crs, StatedCrs::Stated);
    }
    Ok(Opened { table: Box::new(GeoJson(input)), facts })
}

fn features(block: &Block) -> impl Iterator<Item = Cow<'_, str>> {
    let has_non_numbers =
        NON_NUMBERS.iter().any(|word| memchr::memmem::find(&block.text, word.as_bytes()).is_some());
    block.features.iter().map(move |feature| {
        let bytes = &block.text[feature.clone()];
        let json = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        if has_non_numbers { with_nulls(&json).into() } else { json }
    })
}

/// Replaces [`NON_NUMBERS`] outside strings.
fn with_nulls(json: &str) -> String {
    let (mut valid, mut is_string) = (String::with_capacity(json.len()), false);
    for stretch in json.split_inclusive('"') {
        if is_string {
            valid.push_str(stretch);
        } else {
            valid.push_str(
                &NON_NUMBERS.iter().fold(stretch.to_string(), |text, word| text.replace(word, "null")),
            );
        }
        let backslashes = stretch.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_string ^= backslashes % 2 == 0;
    }
    valid
}

fn properties(number: usize, block: &Block) -> Properties {
    let mut found = Properties::new();
    for json in features(block) {
        let Ok(feature) = Object::parse(&json) else { continue };
        feature.each_attribute(|key, value| {
            if let Some((_, guess)) = found.get_mut(&*key) {
                *guess = guess.widened(value.guess());
            } else {
                found.insert(key.into(), ((number, found.len()), value.guess()));
            }
        });
    }
    found
}

impl Table for GeoJson {
    fn fields(&self) -> Result<Vec<Field>> {
        let mut splitter = Splitter::new(self.0.text()?);
        let mut has_failed = false;
        let blocks = std::iter::from_fn(|| {
            let block = if has_failed { None } else { splitter.next_block().transpose() };
            has_failed = !matches!(block, Some(Ok(_)));
            block
        });
        let join = |mut all: Properties, more: Properties| {
            for (key, (place, guess)) in more {
                let known = all.entry(key).or_insert((place, guess));
                *known = (known.0.min(place), known.1.widened(guess));
            }
            let too_many =
                || Error::malformed(format!("it has more than {MAX_COLUMNS} different properties"));
            if all.len() > MAX_COLUMNS { Err(too_many()) } else { Ok(all) }
        };
        let surveys = blocks.enumerate().par_bridge().map(|(number, block)| Ok(properties(number, &block?)));
        let mut found: Vec<_> = surveys.try_reduce(Properties::new, join)?.into_iter().collect();
        found.sort_unstable_by_key(|(_, (place, _))| *place);
        let field = |(name, (_, guess)): (String, (_, Guess))| {
            if guess == Guess::Nothing { Field::new(name, DataType::Null, true) } else { guess.field(&name) }
        };
        Ok(found.into_iter().map(field).collect())
    }

    fn pieces(&self, request: Request) -> Result<Pieces<'_>> {
        let mut splitter = Splitter::new(self.0.text()?);
        Ok(pieces_from(move || {
            let (block, fields) = (splitter.next_block()?, request.fields.clone());
            let reach = (splitter.text.progress)();
            Ok(block.map(|block| {
                Piece::new(Some(block.features.len() as u64), reach, move |emit| {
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
        let outcome = Object::parse(&json).and_then(|feature| {
            if !wanted.is_empty() {
                feature.each_attribute(|key, value| {
                    if let Some(&column) = wanted.get(&*key) {
                        columns.set(row, column, value.cell());
                    }
                });
            }
            feature.add_geometry(&mut geometries)
        });
        geometries.end_row(outcome);
    }
    emit(geometries.finish(), columns.finish(block.features.len())?)
}
